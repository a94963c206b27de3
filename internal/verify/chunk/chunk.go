// Package chunk stores sorted chunks of entries in the lake's bucket, between the calls that make them and those that
// compare them.
package chunk

import (
	"bytes"
	"context"
	"crypto/rand"
	"math/big"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/lake/s3store"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

const (
	// chunkBytes bounds memory, which holds a chunk twice while it is sorted.
	chunkBytes = 32 << 20
	// maxChunks keeps a response far below Lambda's limit.
	maxChunks = 32
	// scanShare is the part of a call's time for adding entries. The rest is for storing the last chunk.
	scanShare = 0.6
	// attempts is for each S3 request. A call makes thousands, and one that failed would waste all the others.
	attempts = 5
	// parallelReads is how many ranges are read at once.
	parallelReads = 16
)

// Writer takes the entries of one call.
type Writer struct {
	ctx    context.Context
	client *s3store.Client
	folder string
	until  time.Time

	text, sorted []byte
	chunks       []comparison.Chunk
	err          error
}

// NewWriter returns a writer to a request's folder.
func NewWriter(ctx context.Context, client *s3store.Client, folder string) *Writer {
	return &Writer{ctx: ctx, client: client, folder: prefixOf(folder), until: boot.After(ctx, scanShare)}
}

func prefixOf(folder string) string {
	return os.Getenv(wiring.EnvLakePrefix) + wiring.LakeWork + folder + "/"
}

// URL is the address of a request's folder.
func URL(folder string) string { return "s3://" + bucket() + "/" + prefixOf(folder) }

// Add takes one entry.
func (w *Writer) Add(entry *comparison.Entry) {
	w.text = entry.Append(w.text)
	w.flushIfFull()
}

// AddPlace takes the text of a [comparison.Place], for a chunk that has no entries.
func (w *Writer) AddPlace(place []byte) {
	w.text = append(append(w.text, place...), '\n')
	w.flushIfFull()
}

func (w *Writer) flushIfFull() {
	if len(w.text) >= chunkBytes {
		w.flush()
	}
}

// Enough reports whether the call should stop adding entries, because of an error, its time or its response's size.
func (w *Writer) Enough() bool {
	return w.err != nil || len(w.chunks) >= maxChunks || time.Now().After(w.until)
}

// Close stores what is left, and returns every chunk.
func (w *Writer) Close() ([]comparison.Chunk, error) {
	w.flush()
	return w.chunks, w.err
}

func (w *Writer) flush() {
	entries := slices.SortedFunc(bytes.Lines(w.text), bytes.Compare)
	w.text = w.text[:0]
	if w.err != nil || len(entries) == 0 {
		return
	}
	chunk := comparison.Chunk{Key: w.folder + rand.Text(), Ends: make([]uint32, comparison.Sections)}
	w.sorted = w.sorted[:0]
	for i, entry := range entries {
		if i+1 == len(entries) || !comparison.Supersedes(entries[i+1], entry) {
			w.sorted = append(w.sorted, entry...)
			chunk.Ends[comparison.SectionOf(entry)] = uint32(len(w.sorted))
		}
	}
	for i := 1; i < len(chunk.Ends); i++ { // an empty section ends where the one before it does
		chunk.Ends[i] = max(chunk.Ends[i], chunk.Ends[i-1])
	}
	w.err = boot.Retry(w.ctx, attempts, func() error { return w.client.Write(w.ctx, bucket(), chunk.Key, w.sorted) })
	w.chunks = append(w.chunks, chunk)
}

func bucket() string { return os.Getenv(wiring.EnvLakeBucket) }

// Read returns the entries of a partition.
func Read(ctx context.Context, client *s3store.Client, partition *comparison.Partition) ([][]byte, error) {
	text := make([]byte, partition.Size())
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	rest := text
	for _, r := range partition.Ranges {
		part := rest[:r.End-r.Start]
		rest = rest[len(part):]
		group.Go(func() error {
			read := func() error { return client.ReadAt(ctx, bucket(), r.Key, part, int64(r.Start)) }
			return boot.Retry(ctx, attempts, read)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Collect(bytes.Lines(text)), nil
}

// Omitted returns a bit for the number of each of a file's items that needs no snapshot.
func Omitted(ctx context.Context, client *s3store.Client, file export.Request) (*big.Int, error) {
	omitted := new(big.Int)
	for ranges := range slices.Chunk(file.Omit, parallelReads) {
		places, err := Read(ctx, client, &comparison.Partition{Ranges: ranges})
		if err != nil {
			return nil, err
		}
		for _, text := range places {
			if place := comparison.ReadPlace(text); place.File == file.Number {
				omitted.SetBit(omitted, place.Item, 1)
			}
		}
	}
	return omitted, nil
}
