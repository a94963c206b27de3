package failure_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/replay/failure"
	"github.com/tailrace-dev/tailrace/internal/spec"
)

func read(key, object string) (entries []failure.Entry, err error) {
	for entry, err := range failure.Read(failure.KindOf(key), strings.NewReader(object), spec.Chain{}) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Users keep these entries, so the file is never edited: a new version gets a file of its own.
func TestStoredEntriesOpenWhole(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		stored, err := os.ReadFile("testdata/quarantine-v" + version + ".ndjson")
		require.NoError(t, err)
		entries, err := read("lines/x", string(stored))
		require.NoError(t, err)
		var again bytes.Buffer
		for _, entry := range entries {
			if version == "1" {
				entry.Destination = "" // it is told from the data
			}
			require.NoError(t, json.NewEncoder(&again).Encode(entry))
		}
		assert.Equal(t, string(stored), again.String())
	}
	_, err := read("lines/x", `{"version":3}`)
	require.ErrorContains(t, err, "version 3")
}

func TestAFinishedEntryOfVersionOneIsGivenItsDestination(t *testing.T) {
	for data, want := range map[string]record.Destination{`{"time":1,"event":{}}`: record.Splunk, `{"op":"insert"}`: record.Lake} {
		entries, err := read("lines/x", `{"version":1,"state":"finished","data":"`+base64.StdEncoding.EncodeToString([]byte(data))+`"}`)
		require.NoError(t, err)
		assert.Equal(t, want, entries[0].Destination)
	}
}

func TestLambdaPayloadAsStringOrObject(t *testing.T) {
	for _, payload := range []string{`"{\"Records\":[{\"a\":1},{\"a\":2}]}"`, `{"Records":[{"a":1},{"a":2}]}`} {
		entries, err := read("aws/lambda/x", `{"requestContext":{"condition":"RetryAttemptsExhausted"},"payload":`+payload+`}`)
		require.NoError(t, err)
		require.Len(t, entries, 2)
		assert.Equal(t, failure.Entry{Reason: "RetryAttemptsExhausted", Record: record.FromStream([]byte(`{"a":2}`))}, entries[1])
	}
	_, err := read("aws/lambda/x", `{"requestContext":{"condition":"RecordAgeExceeded"}}`)
	require.ErrorContains(t, err, "holds no records")
}

func TestOnlyEnvelopesFromSplunkCountAsFinished(t *testing.T) {
	for _, c := range []struct {
		key, data string
		want      record.State
		to        record.Destination
	}{
		{"p/errors/splunk-failed/x", `{"time":1,"event":{"a":1}}` + "\n", record.Finished, record.Splunk},
		{"p/errors/splunk-failed/x", `{"event":{"a":1},"card":2}` + "\n", record.Redacted, ""},
		{"p/errors/processing-failed/x", `{"event":{"a":1}}` + "\n", record.Redacted, ""},
	} {
		entries, err := read(c.key, `{"errorCode":"E","arrivalTimestamp":1500,"lambdaARN":"x","rawData":"`+base64.StdEncoding.EncodeToString([]byte(c.data))+`"}`)
		require.NoError(t, err)
		assert.Equal(t, []failure.Entry{{Reason: "E", Record: record.Record{State: c.want, Destination: c.to, Origin: record.Origin{Time: 1.5e6}, Data: []byte(c.data)}}}, entries)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"version":1,"format":"stream-record","data":"e30=","payload":"{\"Records\":[{}]}","rawData":"e30K"}`)
	f.Fuzz(func(t *testing.T, object string) {
		for _, key := range []string{"lines/", "aws/lambda/", "errors/splunk-failed/"} {
			entries, _ := read(key, object)
			for _, entry := range entries {
				require.True(t, entry.Format != record.StreamRecord || json.Valid(entry.Data), "the chain trusts a stream record to be JSON")
			}
		}
	})
}
