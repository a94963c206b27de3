package cases

import (
	"bytes"

	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// line is JSON, with the place where it is expected or that of the input which gave it.
type line struct {
	text  []byte
	place string
}

// output is a chain.Output that passes on what a case's input gives.
type output struct {
	// Each of these is nil if its file is not checked.
	lines, events, tables *comparison
	// hasLake says that lines are the lake's, so that Splunk's events are kept apart.
	hasLake bool
	// forTables has the delivered lines, if there are SQL tables.
	forTables              *spool
	place                  string
	delivered, quarantined int
}

func (o *output) Line(text []byte) {
	o.delivered++
	o.lines.add(line{text, o.place})
	if o.forTables != nil {
		o.forTables.add(text)
	}
}

func (o *output) Event(text []byte) {
	if o.hasLake {
		o.events.add(line{text, o.place})
	} else {
		o.Line(text)
	}
}

func (o *output) Refuse(refusal chain.Refusal) {
	o.quarantined++
	text := rawjson.AppendString([]byte(`{"quarantined":`), o.place)
	text = rawjson.AppendString(append(text, `,"reason":`...), bytes.ToValidUTF8([]byte(refusal.Reason()), []byte("?")))
	o.lines.add(line{append(text, '}'), o.place})
}
