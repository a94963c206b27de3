package input_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
)

func jq(chain config.Chain, expression string) config.Chain {
	chain.Steps = []config.Step{config.JQ(expression)}
	return chain
}

func TestInputThatNamesNoTableTakesTheConfigs(t *testing.T) {
	settings, err := config.Parse("p.yaml", []byte(
		"source: {dynamodb: {partitionKey: id, streamArn: 'arn:aws:dynamodb:us-east-1:123456789012:table/orders/stream/1'}}"))
	require.NoError(t, err)
	const change = `"eventID":"e","eventName":"INSERT","dynamodb":{"Keys":{"id":{"S":"a"}},"SequenceNumber":"1"}`
	for kind, text := range map[string]string{
		"get-records": `{"Records":[{` + change + `}],"NextShardIterator":"n"}`,
		"its record":  `{` + change + `,"eventSourceARN":null}`,
		"scan":        `{"Items":[{"id":{"S":"a"}}]}`,
		"plain item":  `{"id":"a"}`,
		"export file": `{"Item":{"id":{"S":"a"}}}`,
	} {
		assert.Equal(t, []string{`{"table":"orders"}`}, read(t, jq(settings.Chain(), "{table}"), strings.NewReader(text)), kind)
		assert.Equal(t, []string{`{"table":"local"}`}, read(t, jq(table, "{table}"), strings.NewReader(text)), kind)
	}
	named := `{` + change + `,"eventSourceARN":"arn:aws:dynamodb:us-east-1:123456789012:table/other/stream/1"}`
	assert.Equal(t, []string{`{"table":"other"}`}, read(t, jq(settings.Chain(), "{table}"), strings.NewReader(named)))
}

func TestATablesFiles(t *testing.T) {
	const put, remove = `["insert","local",{"id":"a"},{"id":"a","n":1.10}]`, `["delete","t",{"id":"b"},null]`
	written := []string{strings.Replace(put, "local", "t", 1), remove}
	for text, want := range map[string][]string{
		`{"Items":[{"id":"a","n":1.10}],"Count":1,"ScannedCount":1}`: {put},
		`{"$metadata":{"attempts":1},"Items":[{"id":"a","n":1.10}]}`: {put},
		`{"Item":{"id":"a","n":1.10}}`:                               {put},
		`{"Items":[],"Count":0}`:                                     nil,
		`{"Records":[],"NextShardIterator":"n"}`:                     nil,
		`{"Items":[{"id":"x"}],"id":"a"}`:                            {`["insert","local",{"id":"a"},{"Items":[{"id":"x"}],"id":"a"}]`},
		`{"t":[{"PutRequest":{"Item":{"id":{"S":"a"},"n":{"N":"1.10"}}}},{"DeleteRequest":{"Key":{"id":{"S":"b"}}}}]}`: written,
		`{"RequestItems":{"t":[{"PutRequest":{"Item":{"id":"a","n":1.10}}},{"DeleteRequest":{"Key":{"id":"b"}}}]}}`:    written,
	} {
		var got []string
		for _, line := range read(t, jq(table, "{v: [.op, .table, .key, .item]}"), strings.NewReader(text)) {
			got = append(got, strings.TrimSuffix(strings.TrimPrefix(line, `{"v":`), "}"))
		}
		assert.Equal(t, want, got, text)
	}
}

func TestAStreamsFiles(t *testing.T) {
	const piped = `{"kinesisSchemaVersion":"1.0","partitionKey":"k","sequenceNumber":"7","data":"eyJhIjoxfQ==",` +
		`"approximateArrivalTimestamp":1.5,"eventSource":"aws:kinesis","eventID":"shardId-000000000003:7",` +
		`"eventSourceARN":"arn:aws:kinesis:us-east-1:123456789012:stream/logs"}`
	const entry = `{"Data":"eyJhIjoxfQ==","PartitionKey":"k"}`
	stream := config.Chain{Source: config.FromKinesis}
	for _, text := range []string{
		"[" + piped + "]",
		`{"Records":[` + entry + `],"StreamName":"logs"}`,
		"[" + entry + "]",
		`[{"Data":"{\"a\":1}","PartitionKey":"k"}]`,
	} {
		assert.Equal(t, []string{`{"key":"k","value":{"a":1}}`}, read(t, jq(stream, "{key, value}"), strings.NewReader(text)), text)
		assert.Equal(t, []string{`{"a":1}`}, read(t, direct, strings.NewReader(text)), text)
		asText := config.Chain{Source: config.FromProducers, Payload: config.Text}
		assert.Equal(t, []string{`{"value":"{\"a\":1}"}`}, read(t, asText, strings.NewReader("\n"+text)), text)
	}
	assert.Equal(t, []string{`{"id":"shardId-000000000003:7","stream":"logs","time":"1970-01-01T00:00:01.500000Z"}`},
		read(t, jq(stream, "{id, stream, time}"), strings.NewReader(piped)))

	for text, want := range map[string][]string{
		`{"DeliveryStreamName":"d","Records":[{"Data":"e30="}]}`: {"{}"},
		`{"DeliveryStreamName":"d","Record":{"Data":"e30="}}`:    {"{}"},
		`[{"Data":"e30="}]`: {"{}"},
		`[{"Data":"test"}]`: {`{"Data":"test"}`},
		`{"Records":[],"NextShardIterator":"n","MillisBehindLatest":0}`: nil,
		`{"MillisBehindLatest":0,"Records":[]}`:                         nil,
		`{"Records":[],"mine":1}`:                                       {`{"Records":[],"mine":1}`},
	} {
		assert.Equal(t, want, read(t, direct, strings.NewReader(text)), text)
	}
}

func TestOtherCompressions(t *testing.T) {
	const text = "{\"a\":1}\n"
	through := func(open func(io.Writer) io.WriteCloser) string {
		var out bytes.Buffer
		w := open(&out)
		_, err := io.WriteString(w, text)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		return out.String()
	}
	bzipped, err := base64.StdEncoding.DecodeString("QlpoOTFBWSZTWbrGTdsAAANZgAAQEAAgECAAAAogACIDZQhgEUofF3JFOFCQusZN2w==")
	require.NoError(t, err)
	for name, file := range map[string]string{
		"gzip twice": zipped(zipped(text)),
		"bzip2":      string(bzipped),
		"zlib":       through(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
		"snappy":     through(func(w io.Writer) io.WriteCloser { return s2.NewWriter(w, s2.WriterSnappyCompat()) }),
		"zstd": through(func(w io.Writer) io.WriteCloser {
			encoder, _ := zstd.NewWriter(w)
			return encoder
		}),
	} {
		assert.Equal(t, []string{`{"a":1}`}, read(t, direct, strings.NewReader(file)), name)
	}
}

func TestWhatIsNotReadIsNamedOnce(t *testing.T) {
	for text, want := range map[string]string{
		`{"op":"insert","table":"t","key":{"id":"a"},"time":"2027","seq":"1","id":"e"}`: "a line that a pipeline has delivered",
		`{"Metadata":{"WriteTimestampMicros":"1"},"Keys":{"id":{"S":"a"}}}`:             "an incremental export",
		`{"version":1,"quarantinedAt":"2027","state":"raw","data":""}`:                  "tailrace replay redelivers it",
		`{"eventID":"e","tableName":"t","dynamodb":{"Keys":{}}}`:                        "payload: dynamodb",
		`{"Records":[{"Data":"e30=","PartitionKey":"k"}]}`:                              "a put to Kinesis or Firehose",
		`$ion_1_0 {Item:{id:"a"}}`:                                                      "Amazon Ion",
		"PAR1\x15\x00":                                                                  "Parquet",
		"PK\x03\x04":                                                                    "a zip archive",
		"\xfd7zXZ\x00":                                                                  "xz",
		"{\x00}\x00":                                                                    "UTF-16 without a byte order mark",
		"\xff\xfe\x00\x00{\x00\x00\x00":                                                 "UTF-32",
		zipped(strings.Repeat("\x00", 257) + "ustar"):                                   "a tar archive",
	} {
		got := read(t, table, strings.NewReader(text+text))
		require.Len(t, got, 1, "%q", text)
		assert.Contains(t, got[0], "not input for this pipeline: this is ")
		assert.Contains(t, got[0], want)
	}
	assert.Contains(t, read(t, table, strings.NewReader(`{"Responses":{}}`))[0], `this one has ["Responses"]`)
}

func TestEventsAsTheLogsCommandsPrintThem(t *testing.T) {
	producers := config.Chain{Source: config.FromProducers}
	const event = `"timestamp": 5, "message": "a \"b\"\n", "ingestionTime": 6`
	for text, want := range map[string]string{
		`{"events": [{"logStreamName": "s", ` + event + `, "eventId": "7"}], "searchedLogStreams": []}`: `"logStream":"s","id":"7"`,
		`{"events": [{` + event + `}], "nextForwardToken": "f/1"}`:                                      `"logStream":"local","id":"local"`,
	} {
		assert.Equal(t, []string{`{"owner":"local","logGroup":"local",` + want + `,"timestamp":5,"message":"a \"b\"\n"}`},
			read(t, producers, strings.NewReader(text)))
	}
	const usersOwn = `{"events":[{"timestamp":5,"message":"a"}]}`
	assert.Equal(t, []string{usersOwn}, read(t, producers, strings.NewReader(usersOwn)))
}
