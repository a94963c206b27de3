package iceberg_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/rig"
	"github.com/tailrace-dev/tailrace/test/search"
)

const withTags = "unnest: {tags: {from: items, path: tags}}\n"

func TestAChildFollowsItsParentWhateverGoesWrong(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, orders := rig.New(t, rig.OnS3), rig.NewOrders(seed, 40)
			r.Storm(seed, orders, 8, func(w *rig.Writer) {
				if seed%2 == 1 {
					w.Limits.MicroBatchLines, w.Limits.MergeRows = 31, 40
				}
			})
			require.Equal(t, orders.Lines(), r.Rows("order_lines", rig.LineColumns...))
			r.Writer(rig.OrdersConfig).Compact()
			require.Equal(t, orders.Lines(), r.Rows("order_lines", rig.LineColumns...))
		})
	}
}

func TestAChildHasARowForEachElementOfALiveItem(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	w := r.Writer(withTags)
	w.Sweep()
	w.Take(r.Put(put(10, "a", `"tags":["x",null,{"pk":"own"}]`), put(11, "b", `"tags":"lone"`), put(12, "c", `"tags":[]`),
		put(13, "d", `"tags":["x"]`), put(14, "e", `"tags":["x","y"]`)))
	w.Take(r.Put(remove(20, "d"), put(21, "e", `"tags":["z"]`)))
	w.Take(r.Put(put(1, "c", `"tags":["late"]`), put(2, "d", `"tags":["late"]`)))
	assert.Equal(t, []string{
		`a|0|x|NULL|"x"`, `a|1|NULL|NULL|null`, `a|2|NULL|own|{"pk":"own"}`, `b|0|lone|NULL|"lone"`, `e|0|z|NULL|"z"`,
	}, r.Rows("tags", "pk", "_index", "value", "pk_2", "_item"))
}

func TestAChildIsBuiltAloneAndRebuiltWithItsParent(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.Put(put(1, "a", `"tags":[{"n":1},{"n":2}],"more":[3]`))
	r.Writer("").Sweep()
	parent := r.Entry("items").Location()

	w := r.Writer(withTags)
	reads := count(w, "GET", ".json.gz")
	w.Take(r.Put(put(2, "b", `"tags":[{"n":"n/a"}]`)))
	assert.Equal(t, []string{"a", "b"}, r.Rows("items", "pk"), "the parent carries on")
	assert.False(t, r.Entry("tags").Exists(), "half a table is not shown")
	w.Sweep()
	want := []string{"a|1|NULL", "a|2|NULL", "b|NULL|n"}
	assert.Equal(t, want, r.Rows("tags", "pk", "n", "_misfits"))
	assert.Equal(t, parent, r.Entry("items").Location())
	assert.Equal(t, 1, *reads, "the lake is not read again")
	report, err := w.Describe(t.Context(), true)
	require.NoError(t, err)
	assert.Equal(t, "unnest.tags.columns", report.Omissions[0].ColumnsKey)

	for _, dropped := range []string{"tags", "items", "items_history"} {
		require.NoError(t, r.Catalog().Delete(t.Context(), dropped))
		w.Sweep()
		assert.Equal(t, want, r.Rows("tags", "pk", "n", "_misfits"), dropped)
	}

	r.Writer("unnest: {tags: {from: items, path: tags, columns: [{name: n, path: value.n, type: string}]}}").Sweep()
	assert.Equal(t, []string{"1", "2", "n/a"}, r.Rows("tags", "n"))
	r.Writer("unnest: {tags: {from: items, path: more}}\ncolumns: [{name: who, path: key.pk, type: string}]").Sweep()
	assert.Equal(t, []string{"a|3"}, r.Rows("tags", "who", "value"))
	r.Writer("").Sweep()
	assert.NotContains(t, r.Names(), "tags")
}

func TestErasureReachesAChildAndItsDeletedRows(t *testing.T) {
	t.Setenv(wiring.EnvHashSecret, "arn")
	r := rig.New(t, rig.OnS3)
	w := r.Writer(withTags)
	w.Sweep()
	var others []string
	for n := range 20 { // so many that no compaction drops the deleted rows
		others = append(others, put(10+n, fmt.Sprint("kept", n), `"tags":["zzPERSON-kept"]`))
	}
	w.Take(r.Put(append(others, put(1, person, `"tags":["zzEARLIER"]`))...))
	w.Take(r.Put(put(2, person, `"tags":["zzLATER"]`)))
	r.Put(put(3, "pending", `"tags":["new"]`))
	require.Contains(t, fmt.Sprint(search.Folder(t, r.Dir+"/tables/tags", "zzEARLIER")), ".parquet")

	assert.Equal(t, 3, w.Forget(r.Remember("pk="+person)), "two changes and one item")
	w.Sweep()
	for _, text := range []string{"zzEARLIER", "zzLATER", `"` + person + `"`} {
		assert.Empty(t, search.Folder(t, r.Dir+"/tables", text))
	}
	assert.Len(t, r.Rows("tags", "pk"), 21)
}

func TestAChildOfEventsHasEachOnceAndExpiresWithThem(t *testing.T) {
	const config = "destination: {s3: {expireAfterDays: 3}}\nunnest: {hits: {from: events, path: a.hits}}\n"
	for source, event := range map[string]string{
		direct:  `{"a":{"hits":[%d,0]},"time":"2020-01-02T03:04:05Z"}%.0s`,
		kinesis: `{"value":{"a":{"hits":[%[1]d,0]},"time":"2020-01-02T03:04:05Z"},"key":"k","seq":"%[1]d","time":"%s","id":"i"}`,
	} {
		r := rig.New(t, rig.OnS3)
		w := r.Writer(source + config)
		w.Sweep()
		for n, daysAgo := range []int{9, 0, 0} {
			moment := time.Now().AddDate(0, 0, -daysAgo)
			key := r.PutOn(moment, fmt.Sprintf(event, n, moment.UTC().Format(time.RFC3339)))
			w.Take(key)
			w.Take(key)
		}
		assert.Len(t, r.Rows("hits", "value"), 6)
		w.Compact()
		want := strings.Fields("0|1 0|2 1|0 1|0")
		assert.Equal(t, want, r.Rows("hits", "_index", "value"), source)
		assert.Equal(t, "2020-01-02T03:04:05Z", r.Rows("hits", "_time")[0])
	}
}

func TestTheViewOfVersionsGainsColumnsAndLeavesAUsersOwnAlone(t *testing.T) {
	r, w, _ := twoWriters(t)
	w.Take(r.Put(put(1, "a", `"fresh":1`)))
	assert.Contains(t, r.View("items_versions"), `"fresh"`)

	mine := r.Entry("items_versions").With("tailrace_view", "")
	require.NoError(t, r.Catalog().Put(t.Context(), mine))
	w.Take(r.Put(put(2, "a", `"later":1`)))
	w.Sweep()
	assert.NotContains(t, r.View("items_versions"), `"later"`)

	r.Writer(`entities: {items_versions_2: {key: {pk: b}}, a: {key: {pk: a}}, a_versions: {key: {pk: c}}}`).Sweep()
	assert.Contains(t, r.View("a_versions_2"), `"a_history"`)
	assert.Empty(t, r.Rows("a_versions", "_key"))
	r.Writer("").Sweep()
	assert.Equal(t, []string{"all_rows", "items", "items_history", "items_versions"}, r.Names())
}
