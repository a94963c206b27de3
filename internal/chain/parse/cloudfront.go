package parse

import (
	"bytes"
	"errors"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tailrace-dev/tailrace/internal/line"
)

const (
	// frontColumns are those of a standard log.
	frontColumns = "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) " +
		"cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol " +
		"cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type " +
		"cs-protocol-version fle-status fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type " +
		"sc-content-type sc-content-len sc-range-start sc-range-end"
	frontNumbers = "sc_bytes sc_status cs_bytes time_taken fle_encrypted_fields c_port time_to_first_byte " +
		"sc_content_len sc_range_start sc_range_end timestamp timestamp_ms cs_headers_count origin_fbl origin_lbl asn"
)

// cloudFront is a line of a standard or a real-time log, whose values are parted by tabs.
type cloudFront struct {
	layout
	// date and time are the indexes of those columns, or -1.
	date, time int
	values     [][]byte
}

func newCloudFront(s Spec) (format, error) {
	l, err := newLayout(s, frontColumns, frontNumbers)
	c := &cloudFront{layout: l, date: slices.Index(l.names, "date"), time: slices.Index(l.names, "time")}
	times := []line.TimeField{{Path: []string{"timestamp"}, InSeconds: true}, ownTime[0]}
	return format{parse: c.parse, isHeader: c.isHeader, fields: l.names, times: times}, err
}

var errFrontTime = errors.New("its date and time are not such as 2027-01-01 and 09:15:42")

func (c *cloudFront) parse(o *object, text []byte) {
	if count := bytes.Count(text, []byte("\t")) + 1; count != len(c.columns) {
		o.fail(columnCount(count, len(c.columns)))
		return
	}
	c.values = slices.AppendSeq(c.values[:0], bytes.SplitSeq(text, []byte("\t")))
	for i, value := range c.values {
		if i != c.time || c.date < 0 {
			o.columnOrDash(c.columns[i], percentDecoded(value))
			continue
		}
		moment, err := time.Parse(time.DateTime, string(c.values[c.date])+" "+string(value))
		if err != nil {
			o.fail(errFrontTime)
		}
		o.time(c.columns[i].label, moment)
	}
}

// percentDecoded undoes CloudFront's own encoding, once. A value that would then not be text stays as it is.
func percentDecoded(value []byte) []byte {
	if bytes.IndexByte(value, '%') < 0 {
		return value
	}
	decoded, err := url.PathUnescape(string(value))
	if err != nil || !utf8.ValidString(decoded) {
		return value
	}
	return []byte(decoded)
}

// isHeader knows the two lines that begin a file. A list of other fields is not skipped, so that it is refused.
func (c *cloudFront) isHeader(text []byte) bool {
	fields, listed := bytes.CutPrefix(text, []byte("#Fields:"))
	return listed && c.isNamedBy(fields) || bytes.HasPrefix(text, []byte("#Version:"))
}
