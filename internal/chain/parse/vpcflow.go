package parse

import (
	"bytes"

	"github.com/tailrace-dev/tailrace/internal/line"
)

const (
	// flowColumns are those of the default format, which is version 2.
	flowColumns = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end " +
		"action log-status"
	flowNumbers = "version srcport dstport protocol packets bytes start end tcp_flags traffic_path " +
		"packets_lost_no_route packets_lost_blackhole packets_lost_mtu_exceeded packets_lost_ttl_expired"
)

// vpcFlow is a VPC flow log's record, whose values are parted by spaces.
type vpcFlow struct{ layout }

func newVPCFlow(s Spec) (format, error) {
	l, err := newLayout(s, flowColumns, flowNumbers)
	v := vpcFlow{l}
	times := []line.TimeField{{Path: []string{"start"}, InSeconds: true}}
	return format{parse: v.parse, isHeader: v.isHeader, fields: l.names, times: times}, err
}

func (v vpcFlow) parse(o *object, text []byte) {
	text = bytes.TrimRight(text, " ")
	if count := bytes.Count(text, []byte(" ")) + 1; count != len(v.columns) {
		o.fail(columnCount(count, len(v.columns)))
		return
	}
	for _, c := range v.columns {
		var value []byte
		value, text = cutWord(text)
		o.columnOrDash(c, value)
	}
}

// isHeader knows the first line of a file in S3. No name has a digit, which rules a record out at once.
func (v vpcFlow) isHeader(text []byte) bool {
	return !bytes.ContainsAny(text, "0123456789") && v.isNamedBy(text)
}
