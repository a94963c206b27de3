package handler

import (
	"bytes"
	"context"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/chain/dynamo"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify/chunk"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
)

// stepsShare is the part of a call's time in which the last item's steps must end.
const stepsShare = 0.8

// outcome is a chain.Output that keeps what became of one item.
type outcome struct {
	// text is its line, or what it was when it was refused. It is empty if the item was filtered.
	text    []byte
	refused bool
}

func (o *outcome) Line(line []byte) { o.text = append(o.text[:0], line...) }
func (o *outcome) Event([]byte)     {}

func (o *outcome) Refuse(refusal chain.Refusal) {
	o.Line(refusal.Data)
	o.refused = true
}

func (o *outcome) run(c *chain.Chain, r record.Record, until record.State) {
	o.text = o.text[:0]
	o.refused = false
	c.Run(r, until, o)
}

// itemReader makes the entries of an export's items.
type itemReader struct {
	chain    *chain.Chain
	hasSteps bool

	entry    comparison.Entry
	other    comparison.Entry
	first    outcome
	second   outcome
	reversed []byte
	update   []byte
}

func (h Handler) scanExport(
	ctx context.Context, file export.Request, keysOnly bool, out *chunk.Writer,
) (comparison.Response, error) {
	h.Chain.Deadline = boot.After(ctx, stepsShare)
	e := itemReader{chain: h.Chain, hasSteps: h.Settings.Chain.HasSteps()}
	e.entry.Copy = comparison.Export
	read := e.read
	if keysOnly {
		read = e.readKey
	}
	var response comparison.Response
	object, err := h.Lake.Client.Open(ctx, h.ExportBucket, file.Key)
	if err != nil {
		return response, err
	}
	defer object.Close()
	items, done, err := file.EachItem(object, func(number int, item record.Record) bool {
		if read(item) {
			e.entry.Position = comparison.Place{File: file.Number, Item: number}.Append(e.entry.Position[:0])
			out.Add(&e.entry)
		} else if e.first.refused {
			response.Unreadable++
		}
		return !out.Enough()
	})
	response.Read = items
	if !done {
		response.Next = file.Key
	}
	return response, err
}

// read makes an item's entry, and reports whether it has one.
func (r *itemReader) read(item record.Record) bool {
	r.first.run(r.chain, item, record.Finished)
	switch {
	case !r.entry.Read(line.ReadHeader(r.first.text)):
		return false
	case r.first.refused:
		r.entry.Set(comparison.Invalid)
	case r.hasSteps || dynamo.MayHaveSets(item.Data):
		r.readAsChange(item)
		r.entry.Intersect(&r.other.Fingerprint)
		r.entry.Extras.Intersect(&r.other.Extras)
	}
	return true
}

// readKey is [itemReader.read] for an entry that has only the key, which no step may change.
func (r *itemReader) readKey(item record.Record) bool {
	r.first.run(r.chain, item, record.Redacted)
	return r.entry.ReadKey(line.ReadHeader(r.first.text))
}

// readAsChange runs the item again as the stream might have brought it: with its sets in another
// order, and as an update at another time. Only what comes out the same can be compared.
func (r *itemReader) readAsChange(item record.Record) {
	r.reversed = dynamo.AppendWithSetsReversed(r.reversed[:0], item.Data)
	item.Data = r.reversed
	r.second.run(r.chain, item, record.Redacted)
	if r.hasSteps {
		header := line.ReadHeader(r.second.text)
		change := line.Change{
			Op: line.Update, Table: header.Table(), Key: header.Key(), Item: header.Item(), Old: header.Item(),
			Time: otherTime, Seq: []byte("1"), SeqWidth: line.DynamoDBSeqWidth, ID: bytes.Repeat([]byte("1"), 32),
		}
		r.update = change.Append(r.update[:0])
		r.second.run(r.chain, record.Record{State: record.Redacted, Data: r.update}, record.Finished)
	}
	r.other.ReadValues(line.ReadHeader(r.second.text))
}

// otherTime is in 2001, on another day and at another hour than most exports.
const otherTime record.Time = 1_000_000_000_123_456
