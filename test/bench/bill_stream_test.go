//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/local/mapping"
)

// streamUse is what one change takes on its way to the lake.
type streamUse struct {
	lineBytes, billedBytes, lakeBytes, logBytes float64
	// cpu is in microseconds, and for both functions.
	cpu, lambdaDollars float64
	// batch is the changes in one call of forward, and objectLines those in one object of the lake.
	batch, objectLines int
}

func (u streamUse) objects(l load) float64 { return l.changes() / float64(max(u.objectLines, 1)) }

// byteCounter is a writer that only counts.
type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

// measureStream runs the two functions on the calls of a minute, or on the first few.
func measureStream(b *testing.B, t template, l load) (use streamUse) {
	if l.rate == 0 {
		return use
	}
	dir := b.TempDir()
	require.NoError(b, build(b.Context(), dir))
	fake, err := newServices(dir)
	require.NoError(b, err)
	defer fake.Close()
	logs := &byteCounter{}
	fake.logs = logs

	const mostChanges = 20_000
	call, next := row{"forward", "orders", l.rate * int(t.batchWindow/time.Second) / l.shards}, changesOf("orders")
	var events [][]byte
	changes := 0
	for changes < min(l.rate*60, mostChanges) {
		batch := call.changes(next)
		events = append(events, mapping.AppendEvent(nil, batch))
		changes += len(batch)
	}
	first, err := fake.newRunner(b.Context(), dir, "tailrace", call.job, events...)
	require.NoError(b, err)
	defer first.Stop()
	second, err := fake.newRunner(b.Context(), dir, "tailrace", afterForward,
		transformEvents(afterForward, first.output)...)
	require.NoError(b, err)
	defer second.Stop()
	logged := logs.Load()
	cpu, err := fake.takeTurns([]runner{first, second}, changes)
	require.NoError(b, err)

	each := func(total int) float64 { return float64(total) / float64(changes) }
	lines := bytes.Join(second.output, nil)
	require.Equal(b, changes, bytes.Count(lines, []byte("\n")))
	puts, transforms := each(len(first.events)), each(len(second.events))
	use = streamUse{
		lineBytes: each(len(lines)), billedBytes: each(first.output.bill().Billed), lakeBytes: each(gzipped(b, lines)),
		logBytes: each(int(logged)), cpu: cpu[0] + cpu[1], batch: changes / len(events),
	}
	use.lambdaDollars = t.forward.dollars(puts, cpu[0]/1e6*t.forward.stretch()+puts*firehoseWait.Seconds()) +
		t.transform.dollars(transforms, cpu[1]/1e6*t.transform.stretch())
	use.objectLines = min(l.rate*int(t.objectEvery/time.Second), int(float64(t.objectBytes)/use.lineBytes))
	return use
}

// gzipped returns a size at gzip's default level. AWS does not say which level Firehose uses.
func gzipped(b *testing.B, data []byte) int {
	var size byteCounter
	zip := gzip.NewWriter(&size)
	_, err := zip.Write(data)
	require.NoError(b, err)
	require.NoError(b, zip.Close())
	return int(size.Load())
}

func printStreams(streams map[int]streamUse) {
	printHeader("For one change", "Batch", "Line", "Billed", "In the lake", "Logged", "CPU µs")
	for _, rate := range slices.Sorted(maps.Keys(streams))[1:] {
		u := streams[rate]
		fmt.Printf("| At %d a second | %d | %.0f | %.0f | %.0f | %.1f | %.1f |\n",
			rate, u.batch, u.lineBytes, u.billedBytes, u.lakeBytes, u.logBytes, u.cpu)
	}
}
