package updates

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-dev/tailrace/internal/chain/redact"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/sample"
)

// secret is in the values that every config drops.
const secret = "CONFIDENTIAL"

// document is the nth item or payload that was sent.
type document struct {
	n     int
	table string
	// odd makes the steps fail until they are fixed.
	odd bool
	// since is the index of the oldest config that can have met it.
	since int
}

// personal returns the values that some configs hide. The token looks like a hash, and is not one.
func (d document) personal() map[string]string {
	return map[string]string{
		"email": fmt.Sprintf("person%d@example.com", d.n),
		"phone": fmt.Sprintf("555-%04d", d.n),
		"token": fmt.Sprintf("%064x", d.n),
	}
}

// under returns a personal value as a redaction leaves it, or "" if that drops it.
func (d document) under(r Redaction, name string) string {
	value := d.personal()[name]
	switch {
	case slices.Contains(r.drops(), name):
		return ""
	case slices.Contains(r.hashes(), name):
		mac := hmac.New(sha256.New, []byte(redact.LocalKey))
		mac.Write([]byte(value))
		return fmt.Sprintf("%x", mac.Sum(nil))
	}
	return value
}

func (d document) text() string {
	members := map[string]any{"n": d.n, "runs": 0, "card": secret}
	for name, value := range d.personal() {
		members[name] = value
	}
	if d.odd {
		members["runs"] = "none"
	}
	if d.n%5 == 0 { // so that some of forward's records are large enough to compress
		members["pad"] = strings.Repeat("x", limits.FirehoseBillingUnit)
	}
	if d.table != "" {
		members[d.table+"Pin"] = secret
	}
	text, _ := json.Marshal(members)
	return string(text)
}

// record returns the document as Lambda reads it from the stream with that ARN.
func (d document) record(source string, when time.Time) []byte {
	seq := strconv.Itoa(d.n)
	if strings.HasPrefix(source, "arn:aws:kinesis:") {
		return fmt.Appendf(nil, `{"eventID":"shardId-0:%s","eventSourceARN":%q,"kinesis":`+
			`{"partitionKey":"k","sequenceNumber":%[1]q,"data":%[3]q,"approximateArrivalTimestamp":%d}}`,
			seq, source, base64.StdEncoding.EncodeToString([]byte(d.text())), when.Unix())
	}
	change := sample.Change{ID: seq, Op: "insert", Key: `{"pk":"a","sk":"b"}`, Item: d.text(), Seq: seq, Time: when}
	return []byte(strings.Replace(string(change.Record()), sample.StreamARN, source, 1))
}
