package sink

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-dev/tailrace/internal/lake/s3store"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/replay/failure"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Bucket is a place to put objects.
type Bucket struct {
	Client *s3store.Client
	Name   string
	Prefix string
}

func (b Bucket) put(ctx context.Context, folder, name string, body []byte) error {
	return b.Client.Write(ctx, b.Name, b.Prefix+folder+time.Now().UTC().Format(wiring.DayLayout)+"/"+name, body)
}

// lakeObjectSize bounds memory. It counts compressed bytes.
const lakeObjectSize = 16 << 20

// Lake writes finished lines straight into the lake, as Firehose would have.
type Lake struct {
	backlog
	// Written counts the lines that are in the lake.
	Written int

	bucket Bucket
	lines  int
	name   hash.Hash
	body   bytes.Buffer
	zip    *gzip.Writer
}

// NewLake returns an empty sink.
func NewLake(bucket Bucket) *Lake { return &Lake{bucket: bucket, name: sha256.New()} }

// Reset empties the sink.
func (l *Lake) Reset() {
	l.backlog, l.Written, l.lines = backlog{}, 0, 0
	l.name.Reset()
}

// NameAfter says where the next lines come from. An object is named for its lines and their source, so
// a retry overwrites it while equal lines from another source do not.
func (l *Lake) NameAfter(source []byte) { l.name.Write(source) }

// Add takes one line.
func (l *Lake) Add(ctx context.Context, line []byte, record int) {
	l.hold(record)
	if l.err != nil {
		return
	}
	if l.lines == 0 {
		l.body.Reset()
		if l.zip == nil {
			l.zip, _ = gzip.NewWriterLevel(nil, gzip.DefaultCompression)
		}
		l.zip.Reset(&l.body)
	}
	l.name.Write(line)
	// Writes to memory cannot fail.
	_, _ = l.zip.Write(line)
	_, _ = l.zip.Write([]byte{'\n'})
	l.lines++
	if l.body.Len() >= lakeObjectSize {
		l.Flush(ctx)
	}
}

// Flush writes what is buffered as one object.
func (l *Lake) Flush(ctx context.Context) {
	if l.err != nil || l.lines == 0 {
		return
	}
	_ = l.zip.Close()
	name := "tailrace-" + hex.EncodeToString(l.name.Sum(nil)[:20]) + wiring.Extension
	l.err = l.bucket.put(ctx, wiring.LakeData, name, l.body.Bytes())
	if l.err == nil {
		l.Written += l.lines
		l.lines, l.pending = 0, false
	}
}

// quarantineObjectSize bounds memory. Below it, an invocation writes one object.
const quarantineObjectSize = 16 << 20

// Quarantine keeps refused records with their reasons, one entry a line.
type Quarantine struct {
	backlog
	// Written counts the entries that are stored.
	Written int

	bucket  Bucket
	body    bytes.Buffer
	entries []heldEntry
}

type heldEntry struct{ record, start int }

// NewQuarantine returns an empty sink.
func NewQuarantine(bucket Bucket) *Quarantine { return &Quarantine{bucket: bucket} }

// Reset empties the sink.
func (q *Quarantine) Reset() { *q = Quarantine{bucket: q.bucket} }

// Add takes one refused record, or part of one.
func (q *Quarantine) Add(ctx context.Context, refused record.Record, reason string, index int) {
	q.hold(index)
	if q.err != nil {
		return
	}
	q.entries = append(q.entries, heldEntry{index, q.body.Len()})
	encoder := json.NewEncoder(&q.body)
	encoder.SetEscapeHTML(false)
	entry := failure.Entry{Version: failure.Version, Reason: reason, Time: record.TimeOf(time.Now()), Record: refused}
	q.err = encoder.Encode(entry)
	if q.body.Len() >= quarantineObjectSize {
		q.Flush(ctx)
	}
}

// DiscardFrom drops the unwritten entries of the records from index on, which will be sent again.
func (q *Quarantine) DiscardFrom(index int) {
	for n := len(q.entries); n > 0 && q.entries[n-1].record >= index; n-- {
		q.body.Truncate(q.entries[n-1].start)
		q.entries = q.entries[:n-1]
	}
	q.pending = q.pending && q.first < index
}

// Flush writes what is buffered as one object.
func (q *Quarantine) Flush(ctx context.Context) {
	if q.err != nil || len(q.entries) == 0 {
		return
	}
	name := time.Now().UTC().Format("150405-") + rand.Text() + ".ndjson"
	q.err = q.bucket.put(ctx, wiring.QuarantineLines, name, q.body.Bytes())
	if q.err == nil {
		q.Written += len(q.entries)
		q.entries, q.pending = q.entries[:0], false
		q.body.Reset()
	}
}
