package iceberg_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
)

// stall has other work happen just before the writer's nth commit from now.
func stall(w *rig.Writer, nth int, meanwhile func()) {
	w.Before = func(request string) {
		if request != "UpdateTable" {
			return
		}
		nth--
		if nth == 0 {
			meanwhile()
		}
	}
}

// count counts the writer's requests that begin and end so.
func count(w *rig.Writer, method, suffix string) *int {
	var mu sync.Mutex
	n := new(int)
	w.Before = func(request string) {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(request, method) && strings.HasSuffix(request, suffix) {
			*n++
		}
	}
	return n
}

func twoWriters(t *testing.T) (r *rig.Rig, slow, quick *rig.Writer) {
	r = rig.New(t, rig.OnS3)
	slow, quick = r.Writer(""), r.Writer("")
	r.Put(put(0, "first", `"n":0`))
	slow.Sweep()
	return r, slow, quick
}

func TestALateChangeNeitherWinsNorRevives(t *testing.T) {
	r, w, _ := twoWriters(t)
	w.Take(r.Put(remove(20, "gone"), put(21, "kept", `"n":21`), remove(22, "back")))
	w.Compact()
	w.Take(r.Put(put(10, "gone", `"n":10`), put(11, "kept", `"n":11`), remove(12, "kept"), put(23, "back", `"n":23`)))
	assert.Equal(t, []string{"back|23", "first|0", "kept|21"}, r.Rows("items", "pk", "n"))
}

func TestAStalledMergeDoesNotReviveAnItem(t *testing.T) {
	r, slow, quick := twoWriters(t)
	stall(slow, 2, func() { quick.Take(r.Put(remove(2, "a"))) }) // which changes no row of the live table
	slow.Take(r.Put(put(1, "a", `"n":1`)))
	assert.Equal(t, []string{"first"}, r.Rows("items", "pk"))
}

func TestTwoWritersWithTheSameLinesAddThemOnce(t *testing.T) {
	r, slow, quick := twoWriters(t)
	stall(slow, 1, func() { quick.Take(r.Put(put(1, "a", `"n":1`))) })
	slow.Take(r.Put(put(1, "a", `"n":1`), put(2, "b", `"n":2`)))
	assert.Equal(t, []string{"e0", "e1", "e2"}, r.Rows("items_history", "_id"))
}

func TestTwoWritersAgreeOnANewColumn(t *testing.T) {
	r, slow, quick := twoWriters(t)
	stall(slow, 1, func() { quick.Take(r.Put(put(1, "a", `"NEW":"text"`))) })
	slow.Take(r.Put(put(2, "b", `"New":"other"`)))
	assert.Equal(t, []string{"a|NULL|text", "b|other|NULL", "first|NULL|NULL"}, r.Rows("items", "pk", "new", "new_2"))
}

// incrementalReader takes the rows with a greater load time than it has seen, as an incremental model does.
type incrementalReader struct {
	rig   *rig.Rig
	table string
	last  time.Time
	ids   []string
}

func (i *incrementalReader) read(t *testing.T) {
	since := i.last
	for _, row := range i.rig.Rows(i.table, "_loaded_at", "_id") {
		text, id, _ := strings.Cut(row, "|")
		loaded, err := time.Parse(time.RFC3339Nano, text)
		require.NoError(t, err)
		if loaded.After(since) {
			i.ids = append(i.ids, id)
		}
		if loaded.After(i.last) {
			i.last = loaded
		}
	}
}

func TestAReaderByLoadTimeMissesNoRow(t *testing.T) {
	for nth, name := range []string{"items_history", "items", "tags"} {
		t.Run(name, func(t *testing.T) {
			const config = "unnest: {tags: {from: items, path: tags}}"
			r := rig.New(t, rig.OnS3)
			slow, quick := r.Writer(config), r.Writer(config)
			r.Put(put(50, "first", `"tags":[1]`))
			slow.Sweep()
			reader := incrementalReader{rig: r, table: name}
			stall(slow, 1+nth, func() { // the commit to that table is overtaken
				quick.Take(r.Put(put(60, "a", `"tags":[1]`)))
				reader.read(t)
			})
			slow.Take(r.Put(put(2, "late", `"tags":[1]`)))
			reader.read(t)
			slow.Take(r.Put(put(1, "later", `"tags":[1]`)))
			slow.Compact()
			reader.read(t)
			assert.ElementsMatch(t, []string{"e1", "e2", "e50", "e60"}, reader.ids)
		})
	}
}

func TestARewriteAndAMergeDoNotLoseEachOthersDeletes(t *testing.T) {
	for name, rewriterIsSlow := range map[string]bool{"the rewrite is overtaken": true,
		"the merge is overtaken": false} {
		t.Run(name, func(t *testing.T) {
			r, rewriter, merger := twoWriters(t)
			for n := range 4 {
				merger.Take(r.Put(put(1+n, fmt.Sprint("k", n), `"n":1`), put(1+n, fmt.Sprint("l", n), `"n":1`)))
			}
			merge := func() { merger.Take(r.Put(remove(9, "k1"))) }
			if rewriterIsSlow {
				stall(rewriter, 2, merge) // the first is the history's
				rewriter.Sweep()
			} else {
				stall(merger, 2, func() { // a sweep that began earlier, and so does not merge first
					live := r.Open("items")
					change := live.NewReplace()
					require.NoError(t, change.Rewrite(t.Context(), live.Files))
					require.NoError(t, change.Commit(t.Context(), nil))
				})
				merge()
			}
			assert.Equal(t, strings.Fields("first k0 k2 k3 l0 l1 l2 l3"), r.Rows("items", "pk"))
		})
	}
}

func TestAKillAtAnyRequestIsRepairedByTheNextSweep(t *testing.T) {
	harness.SecondTierOnly(t)
	r, w, _ := twoWriters(t)
	requests := count(w, "", "")
	for n := 1; ; n++ {
		key := r.Put(remove(2*n, fmt.Sprint(n-1)), put(2*n+1, fmt.Sprint(n), fmt.Sprintf(`"c%d":1`, n)))
		*requests = 0
		w.KillAfter(n)
		_, _ = w.Call(rig.Announcement(key))
		r.Writer("").Sweep()
		require.Equal(t, []string{fmt.Sprint(n), "first"}, r.Rows("items", "pk"))
		require.Len(t, r.Rows("items_history", "_id"), 1+2*n)
		if *requests < n {
			require.Greater(t, n, 15)
			return
		}
	}
}

func TestEachObjectIsReadOnceWithNoAnnouncement(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	for n := range 12 {
		r.PutOn(time.Now().AddDate(0, 0, -n), put(n, fmt.Sprint(n), ""))
	}
	w := r.Writer("")
	reads := count(w, "GET", ".json.gz")
	w.Sweep()
	r.PutOn(time.Now().AddDate(0, 0, -1), put(20, "lost", ""))
	w.Sweep()
	w.Sweep()
	assert.Equal(t, 13, *reads)

	w.Take(r.PutOn(time.Now().AddDate(0, 0, -30), put(21, "copied in", "")), "data/2020-01-01/expired.json.gz")
	assert.EqualValues(t, 14, w.Report("items").Rows)
}

func TestALostCheckpointOnlyCostsTime(t *testing.T) {
	r, w, _ := twoWriters(t)
	ledgers, _ := filepath.Glob(r.Dir + "/tables/.ledger*")
	require.Len(t, ledgers, 1)
	require.NoError(t, os.WriteFile(ledgers[0], []byte("{"), 0o644))
	w.Sweep()
	require.NoError(t, os.Remove(ledgers[0]))
	w.Sweep()
	assert.Equal(t, []string{"e0"}, r.Rows("items_history", "_id"))
}

func TestAnOldChangeDoesNotReadTheHistorySince(t *testing.T) {
	r, w, _ := twoWriters(t)
	for n := range 20 {
		w.Take(r.Put(put(100+n, "hot", `"n":1`)))
	}
	cold := r.Writer("")
	var since []string
	for _, f := range r.Open("items_history").Files {
		since = append(since, "GET "+filepath.Base(f.Path()))
	}
	cold.Before = func(request string) { assert.NotContains(t, since, request) }
	cold.Take(r.Put(put(50, "old", `"n":1`)))
	assert.Equal(t, []string{"first", "hot", "old"}, r.Rows("items", "pk"))
}

func TestATableThatLeftTheListIsLeftOut(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.Put(put(1, "a", ""), strings.Replace(put(2, "b", ""), `"t"`, `"gone"`, 1))
	r.Writer("source: {dynamodb: [{name: t}, {name: idle}]}").Sweep()
	assert.Equal(t, []string{"all_rows", "idle", "idle_history", "idle_versions", "t", "t_history", "t_versions"}, r.Names())
	assert.Equal(t, []string{"a"}, r.Rows("t", "pk"))
	assert.Empty(t, r.Rows("idle", "_key"))
}

func TestAFileTooLargeToReadWholeIsReadInParts(t *testing.T) {
	r, w, _ := twoWriters(t)
	random := rand.NewChaCha8([32]byte{})
	var lines, want []string
	for n := 1; n <= 60; n++ {
		noise := make([]byte, 40_000)
		_, _ = random.Read(noise)
		lines = append(lines, put(n, fmt.Sprint("k", n), fmt.Sprintf(`"n":%d,"noise":"%x"`, n, noise)))
		want = append(want, fmt.Sprintf("k%d|%d", n, n))
	}
	w.Take(r.Put(lines...))
	require.Greater(t, r.Open("items").Files[1].Size(), int64(4<<20))
	w.Take(r.Put(lines[5], remove(99, "first"), remove(99, "k1")))
	w.Compact()
	assert.ElementsMatch(t, want[1:], r.Rows("items", "pk", "n"))
	assert.Len(t, r.Rows("items_history", "_id"), 63)
}

func TestAnObjectWithABadLineIsNotGivenUpAfterAFailure(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.PutOn(time.Now().AddDate(0, 0, -9), "bad", put(1, "a", ""), put(2, "b", ""), put(3, "c", ""))
	w := r.Writer("")
	w.Limits.MicroBatchLines = 2
	reads := 0
	w.Refuse = func(request string) bool {
		if strings.HasSuffix(request, ".json.gz") {
			reads++
			return reads > 1
		}
		return false
	}
	_, err := w.Call(rig.Sweep)
	require.Error(t, err)
	assert.False(t, r.Entry("items").Exists())
	r.Writer("").Sweep()
	assert.Equal(t, []string{"a", "b", "c"}, r.Rows("items", "pk"))
}
