package stream

import (
	"errors"
	"fmt"

	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/chain/steps"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

const (
	// responseBudget stays below Lambda's limit, because AWS does not document exactly what counts towards it.
	responseBudget = 6_000_000
	// answerOverhead is the most that an answer takes besides its id and data.
	answerOverhead = len(`,{"recordId":,"result":"ProcessingFailed","data":""}`) + 4
)

type firehoseRecord struct{ id, data, arrival []byte }

// transform answers each of Firehose's records once. If a direct write to the lake or to quarantine fails, so
// does the invocation: Firehose retries it, and finally stores the batch under errors/.
func (in *invocation) transform(event []byte) ([]byte, error) {
	if err := in.checkCaller(); err != nil {
		return nil, err
	}
	records, err := in.readFirehoseEvent(event)
	if err != nil {
		return nil, err
	}
	out := answerer{in: in, room: responseBudget}
	for _, r := range records {
		out.room -= len(r.id) + answerOverhead
	}
	in.response = append(in.response[:0], `{"records":[`...)
	for _, r := range records {
		in.response = out.appendAnswer(rawjson.Comma(in.response), r)
	}
	in.response = append(in.response, "]}"...)
	if err := in.Flush(); err != nil {
		return nil, err
	}
	counts := in.Counts()
	counts.Lines += out.answered
	in.Report("transform", len(records), counts)
	return in.response, nil
}

// checkCaller refuses a stream that is still draining after a change of destination. It would get lines in the
// new destination's format, so they go to errors/ instead, from where replay delivers them.
func (in *invocation) checkCaller() error {
	ours := wiring.Destination(in.settings.Chain)
	switch theirs := record.Destination(boot.Alias(in.ctx)); theirs {
	case record.Lake, record.Splunk:
		if theirs != ours {
			return fmt.Errorf("called for a stream to %s, but this function now serves %s; run tailrace replay",
				theirs, ours)
		}
	}
	return nil
}

// answerer is the chain.Output for Firehose's records. It gathers each one's lines while the response
// has room for them, and otherwise writes them directly. Putting them back into the stream could loop for ever.
type answerer struct {
	in *invocation
	// room is what is left of the response, and answered counts the lines in it.
	room, answered int

	// What follows belongs to one record.
	id       []byte
	held     int
	spilling bool
}

func (a *answerer) appendAnswer(dst []byte, r firehoseRecord) []byte {
	in := a.in
	dst = append(append(dst, `{"recordId":`...), r.id...)
	var err error
	if in.data, err = rawjson.DecodeBase64(in.data, r.data); err != nil {
		return append(dst, `,"result":"ProcessingFailed"}`...)
	}
	var origin record.Origin
	if in.settings.Chain.Splunk != nil || len(in.settings.Chain.Parse) > 0 { // nothing else reads it
		origin.Time, _ = record.ParseTime(r.arrival, record.Milliseconds)
	}
	in.answer = in.answer[:0]
	a.id, a.held, a.spilling = r.id, 0, false
	a.run(record.FromFirehose(in.data, origin, in.settings.Chain.Source == spec.FromProducers))
	if a.held == 0 {
		return append(dst, `,"result":"Dropped"}`...)
	}
	a.room -= len(in.answer) / 3 * 4
	a.answered += a.held
	dst = append(dst, `,"result":"Ok","data":`...)
	return append(rawjson.AppendBase64(dst, in.answer), '}')
}

var errUnlabelled = errors.New("forward did not put this record, so it has not been redacted")

func (a *answerer) run(put record.Record) {
	in := a.in
	switch {
	case put.State == record.Finished:
		in.chain.Replay(put, a)
	case put.State == record.Redacted && put.Hashed == nil && in.settings.Chain.Redacts():
		// A producer may still put to the stream after a change of source.
		put.State, put.Format = record.Raw, record.Payload
		a.Refuse(chain.Refusal{Record: put, Stage: "source", Cause: errUnlabelled})
	default:
		in.chain.Run(put, record.Finished, a)
	}
}

func (a *answerer) Line(line []byte) { a.hold(line, (*invocation).Line) }

func (a *answerer) Event(envelope []byte) {
	if a.in.settings.Chain.ToLake() {
		a.in.Event(envelope)
	} else {
		a.hold(envelope, (*invocation).Event)
	}
}

func (a *answerer) Refuse(refusal chain.Refusal) { a.in.Refuse(refusal) }

// hold adds a line to the answer. Once one does not fit, all of the record's go to spill instead.
func (a *answerer) hold(line []byte, spill func(*invocation, []byte)) {
	in := a.in
	if !a.spilling && len(in.answer)+len(line) < a.room/4*3 {
		in.answer = append(append(in.answer, line...), '\n')
		a.held++
		return
	}
	if !a.spilling {
		a.spilling = true
		a.held = 0
		in.lake.NameAfter(a.id)
		for held := range steps.Each(in.answer) {
			spill(in, held)
		}
	}
	spill(in, line)
}

func (h *Handler) readFirehoseEvent(event []byte) ([]firehoseRecord, error) {
	c, err := enterList(event, "records")
	if err != nil {
		return nil, err
	}
	h.firehoseRecords = h.firehoseRecords[:0]
	for c.More() {
		var r firehoseRecord
		for ok := c.Enter('{'); ok && c.More(); {
			switch name, value := c.Name(), c.Value(); string(name) {
			case `"recordId"`:
				r.id = value
			case `"data"`:
				r.data = value
			case `"approximateArrivalTimestamp"`:
				r.arrival = value
			}
		}
		if r.id == nil {
			return nil, errors.New("a record has no recordId")
		}
		h.firehoseRecords = append(h.firehoseRecords, r)
	}
	return h.firehoseRecords, nil
}
