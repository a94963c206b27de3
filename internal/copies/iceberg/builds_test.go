package iceberg_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
)

const withOrders = `entities: {orders: {key: {pk: "o*"}}}`

// throughTheView returns the items that a reader of the view gets, unless the view refuses.
func throughTheView(r *rig.Rig) (keys []string, answers bool) {
	view := r.View("all_rows")
	if view == "" || strings.Contains(view, "is_building") {
		return nil, false
	}
	for _, name := range []string{"orders", "items"} {
		if strings.Contains(view, `"`+name+`"`) {
			keys = append(keys, r.Rows(name, "_key")...)
		}
	}
	slices.Sort(keys)
	return keys, true
}

func fillLake(r *rig.Rig) (keys []string) {
	for n, pk := range []string{"c1", "c2", "o1", "o2"} {
		r.PutOn(time.Now().AddDate(0, 0, -3*n), put(n, pk, ""))
		keys = append(keys, fmt.Sprintf(`{"pk":%q}`, pk))
	}
	return keys
}

func TestAnEmptyLakeHasItsTablesAndViewsAfterOneSweep(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.Writer(withOrders).Sweep()
	assert.Equal(t, []string{"all_rows", "items", "items_history", "items_versions", "orders", "orders_history", "orders_versions"}, r.Names())
	keys, answers := throughTheView(r)
	assert.True(t, answers)
	assert.Empty(t, keys)
}

func TestAReaderNeverSeesHalfABuildWhereverItIsKilled(t *testing.T) {
	harness.SecondTierOnly(t)
	for name, configs := range map[string][2]string{
		"the first build": {"none", withOrders}, "an entity comes": {"", withOrders},
		"an entity goes": {withOrders, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for n, done := 1, false; !done; n += 5 {
				r := rig.New(t, rig.OnS3)
				want := fillLake(r)
				if configs[0] != "none" {
					r.Writer(configs[0]).Sweep()
				}
				w := r.Writer(configs[1])
				w.Limits.MicroBatchLines = 2
				w.KillAfter(n)
				_, err := w.Call(rig.Sweep)
				done = err == nil
				if keys, answers := throughTheView(r); answers {
					require.Equal(t, want, keys, "killed after %d requests", n)
				}
				if r.Entry("orders").Exists() {
					require.Equal(t, want[2:], r.Rows("orders", "_key"))
				}

				w.Sweep()
				keys, _ := throughTheView(r)
				require.Equal(t, want, keys, "killed after %d requests", n)
				require.Len(t, r.Names(), 1+3*len(r.Settings(configs[1]).Layout.Groups), "two tables and a view each")
			}
		})
	}
}

func TestABuildWaitsForTheWholeLake(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	want := fillLake(r)
	w := r.Writer("")
	w.Take(r.Put(put(9, "c1", "")))
	assert.True(t, w.Report("items").Building)
	assert.False(t, r.Entry("items").Exists())

	w.Refuse = func(request string) bool { return strings.HasSuffix(request, "000002.json.gz") }
	counts := metrics(t, func() { _, _ = w.Call(rig.Sweep) })
	assert.False(t, r.Entry("items").Exists())
	assert.Contains(t, r.View("all_rows"), "tailrace_is_building_the_tables")
	assert.Contains(t, counts, wiring.MetricTablesLag)

	w = r.Writer("")
	w.Sweep()
	keys, _ := throughTheView(r)
	assert.Equal(t, want, keys)
}

func TestACommitDuringTheRenamingIsNotLost(t *testing.T) {
	for nth := 1; nth <= 8; nth++ {
		r := rig.New(t, rig.OnS3)
		r.Put(put(1, "a", ""))
		publisher, other := r.Writer(""), r.Writer("")
		seen := 0
		publisher.Before = func(request string) {
			if seen > 0 && strings.HasSuffix(request, "Table") && request != "GetTable" || request == "UpdateTable" {
				seen++
				if seen == nth {
					other.Take(r.Put(put(2, "b", "")))
				}
			}
		}
		publisher.Sweep()
		require.GreaterOrEqual(t, seen, nth)
		other.Sweep()
		require.Equal(t, []string{"a", "b"}, r.Rows("items", "pk"), nth)
	}
}

func TestARebuildKeepsNamesAndLeavesOtherTablesAlone(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	w := r.Writer(withOrders)
	w.Sweep()
	w.Take(r.Put(put(1, "o1", `"ID":1,"at":86400`), put(2, "c1", "")))
	w.Take(r.Put(put(3, "o2", `"id":"x","ID":"two"`), put(4, "o3", `"ID":"three"`)))
	untouched := r.Entry("items").Location()

	w = r.Writer(`entities: {orders: {key: {pk: "o*"}, columns: [{name: at, path: item.at, type: epochSeconds}]}}`)
	w.Take(r.Put(put(5, "c2", ""), put(6, "o4", "")))
	assert.Equal(t, []string{"c1", "c2"}, r.Rows("items", "pk"), "which goes on while the other is built")
	assert.Equal(t, []string{"o1|86400", "o2|NULL", "o3|NULL"}, r.Rows("orders", "pk", "at"))
	w.Sweep()
	assert.Equal(t,
		[]string{"o1|1970-01-02T00:00:00Z|1|NULL", "o2|NULL|NULL|x", "o3|NULL|NULL|NULL", "o4|NULL|NULL|NULL"},
		r.Rows("orders", "pk", "at", "id", "id_2"))
	assert.Equal(t, untouched, r.Entry("items").Location())
}

func TestARollbackCatchesUp(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.Put(put(1, "o1", ""))
	r.Writer("").Sweep()
	r.Writer(withOrders).Take(r.Put(put(2, "o2", "")))
	r.Writer("").Sweep()
	assert.Equal(t, []string{"o1", "o2"}, r.Rows("items", "pk"))
	assert.Equal(t, []string{"all_rows", "items", "items_history", "items_versions"}, r.Names())
}

func TestWhateverIsDroppedComesBack(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	want := fillLake(r)
	w := r.Writer("")
	w.Sweep()
	for _, name := range r.Names() {
		require.NoError(t, r.Catalog().Delete(t.Context(), name))
		w.Sweep()
		keys, _ := throughTheView(r)
		assert.Equal(t, want, keys, name)
		assert.Equal(t, want, r.Rows("items_history", "_key"), name)
	}
}

func TestAUsersOwnTableIsNeverReplacedOrDropped(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	own := format.NewEntry("orders")
	own.Description = aws.String("mine")
	require.NoError(t, r.Catalog().Put(t.Context(), own))
	r.Writer("").Sweep()
	_, err := r.Writer(withOrders).Call(rig.Sweep)
	require.ErrorContains(t, err, "the database has a table orders that tailrace did not make")
	assert.Equal(t, "mine", aws.ToString(r.Entry("orders").Description))
}
