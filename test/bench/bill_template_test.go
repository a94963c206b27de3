//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/local/assembly"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/harness"
)

// The configs whose templates are counted.
const (
	lakeOnly    = "One table"
	withAthena  = "One table, with `athena`"
	fromKinesis = "A new Kinesis stream"
	manyTables  = "Sixty tables"
)

var configNames = []string{lakeOnly, withAthena, fromKinesis, manyTables}

// template is what a stack's template says of its bill.
type template struct {
	alarmMetrics, mappings, dashboards, secrets, kinesisStreams float64

	forward, transform, tables function
	// batchWindow is the stream's, and objectBytes and objectEvery are Firehose's buffer.
	batchWindow, objectEvery time.Duration
	objectBytes              int
}

func synthesize(b *testing.B) map[string]template {
	var list []string
	for n := range limits.Tables {
		list = append(list, fmt.Sprintf("{name: table%d}", n))
	}
	configs := map[string]string{
		lakeOnly: "", withAthena: "athena: {}", fromKinesis: "source: {kinesis: {}}",
		manyTables: "source: {dynamodb: [" + strings.Join(list, ", ") + "]}",
	}
	dir, command := b.TempDir(), []string{"run", "./test/updates/app"}
	for i, name := range configNames {
		command = append(command, harness.Write(b, filepath.Join(dir, fmt.Sprint(i, ".yaml")), configs[name]))
	}
	harness.Program(b, "go", command...).With("CDK_VALIDATION=false").Must()
	templates := map[string]template{}
	for i, name := range configNames {
		app, err := assembly.Read(filepath.Join(dir, fmt.Sprint(i)))
		require.NoError(b, err)
		templates[name] = readTemplate(b, app)
	}
	return templates
}

func decodeAll[T any](b *testing.B, app *assembly.Assembly, kind string) (all []T) {
	for _, resource := range app.All(kind) {
		properties, err := assembly.Decode[T](resource)
		require.NoError(b, err)
		all = append(all, properties)
	}
	return all
}

func readTemplate(b *testing.B, app *assembly.Assembly) template {
	count := func(kind string) float64 { return float64(len(app.All(kind))) }
	t := template{
		dashboards: count("AWS::CloudWatch::Dashboard"), secrets: count("AWS::SecretsManager::Secret"),
		kinesisStreams: count("AWS::Kinesis::Stream"),
	}
	type alarm struct{ Metrics []struct{ Expression string } }
	for _, a := range decodeAll[alarm](b, app, "AWS::CloudWatch::Alarm") {
		metrics := 0.0
		for _, m := range a.Metrics {
			if m.Expression == "" {
				metrics++
			}
		}
		t.alarmMetrics += max(metrics, 1)
	}

	type mapping struct {
		MetricsConfig                  *struct{}
		MaximumBatchingWindowInSeconds int
	}
	for _, m := range decodeAll[mapping](b, app, "AWS::Lambda::EventSourceMapping") {
		if m.MetricsConfig != nil {
			t.mappings++
			t.batchWindow = time.Duration(m.MaximumBatchingWindowInSeconds) * time.Second
		}
	}

	type lambda struct {
		Description      string
		MemorySize       float64
		EphemeralStorage struct{ Size float64 }
	}
	functions := map[wiring.Role]function{}
	for _, f := range decodeAll[lambda](b, app, "AWS::Lambda::Function") {
		role := wiring.Role(strings.TrimPrefix(f.Description, "tailrace "))
		functions[role] = function{f.MemorySize, f.EphemeralStorage.Size}
	}
	t.forward, t.transform, t.tables = functions[wiring.Forward], functions[wiring.Transform], functions[wiring.Tables]

	type stream struct {
		ExtendedS3DestinationConfiguration struct {
			BufferingHints struct{ SizeInMBs, IntervalInSeconds int }
		}
	}
	main := decodeAll[stream](b, app, "AWS::KinesisFirehose::DeliveryStream")[0]
	hints := main.ExtendedS3DestinationConfiguration.BufferingHints
	t.objectBytes, t.objectEvery = hints.SizeInMBs<<20, time.Duration(hints.IntervalInSeconds)*time.Second
	return t
}

// standing is what the stack costs in a month in which nothing happens.
func (t template) standing() float64 {
	return t.alarmMetrics*perAlarmMetric + t.mappings*mappingMetrics*perMetric + t.dashboards*perDashboard +
		t.secrets*perSecret + t.kinesisStreams*perKinesisStream
}

func printStanding(templates map[string]template) {
	printHeader("Config", "Metrics in alarms", "Mappings", "Dollars a month", "If the mappings' metrics are free")
	for _, name := range configNames {
		t := templates[name]
		fmt.Printf("| %s | %.0f | %.0f | %.2f | %.2f |\n",
			name, t.alarmMetrics, t.mappings, t.standing(), t.standing()-t.mappings*mappingMetrics*perMetric)
	}
}
