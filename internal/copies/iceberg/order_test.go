package iceberg_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/test/generate"
	"github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
)

// requireSorted checks that a table has that sort order, and that each of its files is in it.
func requireSorted(t *testing.T, r *rig.Rig, name string, columns ...string) {
	t.Helper()
	opened := r.Open(name)
	require.Equal(t, columns, opened.SortColumns(), name)
	keys := make([][]string, len(opened.Files))
	require.NoError(t, opened.Scan(t.Context(), format.Scan{Files: opened.Files, Columns: columns}, func(row *format.Row) error {
		var key []byte
		for _, cell := range row.Cells {
			key = cell.AppendSortKey(key)
		}
		keys[row.File] = append(keys[row.File], string(key))
		return nil
	}))
	for _, ofFile := range keys {
		require.True(t, slices.IsSorted(ofFile), name)
	}
}

func TestTablesAreSortedByThePartitionKeyAndThenTheSortKey(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	w := r.Writer("source: {dynamodb: {partitionKey: user, sortKey: at}}\n" + withTags)
	w.Sweep()
	random, n := rand.New(rand.NewPCG(1, 1)), 0
	object := func() string {
		var lines []string
		for range 50 {
			n++
			key := fmt.Sprintf(`"at":%d.5,"user":"u%d"`, random.IntN(40)-20, random.IntN(9))
			lines = append(lines, strings.ReplaceAll(put(n, "", `"tags":[1,2]`), `"pk":""`, key))
		}
		return r.Put(lines...)
	}
	for _, step := range []func(){
		func() { w.Take(object()) },
		func() { w.Limits.MicroBatchLines = 50; w.Take(object(), object()) }, // one merge of two commits
		w.Compact,
	} {
		step()
		for _, name := range []string{"items_history", "items", "tags"} {
			requireSorted(t, r, name, "user", "at")
		}
	}
}

func TestSortKeysFollowTheValues(t *testing.T) {
	for _, kind := range []table.Type{"decimal(38,9)", table.Double, table.Integer} {
		var keys []string
		for value := range strings.FieldsSeq("null -1e18 -20 -3 0 3 20 1e18") {
			fitted, outcome := table.Column{Type: kind}.Fitter().Fit([]byte(value))
			keys = append(keys, string(table.Cell{Value: fitted, Valid: outcome.Held()}.AppendSortKey(nil)))
		}
		assert.True(t, slices.IsSorted(keys), kind)
	}
}

func TestAnUpgradeSortsTheTables(t *testing.T) {
	r := stored(t, "v1-money")
	r.Writer(moneyConfig).Sweep()
	requireSorted(t, r, "items", "pk")
	requireSorted(t, r, "items_history", "pk")
}

// The files differ too much in size to be joined for being small, and every one has keys from all over.
func TestOverlappingFilesAreSortedTogether(t *testing.T) {
	r := rig.New(t, rig.OnDisk)
	w := r.Writer("columns: [{name: text, path: item.none, type: string}]")
	w.Sweep()
	random, items := rand.New(rand.NewPCG(1, 1)), 0
	for _, count := range []int{310, 150, 70, 32} {
		var lines []string
		for range count {
			items++
			key := fmt.Sprint("A-PREFIX-LONGER-THAN-USUAL-BOUNDS#", random.Uint64())
			lines = append(lines, put(items, key, fmt.Sprintf(`"2027-01-02":%q`, generate.Noise(random, 100_000))))
		}
		w.Take(r.Put(lines...))
	}
	depth := func() int {
		live := r.Open("items")
		return len(live.Deepest(live.Files))
	}
	require.Equal(t, 4, depth())
	w.Sweep()
	assert.Equal(t, 3, depth())
	assert.Len(t, r.Rows("items", "pk"), items)
	requireSorted(t, r, "items", "pk")
}

func TestARewriteCarriesOverWhatIsDeletedMeanwhile(t *testing.T) {
	r, rewriter, merger := twoWriters(t)
	var want []string
	for n := range 4 {
		rewriter.Take(r.Put(put(10+n, fmt.Sprint("z", n), `"n":1`), put(20+n, fmt.Sprint("a", n), `"n":1`)))
		want = append(want, fmt.Sprintf("a%d|1", n))
	}
	commits, merges := 0, 0
	rewriter.Before = func(request string) {
		if request != "UpdateTable" {
			return
		}
		commits++
		if commits > 1 && merges < 4 { // the first is the history's
			merger.Take(r.Put(remove(30+merges, fmt.Sprint("z", merges))))
			merges++
		}
	}
	before := r.Open("items").Files
	written := filesOf(t, r)
	rewriter.Sweep()
	assert.Equal(t, append(want, "first|0"), r.Rows("items", "pk", "n"))
	require.Equal(t, 4, merges)
	assert.Less(t, len(r.Open("items").Files), len(before))
	assert.LessOrEqual(t, filesOf(t, r)-written, 2, "once, and once more to drop the deleted rows")
}

// filesOf counts the files of rows that have been written for the live table, committed or not.
func filesOf(t *testing.T, r *rig.Rig) (count int) {
	for _, file := range harness.Files(r.Dir, "tables", "items") {
		if strings.HasSuffix(file, ".parquet") && !strings.Contains(harness.Read(t, file), "file_path") {
			count++
		}
	}
	return count
}

func TestAnHourOfLogsIsInFewFilesAfterARebuild(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	const hours = 6
	for hour := range hours {
		moment := time.Date(2027, 1, 2, hour, 0, 0, 0, time.UTC)
		noise := generate.Noise(rand.New(rand.NewPCG(1, 1)), 100*(1+hour*5%hours)) // so that size says nothing of time
		r.PutOn(moment, fmt.Sprintf(`{"time":%q,"noise":%q}`, moment.Format(time.RFC3339), noise))
	}
	w := r.Writer(direct)
	w.Limits.MicroBatchLines = 2
	w.Sweep()
	for _, f := range r.Open("events").Files {
		span := f.Range(table.Time)
		assert.Equal(t, time.Hour.Microseconds(), span.Most-span.Least)
	}
}

func TestALiveTableThatCopiesALargeFileLeavesOutItsOlderChanges(t *testing.T) {
	r, w, _ := twoWriters(t)
	random := rand.New(rand.NewPCG(1, 1))
	lines, want := []string{put(1, "k7", `"n":-1`), put(2, "k30", `"n":-1`)}, []string{"first|0"}
	for n := range 60 {
		lines = append(lines, put(10+n, fmt.Sprint("k", n), fmt.Sprintf(`"n":%d,"2027-01-02":%q`, n, generate.Noise(random, 100_000))))
		want = append(want, fmt.Sprintf("k%d|%d", n, n))
	}
	w.Take(r.Put(lines...))
	assert.ElementsMatch(t, want, r.Rows("items", "pk", "n"))
	assert.EqualValues(t, 1+len(lines), format.CountRows(r.Open("items").Files), "the file was not copied whole")
}
