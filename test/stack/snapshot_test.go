package stack

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var assetHash = regexp.MustCompile(`[0-9a-f]{64}\.zip`)

func TestSnapshots(t *testing.T) {
	for name, yaml := range map[string]string{
		"default": "", "one-function": example(t, "items-one-function"), "direct": example(t, "enrich-logs"),
		"splunk": example(t, "kinesis-to-splunk"), "sql": example(t, "sql"),
	} {
		t.Run(name, func(t *testing.T) {
			stack, _ := fromYAML(t, yaml)
			indented, err := json.MarshalIndent(synth(stack).ToJSON(), "", " ")
			require.NoError(t, err)
			golden(t, "testdata/"+name+".json", assetHash.ReplaceAllString(string(indented), "ASSET.zip")+"\n")
		})
	}
}

// CloudFormation replaces a resource whose logical id changes, or one of these properties. Unlike a
// snapshot, this list is never regenerated: users' data is behind it.
var dataHolders = map[string][]string{
	"PipelineSourceTable63E45935":      {"TableName", "KeySchema", "StreamSpecification"},
	"PipelineLakeBucket1597A1AF":       {"BucketName"},
	"PipelineQuarantineBucket2B6DC2C9": {"BucketName"},
	"PipelineHashSecret040E5F85":       {"Name", "GenerateSecretString"},
	"PipelineDeliveryStream88A67CD1":   {"DeliveryStreamName", "DeliveryStreamType", "DirectPutSourceConfiguration"},
	"PipelineForwardMappingF9D009B4":   {"EventSourceArn", "StartingPosition"},
}

type resource struct {
	Properties     map[string]any
	DeletionPolicy string
}

func resources(t *testing.T, yaml string) map[string]resource {
	stack, _ := fromYAML(t, yaml)
	var parsed struct{ Resources map[string]resource }
	require.NoError(t, json.Unmarshal([]byte(text(synth(stack).ToJSON())), &parsed))
	return parsed.Resources
}

func TestEverydayChangesReplaceNothingThatHoldsData(t *testing.T) {
	const base = "redact: {hash: [email]}\n"
	before := resources(t, base)
	for _, change := range []string{
		"steps: [drop: [old], add: {a: 1}]", "architecture: x86_64", "athena: {}", "destination: {s3: {expireAfterDays: 30}}",
		"tuning: {bufferMB: 8, bufferSeconds: 300, batchSize: 50, batchWindowSeconds: 2, memoryMB: 1024}",
	} {
		after := resources(t, base+change)
		for id, properties := range dataHolders {
			require.Contains(t, before, id)
			require.Contains(t, after, id, change)
			for _, name := range properties {
				assert.Equal(t, before[id].Properties[name], after[id].Properties[name], "%s changes %s.%s", change, id, name)
			}
		}
	}
	assert.Contains(t, resources(t, "source: {kinesis: {}}"), "PipelineSourceStreamDED3D7BB")
}

func TestALayoutChangeLeavesTheOldStreamToDrain(t *testing.T) {
	two, one := resources(t, ""), resources(t, "runStepsIn: forwarder")
	const withTransform, without = "PipelineDeliveryStream88A67CD1", "PipelineDeliveryPlainStream125246BB"
	assert.NotContains(t, one, withTransform)
	assert.NotContains(t, two, without)
	assert.Equal(t, "Retain", two[withTransform].DeletionPolicy)
	assert.Equal(t, "Retain", one[without].DeletionPolicy)

	// The old stream writes with the same role to the same place, where replay looks.
	for _, name := range []string{"RoleARN", "BucketARN", "Prefix", "ErrorOutputPrefix"} {
		destination := func(stream map[string]any) any {
			return stream["ExtendedS3DestinationConfiguration"].(map[string]any)[name]
		}
		assert.Equal(t, destination(two[withTransform].Properties), destination(one[without].Properties), name)
	}
	// Code of one layout cannot start with the other's environment.
	const forward = "PipelineForwardFunctionEA3B25DA"
	assert.Contains(t, text(two[forward].Properties["Environment"]), `"TAILRACE_STREAM":`)
	assert.NotContains(t, text(one[forward].Properties["Environment"]), `"TAILRACE_STREAM":`)
}
