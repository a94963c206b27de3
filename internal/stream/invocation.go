package stream

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// delivering is the stage of a record that Firehose would not take.
const delivering = "deliver"

// splunkTimeout is how long a function with other work to do waits for Splunk's stream.
const splunkTimeout = 5 * time.Second

// The shares of a call's time.
const (
	// stepsShare is the time in which the steps must end.
	stepsShare = 0.5
	// sendingShare is the time for puts to Firehose. The rest is for writing quarantine and answering.
	sendingShare = 0.8
)

// invocation is one call of the function, and its [sink.Direct].
type invocation struct {
	*Handler
	ctx context.Context
	// sending is the context of the puts to Firehose.
	sending     context.Context
	stopSending context.CancelFunc
	// record is the index of the one being worked on.
	record int
	// refusedAt counts the refusals by stage.
	refusedAt map[string]int
}

func (h *Handler) begin(ctx context.Context) *invocation {
	h.lines.Reset()
	h.events.Reset()
	h.events.Timeout = splunkTimeout
	h.lake.Reset()
	h.quarantine.Reset()
	h.chain.Filtered, h.chain.Probes = 0, 0
	h.chain.Names = nil
	h.chain.Deadline = boot.After(ctx, stepsShare)
	in := &invocation{Handler: h, ctx: ctx}
	in.sending, in.stopSending = context.WithDeadline(ctx, boot.After(ctx, sendingShare))
	return in
}

func (in *invocation) Line(line []byte) { in.lake.Add(in.ctx, line, in.record) }

func (in *invocation) NameAfter(source []byte) { in.lake.NameAfter(source) }

// Event quarantines what Splunk's stream does not take, so that Splunk holds up nothing else.
func (in *invocation) Event(envelope []byte) {
	if !in.events.Add(in.sending, envelope, in.record) {
		in.events.TakeUnsent(in.quarantineEvent)
		in.quarantineEvent(envelope, in.record)
	}
}

func (in *invocation) quarantineEvent(envelope []byte, index int) {
	event := record.Record{State: record.Finished, Destination: record.Splunk, Data: envelope}
	in.quarantineAt(index, chain.Refusal{Record: event, Stage: delivering, Cause: in.events.Err()})
}

func (in *invocation) Refuse(refusal chain.Refusal) { in.quarantineAt(in.record, refusal) }

func (in *invocation) quarantineAt(index int, refusal chain.Refusal) {
	if in.refusedAt == nil {
		in.refusedAt = map[string]int{}
	}
	in.refusedAt[refusal.Stage]++
	in.quarantine.Add(in.ctx, refusal.Record, refusal.Reason(), index)
}

// Failed ignores Splunk's stream, because what that refuses goes to quarantine.
func (in *invocation) Failed() bool {
	return in.lines.Err() != nil || in.lake.Err() != nil || in.quarantine.Err() != nil
}

// flushDestinations writes all that is buffered, except quarantine.
func (in *invocation) flushDestinations() {
	in.lines.Flush(in.sending)
	in.lake.Flush(in.ctx)
	in.events.Flush(in.sending)
	in.events.TakeUnsent(in.quarantineEvent)
}

func (in *invocation) Flush() error {
	in.flushDestinations()
	in.quarantine.Flush(in.ctx)
	return errors.Join(in.lines.Err(), in.lake.Err(), in.quarantine.Err())
}

func (in *invocation) Counts() record.Counts {
	return record.Counts{
		Lines:       in.lines.Accepted + in.lake.Written,
		Events:      in.events.Accepted,
		Filtered:    in.chain.Filtered + in.chain.Probes,
		Quarantined: in.quarantine.Written,
	}
}

// Report logs counts and the stages that refused. It logs no cause, because that may quote a value.
func (in *invocation) Report(job string, records int, counts record.Counts) {
	linesOut := counts.Lines
	if !in.settings.Chain.ToLake() {
		linesOut += counts.Events
	}
	metrics := []boot.Count{
		{Name: wiring.MetricRecordsIn, Value: records},
		{Name: wiring.MetricLinesOut, Value: linesOut},
		{Name: wiring.MetricFiltered, Value: counts.Filtered},
		{Name: wiring.MetricQuarantined, Value: counts.Quarantined},
	}
	var details []slog.Attr
	if in.settings.Chain.Archive {
		metrics = append(metrics, boot.Count{Name: wiring.MetricEventsOut, Value: counts.Events})
	}
	if in.watchesPaths && records > 0 {
		unmatched := in.chain.Unmatched()
		metrics = append(metrics,
			boot.Count{Name: wiring.MetricUnmatched, Value: min(len(unmatched), 1), EvenZero: true})
		if len(unmatched) > 0 {
			details = append(details, slog.Any("unmatchedPaths", unmatched))
		}
	}
	if in.refusedAt != nil {
		details = append(details, slog.Any("refusedAt", in.refusedAt))
	}
	if in.chain.Probes > 0 {
		details = append(details, slog.Int("probes", in.chain.Probes))
	}
	boot.Report(in.ctx, job, metrics, details...)
}
