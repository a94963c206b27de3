package input

import (
	"bytes"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

type converter func(f *file, value []byte) (record.Record, error)

// list is the array of records in a saved event or scan.
type list struct {
	start   int
	convert converter
}

// savedList looks into the next object for such a list, reading no further than its first element.
// A user's own document may have a member of the same name, so that element decides.
func (f *file) savedList() (found list, ok bool) {
	line, _, ended := bytes.Cut(f.window, []byte("\n"))
	if ended && bytes.HasSuffix(line, []byte("}")) && bytes.IndexByte(line, '[') < 0 { // a document with no list at all
		return found, false
	}
	for {
		found, complete := f.sniff()
		if complete || len(f.window) > limits.Line || !f.fill() {
			return found, found.convert != nil
		}
	}
}

// sniff is not complete if the window ended before it could tell.
func (f *file) sniff() (found list, complete bool) {
	const membersBefore, bytesBefore = 8, 16 << 10 // more than AWS puts before the list
	c := rawjson.At(f.window)
	if !c.Enter('{') {
		return found, c.Offset() < len(f.window)
	}
	for n := 0; n < membersBefore && c.More(); n++ {
		name := string(c.Name())
		if c.Peek() != '[' || name != `"Records"` && name != `"records"` && name != `"Items"` {
			c.Value()
			continue
		}
		start, before := c.Offset(), c
		c.Enter('[')
		var first []byte
		if c.More() {
			first = c.Value()
		}
		if c.Peek() == 0 {
			return found, false
		}
		if convert := f.recognise(name, first, n, c.Peek() == '}'); convert != nil {
			return list{start, convert}, true
		}
		c = before
		c.Value()
	}
	return found, c.Offset() < len(f.window) || c.Offset() > bytesBefore
}

func (f *file) recognise(name string, first []byte, membersBefore int, last bool) converter {
	has := func(path ...string) bool { return rawjson.Get(first, path...) != nil }
	mentions := func(member string) bool { return rawjson.Get(f.window, member) != nil }
	switch {
	case name == `"Records"` && (has("dynamodb") || has("kinesis") || first == nil && membersBefore == 0 && last):
		return (*file).fromStreamRecord
	case name == `"Records"` && has("SequenceNumber") && has("Data"):
		return (*file).fromGetRecords
	case name == `"records"` && (has("recordId") && has("data") || first == nil && mentions("invocationId")):
		return (*file).fromFirehoseRecord
	case name == `"Items"` && f.chain.FromTable() && (isTyped(first) || first == nil && mentions("ScannedCount")):
		return (*file).fromScanItem
	}
	return nil
}

// isTyped reports whether an object looks like an item in DynamoDB's typed JSON.
func isTyped(item []byte) (typed bool) {
	for _, attribute := range rawjson.Members(item) {
		tags := 0
		for tag := range rawjson.Members(attribute) {
			switch string(tag) {
			case "S", "N", "B", "BOOL", "NULL", "L", "M", "SS", "NS", "BS":
				tags++
			default:
				return false
			}
		}
		if typed = tags == 1; !typed {
			return false
		}
	}
	return typed
}
