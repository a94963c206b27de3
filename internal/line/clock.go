package line

import (
	"bytes"
	"time"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// TimeField is a place that may say when an event happened.
type TimeField struct {
	Path []string `json:"path"`
	// InSeconds says that it holds a count of seconds since 1970, and not RFC 3339 text.
	InSeconds bool `json:"inSeconds,omitempty"`
}

// EventTime returns when the event of a line happened, if the line says so: in the first of the parsed
// fields that holds a time, as a CloudWatch log event's timestamp, or in its own time. Splunk and the
// tables both go by it. A written date may be from before 1970.
func (s Shape) EventTime(text []byte, parsed []TimeField) (record.Time, bool) {
	for _, field := range parsed {
		if t, ok := field.read(text); ok {
			return t, true
		}
	}
	if s != Changes && bytes.Contains(text, []byte(`logGroup"`)) { // a search is quicker than a walk
		event := text
		if s == Messages {
			event = rawjson.Get(text, Value)
		}
		t, err := record.ParseTime(rawjson.Get(event, "timestamp"), record.Milliseconds)
		if err == nil && rawjson.Get(event, "logGroup") != nil {
			return t, true
		}
	}
	// A bare number in a producer's own field could be in any unit, so only a written date counts.
	return TimeField{Path: []string{Time}}.read(text)
}

func (f TimeField) read(text []byte) (record.Time, bool) {
	value := rawjson.Get(text, f.Path...)
	if value == nil {
		return 0, false
	}
	if f.InSeconds {
		t, err := record.ParseTime(value, record.Seconds)
		return t, err == nil
	}
	var moment time.Time
	err := moment.UnmarshalText(rawjson.Text(value))
	return record.TimeOf(moment), err == nil
}
