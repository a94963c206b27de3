package iceberg

import (
	"context"
	"fmt"
	"time"

	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/spill"
	"github.com/tailrace-dev/tailrace/internal/lake"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

const (
	// spillMemory is how much of a join stays in memory.
	spillMemory = 32 << 20
	// microBatchDisk leaves the rest of the function's storage to the search for repeats and to the files.
	microBatchDisk = wiring.TablesStorageMiB << 20 * 2 / 5
	// readingShare is the part of the time left that a micro-batch reads for. Its commit takes about twice as long.
	readingShare = 0.2
)

// microBatch is the lines that go into one commit to each changelog.
type microBatch struct {
	*invocation
	space *spill.Space
	// incoming has each group's lines.
	incoming []*incoming
	lines    int
	stop     time.Time
	// reading is how long it took to fill.
	reading time.Duration
}

// incoming is one group's lines in a micro-batch.
type incoming struct {
	// lines has an identity and a line in each record. Changes are in the order of their keys, and events in their own.
	lines *spill.Sorter
	times seconds
}

func (in *invocation) newMicroBatch(ctx context.Context) *microBatch {
	r := &microBatch{invocation: in, space: &spill.Space{}, stop: boot.After(ctx, readingShare)}
	for range in.groups {
		r.incoming = append(r.incoming, &incoming{lines: r.space.NewSorter()})
	}
	return r
}

func (b *microBatch) full() bool {
	return b.lines >= b.Limits.MicroBatchLines || b.space.OnDisk() >= microBatchDisk || time.Now().After(b.stop)
}

// source is an object to read.
type source struct {
	// wanted says which groups lack it, and skip how many of its lines all those have.
	wanted []bool
	skip   int
}

// read adds an object's rows. If the micro-batch fills first, it returns how many lines it got through, and else 0.
func (b *microBatch) read(object source, contents *lake.Contents) (through int, err error) {
	layout := &b.settings.Layout
	var sortKey []byte
	err = contents.EachRow(layout.Shape, object.skip, func(row *lake.Row) error {
		// The clock is slow to ask for every line.
		if row.Number > object.skip+1 && (b.lines >= b.Limits.MicroBatchLines || row.Number%1024 == 0 && b.full()) {
			through = row.Number - 1
			return lake.ErrStop
		}
		index := 0
		if layout.Shape != line.Plain {
			index = layout.GroupOf(row.Header.Table(), row.Header.Key())
		}
		if index >= 0 && object.wanted[index] {
			sortKey = layout.AppendSortKey(sortKey[:0], &layout.Groups[index], row.Header.Key())
			b.incoming[index].lines.Add(sortKey, row.Identity, row.Text)
			b.incoming[index].times.add(row.Identity.Micros())
			b.lines++
		}
		return nil
	})
	return through, err
}

// commit appends to every changelog, even if one fails.
func (b *microBatch) commit(ctx context.Context) error {
	return b.eachGroup(func(i int, g *group) error {
		lines := b.incoming[i]
		if lines.lines.Len() == 0 {
			return nil
		}
		err := b.withRoomFor(ctx, int64(lines.lines.Len()), func() error { return b.append(ctx, g, lines) })
		if err != nil {
			return fmt.Errorf("append to %s: %w", g.changelog.Name, err)
		}
		return nil
	})
}
