package local_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/internal/local/firehose"
	"github.com/tailrace-dev/tailrace/internal/local/mapping"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// The stand-ins are held to the services' figures written out, not to the constants that they use.

func TestFirehoseLimits(t *testing.T) {
	accepts := func(sizes ...int) bool {
		body := []byte(`{"DeliveryStreamName":"s","Records":[`)
		for _, size := range sizes {
			body = append(rawjson.AppendBase64(append(rawjson.Comma(body), `{"Data":`...), make([]byte, size)), '}')
		}
		_, err := firehose.ParsePut(append(body, "]}"...))
		return err == nil
	}
	const record, rest = 1_024_000, 4_194_304 - 4*1_024_000
	assert.True(t, accepts(record, record, record, record, rest))
	assert.False(t, accepts(record, record, record, record, rest+1))
	assert.False(t, accepts(record+1))
	assert.True(t, accepts(make([]int, 500)...))
	assert.False(t, accepts(make([]int, 501)...))
	assert.False(t, accepts())
}

func TestFirehoseBill(t *testing.T) {
	var bill firehose.Bill
	bill.Add([]byte(strings.Repeat("x", 5119) + "\ny\n"))
	want := firehose.Bill{Records: 1, Lines: 2, Bytes: 5122, Billed: 10240, LineBytes: 5122, Unpacked: 10240}
	assert.Equal(t, want, bill)
	assert.InDelta(t, 0.138, firehose.Dollars(5120*1_000_000), 0.001)
}

func TestCheckpointRules(t *testing.T) {
	var batch [][]byte
	for _, seq := range []string{"9", "10", "11"} {
		batch = append(batch, []byte(`{"eventID":"e`+seq+`","dynamodb":{"SequenceNumber":"`+seq+`"}}`))
	}
	for response, want := range map[string]int{
		`null`: 3, `{}`: 3, `{"batchItemFailures":null}`: 3, `{"batchItemFailures":[]}`: 3,
		`{"batchItemFailures":[{"itemIdentifier":"11"},{"itemIdentifier":"10"}]}`: 1,
		`{"batchItemFailures":[{"itemIdentifier":"e11"}]}`:                        0,
		`{"batchItemFailures":[{"id":"11"}]}`:                                     0,
	} {
		assert.Equal(t, want, mapping.Checkpoint(batch, []byte(response)), response)
	}
}
