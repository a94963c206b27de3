package sink

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/firehose"
	"github.com/cenkalti/backoff/v5"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// PackSize is how many bytes of lines close a Firehose record. Rounding up to the billing unit then wastes 2% or 3%
// once they are compressed, and steps can double a buffer of such records within transform's response.
const PackSize = 100 * limits.FirehoseBillingUnit

// Firehose packs lines into records and puts them, within every limit of PutRecordBatch.
type Firehose struct {
	backlog
	// Accepted counts the lines that Firehose has taken.
	Accepted int
	// Timeout, if set, is the longest that one flush goes on trying.
	Timeout time.Duration
	// Label, which may be empty, begins each record. It applies to the lines that are added next.
	Label []byte
	// Compress is for a stream whose transform expands the records.
	Compress bool

	// client is made at the first put, which many functions never come to.
	client func() *firehose.Client
	stream string
	data   []byte
	packs  []pack
	codec  record.Codec
	// compressed holds the records that are not sent as they are in data.
	compressed []byte
	body       []byte
}

// pack is one Firehose record, as a range of data. record is the index of the source record of its first line.
type pack struct {
	start, end    int
	record, lines int
	label         []byte
	// encoded is the record as it is put. Flush sets it.
	encoded []byte
}

// NewFirehose returns an empty sink for a stream.
func NewFirehose(config aws.Config, stream string) *Firehose {
	f := &Firehose{stream: stream}
	f.client = sync.OnceValue(func() *firehose.Client { return f.newClient(config) })
	return f
}

// Reset empties the sink.
func (f *Firehose) Reset() {
	f.backlog, f.Accepted = backlog{}, 0
	f.data, f.packs = f.data[:0], f.packs[:0]
}

// Fits reports whether a line fits in a record.
func (f *Firehose) Fits(line []byte) bool { return len(f.Label)+len(line) < limits.FirehoseRecord }

// Add takes a line that fits, unless a write has failed.
func (f *Firehose) Add(ctx context.Context, line []byte, record int) (taken bool) {
	if len(f.data)+len(f.Label)+len(line) >= limits.FirehoseCallBytes || len(f.packs) == limits.FirehoseCallRecords {
		f.Flush(ctx)
	}
	f.hold(record)
	if f.err != nil {
		return false
	}
	if !f.lastPackTakes(line) {
		f.packs = append(f.packs, pack{start: len(f.data), record: record, label: f.Label})
		f.data = append(f.data, f.Label...)
	}
	f.data = append(append(f.data, line...), '\n')
	last := &f.packs[len(f.packs)-1]
	last.end = len(f.data)
	last.lines++
	return true
}

func (f *Firehose) lastPackTakes(line []byte) bool {
	if len(f.packs) == 0 {
		return false
	}
	last := f.packs[len(f.packs)-1]
	return len(f.data)-last.start+len(line) < PackSize && bytes.Equal(last.label, f.Label)
}

// Flush puts what is buffered, and resends what is refused with jittered backoff until ctx ends. It
// does not wait for a refusal that [IsPermanent].
func (f *Firehose) Flush(ctx context.Context) {
	if f.err != nil || len(f.packs) == 0 {
		return
	}
	f.compressed = f.compressed[:0]
	for i, p := range f.packs {
		f.packs[i].encoded = f.encode(p)
	}
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.Timeout)
		defer cancel()
	}
	wait := &backoff.ExponentialBackOff{
		InitialInterval: 25 * time.Millisecond, RandomizationFactor: 0.75, Multiplier: 2, MaxInterval: 3 * time.Second,
	}
	var refusal error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		before := len(f.packs)
		err := f.put(ctx)
		if len(f.packs) < before {
			wait.Reset() // a stream at its quota takes a little each time
		}
		if refusal == nil || ctx.Err() == nil {
			refusal = err
		}
		if IsPermanent(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(wait))
	if err != nil {
		f.first = f.packs[0].record
		f.err = fmt.Errorf("put to Firehose: %w", refusal)
		return
	}
	f.pending = false
	f.data = f.data[:0]
}

// encode returns a pack's record. That is never larger than the pack, so the limits that Add has kept still hold.
func (f *Firehose) encode(p pack) []byte {
	plain := f.data[p.start:p.end]
	if !f.Compress || len(plain) <= limits.FirehoseBillingUnit {
		return plain
	}
	start := len(f.compressed)
	f.compressed = append(f.compressed, p.label...)
	f.compressed = f.codec.AppendCompressed(f.compressed, plain[len(p.label):])
	if len(f.compressed)-start >= len(plain) {
		return plain
	}
	return f.compressed[start:]
}

// TakeUnsent hands over the lines that a failed write has left, each with the index of its record or of an earlier
// one. The caller must then store them elsewhere.
func (f *Firehose) TakeUnsent(take func(line []byte, record int)) {
	for _, p := range f.packs {
		for line := range bytes.Lines(f.data[p.start+len(p.label) : p.end]) {
			take(line[:len(line)-1], p.record)
		}
	}
	f.data, f.packs = f.data[:0], f.packs[:0]
	f.pending = false
}
