//go:build linux

package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/generate"
	"github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
	"github.com/tailrace-dev/tailrace/test/usage"
)

const sweepEvery = 5 * time.Minute

// work is what the tables' function has done. writes counts PUTs and listings, and cpu is in seconds.
type work struct{ calls, cpu, writes, reads, glue, uploaded, downloaded float64 }

// plus adds so many times another.
func (w work) plus(times float64, other work) work {
	return work{
		w.calls + times*other.calls, w.cpu + times*other.cpu, w.writes + times*other.writes,
		w.reads + times*other.reads, w.glue + times*other.glue, w.uploaded + times*other.uploaded,
		w.downloaded + times*other.downloaded,
	}
}

func (w work) over(count float64) work { return work{}.plus(1/count, w) }

func (w work) seconds() float64 {
	waits := w.writes + w.reads/readsAtOnce + w.glue
	return w.cpu + waits*requestWait.Seconds() + (w.uploaded+w.downloaded)/s3BytesPerSecond
}

// meteredWriter is the tables' writer, with a count of its requests. It merges only when it is told to.
type meteredWriter struct {
	*rig.Writer
	b   *testing.B
	rig *rig.Rig
	// waitForRow is the writer's default.
	waitForRow time.Duration

	mutex sync.Mutex
	done  work
}

func newMeteredWriter(b *testing.B) *meteredWriter {
	w := &meteredWriter{b: b, rig: rig.New(b, rig.OnS3)}
	server := httptest.NewServer(w)
	b.Cleanup(server.Close)
	w.rig.URL = server.URL
	w.Writer = w.rig.Writer("")
	w.waitForRow = w.Limits.WaitForRow
	w.Sweep()
	return w
}

type countedResponse struct {
	http.ResponseWriter
	bytes int
}

func (r *countedResponse) Write(data []byte) (int, error) {
	r.bytes += len(data)
	return r.ResponseWriter.Write(data)
}

func (w *meteredWriter) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	response := &countedResponse{ResponseWriter: out}
	w.rig.ServeHTTP(response, request)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch {
	case request.Header.Get("X-Amz-Target") != "":
		w.done.glue++
	case request.Method == http.MethodPut || request.URL.Query().Has("list-type"):
		w.done.writes++
		w.done.uploaded += float64(request.ContentLength)
	case request.Method == http.MethodGet:
		w.done.reads++
		w.done.downloaded += float64(response.bytes)
	}
}

// measure returns the work of one call. Its CPU time includes that of the stand-ins.
func (w *meteredWriter) measure(call func()) work {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as in the function
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	runtime.GC()
	before := w.total()
	call()
	done := w.total().plus(-1, before)
	done.calls = 1
	return done
}

func (w *meteredWriter) total() work {
	cpu, err := usage.CPUTime(os.Getpid())
	require.NoError(w.b, err)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.done.plus(1, work{cpu: cpu.Seconds()})
}

// commit adds objects to the history.
func (w *meteredWriter) commit(keys ...string) work {
	w.Limits.WaitForRow = time.Minute
	return w.measure(func() { w.Take(keys...) })
}

// merge brings the live table up to the history. It takes a commit to set that off, whose work is left out.
func (w *meteredWriter) merge(table *generate.Workload) work {
	commit, key := w.commit(w.putChanges(table, 1)), w.putChanges(table, 1)
	w.Limits.WaitForRow = 0
	return w.measure(func() { w.Take(key) }).plus(-1, commit)
}

func (w *meteredWriter) putChanges(table *generate.Workload, count int) string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = generate.Line(table.Next())
	}
	return w.rig.Put(lines...)
}

// stored returns the bytes of a table's data files, once it is compacted.
func (w *meteredWriter) stored(name string) (bytes float64) {
	for _, file := range harness.Files(w.rig.Dir, wiring.LakeTables, name) {
		info, err := os.Stat(file)
		require.NoError(w.b, err)
		if filepath.Ext(file) == ".parquet" {
			bytes += float64(info.Size())
		}
	}
	return bytes
}

// writerUse is the writer's work at one rate of changes, on a live table that is small.
type writerUse struct {
	commit, merge, sweep work
	// commitEvery is the time between two commits, and rehearsed that between the merges and sweeps that were measured.
	commitEvery, rehearsed time.Duration
	waitForRow             time.Duration
	// historyBytes is for each change.
	historyBytes float64
}

func measureWriter(b *testing.B, t template, rate, objectLines int) writerUse {
	w, table := newMeteredWriter(b), generate.NewWorkload(1, generate.Orders, 100_000_000)
	w.Take(w.putChanges(table, 1000))
	use := writerUse{waitForRow: w.waitForRow, rehearsed: sweepEvery}
	if rate == 0 {
		w.Sweep()
		use.sweep = w.measure(w.Sweep)
		return use
	}
	table.Tick = time.Second / time.Duration(rate)
	objectEvery := min(time.Duration(objectLines)*table.Tick, t.objectEvery)
	use.commitEvery = max(objectEvery, wiring.TablesBatchWindow)
	const mostChanges = 600_000
	use.rehearsed = min(sweepEvery, mostChanges*table.Tick)
	rounds := min(int(mostChanges*table.Tick/use.rehearsed), 12)
	commits := int(use.rehearsed / use.commitEvery)
	for range rounds {
		for range commits {
			var keys []string
			for left := int(use.commitEvery / table.Tick); left > 0; left -= objectLines {
				keys = append(keys, w.putChanges(table, min(left, objectLines)))
			}
			use.commit = use.commit.plus(1/float64(rounds*commits), w.commit(keys...))
		}
		use.merge = use.merge.plus(1/float64(rounds), w.merge(table))
		use.sweep = use.sweep.plus(1/float64(rounds), w.measure(w.Sweep))
	}
	w.Compact()
	use.historyBytes = w.stored("items_history") / float64(w.Report("items_history").Rows)
	return use
}

// month returns a month's work on a live table of any size, but for its rewrites.
func (u writerUse) month(l load, size sizeUse) work {
	periods := float64(month / u.rehearsed)
	total := work{}.plus(periods, u.sweep)
	if l.rate == 0 {
		return total
	}
	total = total.plus(float64(month/u.commitEvery), u.commit).plus(periods, u.merge)

	// Each merge has its fixed requests, reads every key, and writes a delete file for each data file that it touches.
	const longestWait = 10 * time.Minute
	mergeEvery := max(min(time.Duration(l.items)*u.waitForRow, longestWait), u.commitEvery)
	merges := float64(month / mergeEvery)
	total = total.plus(max(merges-periods, 0), work{writes: u.merge.writes, reads: u.merge.reads, glue: u.merge.glue})
	return total.plus(merges*l.items, size.inTableOf(l.items, size.merge))
}

// sizeUse is what each item of the source table takes.
type sizeUse struct {
	// item is its size in DynamoDB, taken as that of its JSON. The others are those of its snapshot.
	item, lake, history, live float64
	// merge is its share of a merge of other items, and rewrite that of a rewrite of its file.
	merge, rewrite work
}

// inTableOf returns work that was measured in a small table as it is in any. A read gets one row group, and a large
// table has larger ones.
func (u sizeUse) inTableOf(items float64, w work) work {
	w.reads *= float64(format.RowGroupBytes(0)) / float64(format.RowGroupBytes(int64(items*u.live)))
	return w
}

// rewrites returns the most that a month's rewrites take. A sweep rewrites a file once an eighth of it is deleted, so
// each update or delete moves seven other rows at most.
func (u sizeUse) rewrites(l load) work {
	const notInserts = 0.85
	return work{}.plus(min(l.changes()*notInserts*7, float64(month/sweepEvery)*l.items), u.inTableOf(l.items, u.rewrite))
}

func measureSize(b *testing.B) (use sizeUse) {
	const items, inObject, changes = 1_000_000, 50_000, 6000
	w, table := newMeteredWriter(b), generate.NewWorkload(1, generate.Orders, items)
	backfill := func(every int) (last []string) {
		table.Now = table.Now.Add(time.Minute)
		for start := 0; start < items; start += inObject * every {
			last = nil
			for n := start; n < min(start+inObject*every, items); n += every {
				if snapshot := table.Snapshot(n); snapshot.Item != "" {
					last = append(last, generate.Line(snapshot))
				}
			}
			w.commit(w.rig.Put(last...))
		}
		return last
	}
	lines := backfill(1)
	use.lake = float64(gzipped(b, []byte(strings.Join(lines, "\n")))) / inObject
	for n := range inObject {
		use.item += float64(len(table.Snapshot(n).Item)) / inObject
	}
	w.Limits.WaitForRow = 0
	w.Compact()
	use.history, use.live = w.stored("items_history")/items, w.stored("items")/items

	small := newMeteredWriter(b)
	small.Take(small.putChanges(table, 1))
	small.commit(small.putChanges(table, changes))
	w.commit(w.putChanges(table, changes))
	use.merge = w.merge(table).plus(-1, small.merge(table)).over(items)

	backfill(7)
	w.merge(table)
	use.rewrite = w.measure(w.Sweep).over(items * 6 / 7)
	use.rewrite.calls = 0
	require.Greater(b, use.rewrite.uploaded, use.live*0.9, "the sweep has rewritten the live table")
	return use
}

func printWriters(writers map[int]writerUse, size sizeUse) {
	printHeader("The work of `tables`", "CPU s", "S3 writes", "S3 reads", "Glue calls", "MB moved")
	row := func(w work, label string, args ...any) {
		fmt.Printf("| %s | %.2f | %.0f | %.0f | %.0f | %.0f |\n",
			fmt.Sprintf(label, args...), w.cpu, w.writes, w.reads, w.glue, (w.uploaded+w.downloaded)/1e6)
	}
	for _, rate := range slices.Sorted(maps.Keys(writers)) {
		use := writers[rate]
		if rate > 0 {
			row(use.commit, "A commit of %.0f changes", use.commitEvery.Seconds()*float64(rate))
			row(use.merge, "A merge of %.0f changes", use.rehearsed.Seconds()*float64(rate))
		}
		row(use.sweep, "A sweep at %d a second", rate)
	}
	row(size.merge.over(1e-6), "What a million live rows add to a merge")
	row(size.rewrite.over(1e-6), "A rewrite of a million live rows")
	fmt.Printf("\nBytes in the history for a change: %.0f\n", writers[100].historyBytes)
	fmt.Printf("Bytes for an item: %.0f, in the lake %.0f, in the history %.0f, in the live table %.0f\n",
		size.item, size.lake, size.history, size.live)
}
