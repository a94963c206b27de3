package firehose

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/local/faults"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// PutRecordBatch is the X-Amz-Target header of that call.
const PutRecordBatch = "Firehose_20150804.PutRecordBatch"

// Bill is what Firehose has taken in.
type Bill struct {
	Records, Lines int
	// Bytes were sent, and Billed rounds each record up.
	Bytes, Billed int
	// LineBytes is the size of the lines before any compression. Unpacked rounds each up, as if it had gone alone.
	LineBytes, Unpacked int
}

// DollarsPerGiB is the price of ingestion in us-east-1, for the first 500 TB a month.
const DollarsPerGiB = 0.029

// Dollars returns the price of some billed bytes.
func Dollars(billed int) float64 { return float64(billed) / (1 << 30) * DollarsPerGiB }

// Add bills one record.
func (b *Bill) Add(data []byte) {
	roundUp := func(n int) int {
		return (n + limits.FirehoseBillingUnit - 1) / limits.FirehoseBillingUnit * limits.FirehoseBillingUnit
	}
	b.Records++
	b.Bytes += len(data)
	b.Billed += roundUp(len(data))
	for line := range bytes.Lines(record.LinesOf(data)) {
		b.Lines++
		b.LineBytes += len(line)
		b.Unpacked += roundUp(len(line))
	}
}

// Put is one PutRecordBatch call.
type Put struct {
	Stream  string
	Records [][]byte
}

// ParsePut reads a call's body. Its error is one for which Firehose rejects the whole call.
func ParsePut(body []byte) (put Put, err error) {
	if _, err := rawjson.First(body); err != nil {
		return put, fmt.Errorf("the request is %w", rawjson.ErrSyntax)
	}
	total := 0
	for name, value := range rawjson.Members(body) {
		if string(name) == "DeliveryStreamName" {
			put.Stream = string(rawjson.Text(value))
		}
		for entry := range rawjson.Elements(value) {
			data, err := rawjson.DecodeBase64(nil, rawjson.Get(entry, "Data"))
			if err == nil {
				err = CheckRecord(data)
			}
			if err != nil {
				return put, err
			}
			put.Records, total = append(put.Records, data), total+len(data)
		}
	}
	if n := len(put.Records); n == 0 || n > limits.FirehoseCallRecords || total > limits.FirehoseCallBytes {
		const outside = "a call of %d records and %d bytes is outside Firehose's limits of 1 to %d records and %d bytes"
		return put, fmt.Errorf(outside, n, total, limits.FirehoseCallRecords, limits.FirehoseCallBytes)
	}
	return put, nil
}

// CheckRecord returns an error for a record that Firehose would reject.
func CheckRecord(data []byte) error {
	if len(data) > limits.FirehoseRecord {
		return fmt.Errorf("a record of %d bytes is past Firehose's limit of %d", len(data), limits.FirehoseRecord)
	}
	return nil
}

// Answer accepts each record that no fault refuses, and says which. A refusal comes with status 200.
func (p Put) Answer(w http.ResponseWriter, injector *faults.Injector, accept func(data []byte)) {
	if injector.Strikes(faults.Throttled) {
		Fail(w, http.StatusServiceUnavailable, "ServiceUnavailableException", "Slow down.")
		return
	}
	type entry struct {
		RecordID     string `json:"RecordId,omitempty"`
		ErrorCode    string `json:",omitempty"`
		ErrorMessage string `json:",omitempty"`
	}
	var answer struct {
		FailedPutCount   int
		RequestResponses []entry
	}
	for _, data := range p.Records {
		outcome := entry{RecordID: rand.Text()}
		if injector.Strikes(faults.RecordRefused) {
			outcome = entry{ErrorCode: "ServiceUnavailableException", ErrorMessage: "Slow down."}
			answer.FailedPutCount++
		} else {
			accept(data)
		}
		answer.RequestResponses = append(answer.RequestResponses, outcome)
	}
	if injector.Strikes(faults.ResponseLost) {
		panic(http.ErrAbortHandler) // closes the connection
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	_ = json.NewEncoder(w).Encode(answer)
}

// Fail answers with an error in the JSON protocol.
func Fail(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"__type": code, "message": message})
}
