// Package splunk wraps lines in the envelopes of Splunk's HTTP Event Collector.
package splunk

import (
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-dev/tailrace/internal/chain/steps"
	"github.com/tailrace-dev/tailrace/internal/jq"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// The members of an envelope that are not settings.
const (
	timeMember   = "time"
	fieldsMember = "fields"
	eventMember  = "event"
)

// Spec fills in the envelope. Its expressions see the line after the steps, and any may be empty.
type Spec struct {
	Where, Event, Time string
	// Metadata is the host, source, sourcetype and index. Fields are the indexed fields.
	Metadata, Fields []Setting
	// ParsedTimes are the places in a line where parsing may have put the time of its event.
	ParsedTimes []line.TimeField
}

// Setting is one member of an envelope: Text, or what JQ gives.
type Setting struct{ Name, Text, JQ string }

// Enveloper is a compiled [Spec]. It is not safe for concurrent use.
type Enveloper struct {
	shape            line.Shape
	parsedTimes      []line.TimeField
	where            *steps.Program
	event, time      *jq.Expr
	metadata, fields []setting
}

type setting struct {
	name       string
	constant   []byte
	expression *jq.Expr
}

// New compiles a spec for a source whose lines have that shape.
func New(spec Spec, shape line.Shape) (*Enveloper, error) {
	var errs []error
	compile := func(source string) *jq.Expr {
		if source == "" {
			return nil
		}
		expression, err := jq.Compile(source)
		errs = append(errs, err)
		return expression
	}
	compileAll := func(settings []Setting) (compiled []setting) {
		for _, s := range settings {
			compiled = append(compiled, setting{s.Name, rawjson.AppendString(nil, s.Text), compile(s.JQ)})
		}
		return compiled
	}
	e := &Enveloper{
		shape: shape, parsedTimes: spec.ParsedTimes, event: compile(spec.Event), time: compile(spec.Time),
		metadata: compileAll(spec.Metadata), fields: compileAll(spec.Fields),
	}
	if spec.Where != "" {
		where, err := steps.Compile([]steps.Step{{Name: "where", Kind: steps.Where(spec.Where)}}, shape)
		e.where, errs = where, append(errs, err)
	}
	return e, errors.Join(errs...)
}

// TimeOf returns the time of the event in a line that no step has touched, or else its arrival.
func (e *Enveloper) TimeOf(text []byte, arrival record.Time) record.Time {
	if t, ok := e.shape.EventTime(text, e.parsedTimes); ok && t >= 0 {
		return t
	}
	return arrival
}

// Append appends a line's envelope and a line feed, or nothing if Splunk is not to index the line.
// It refuses what the collector would, because one bad event fails every event in its request.
func (e *Enveloper) Append(dst, text []byte, when record.Time, deadline time.Time) (_ []byte, err error) {
	if e.where != nil {
		if kept, err := e.where.Run(text, deadline); err != nil || len(kept) == 0 {
			return dst, err
		}
	}
	event := text
	if e.event != nil {
		if event, err = e.event.One(text, deadline); err != nil {
			return dst, fmt.Errorf("%s: %w", eventMember, err)
		}
	}
	if e.time != nil {
		value, err := e.time.One(text, deadline)
		if err == nil && !rawjson.IsNull(value) {
			when, err = record.ParseTime(value, record.Seconds)
		}
		if err != nil {
			return dst, fmt.Errorf("%s: %w", timeMember, err)
		}
	}
	return e.wrap(dst, event, when, func(s setting, _ bool) ([]byte, error) { return s.expression.One(text, deadline) })
}

// evaluator gives the value of a setting that has an expression.
type evaluator func(s setting, isField bool) ([]byte, error)

func (e *Enveloper) wrap(dst, event []byte, when record.Time, evaluate evaluator) (_ []byte, err error) {
	if isBlank(event) {
		return dst, errors.New("the event is empty, which Splunk refuses")
	}
	envelope := append(dst, '{') //nolint:gocritic // dst is returned as it was if the envelope is refused
	if when != 0 {
		envelope = when.AppendSeconds(appendName(envelope, timeMember))
	}
	if envelope, err = appendSettings(envelope, e.metadata, false, evaluate); err != nil {
		return dst, err
	}
	if len(e.fields) > 0 {
		envelope = append(appendName(envelope, fieldsMember), '{')
		if envelope, err = appendSettings(envelope, e.fields, true, evaluate); err != nil {
			return dst, fmt.Errorf("%s.%w", fieldsMember, err)
		}
		envelope = append(envelope, '}')
	}
	envelope = append(appendName(envelope, eventMember), event...)
	envelope = append(envelope, "}\n"...)
	if len(envelope)-len(dst) > limits.FirehoseRecord {
		return dst, fmt.Errorf("the event is larger than Firehose's limit of %d bytes", limits.FirehoseRecord)
	}
	return envelope, nil
}

func isBlank(event []byte) bool {
	return rawjson.IsNull(event) || string(event) == "{}" || string(event) == "[]" || string(event) == `""`
}

func appendName(dst []byte, name string) []byte {
	return append(rawjson.AppendString(rawjson.Comma(dst), name), ':')
}

func appendSettings(dst []byte, settings []setting, areFields bool, evaluate evaluator) (_ []byte, err error) {
	for _, s := range settings {
		value := s.constant
		if s.expression != nil {
			value, err = evaluate(s, areFields)
		}
		if err == nil && !rawjson.IsNull(value) {
			dst, err = appendText(appendName(dst, s.name), value, areFields)
		}
		if err != nil {
			return dst, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return dst, nil
}

// appendText appends a value as a string, so that a number keeps its digits. An indexed field may
// also be a boolean, or a list.
func appendText(dst, value []byte, isField bool) (_ []byte, err error) {
	switch {
	case rawjson.IsString(value):
		return append(dst, value...), nil
	case rawjson.IsNumber(value), isField && (string(value) == "true" || string(value) == "false"):
		return rawjson.AppendString(dst, value), nil
	case !isField || value[0] != '[':
		return dst, errors.New("the expression must give text or null")
	}
	dst = append(dst, '[')
	for element := range rawjson.Elements(value) {
		if dst, err = appendText(rawjson.Comma(dst), element, false); err != nil {
			return dst, err
		}
	}
	return append(dst, ']'), nil
}
