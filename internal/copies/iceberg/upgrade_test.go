package iceberg_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
	"github.com/tailrace-dev/tailrace/test/search"
)

// stored returns a rig with tables that an earlier release wrote.
func stored(t *testing.T, fixture string) *rig.Rig {
	r := rig.New(t, rig.OnS3)
	require.NoError(t, os.CopyFS(r.Dir, os.DirFS("testdata/"+fixture+"/bucket")))
	require.NoError(t, os.CopyFS(r.Glue.Folder, os.DirFS("testdata/"+fixture+"/glue")))
	return r
}

// The fixtures v1-money and v1-events have no lake, as if it had expired, so only their own rows can repair them.
const moneyConfig = `columns:
  - {name: net, path: item.total, type: "decimal(12,2)"}
  - {name: placed, path: item.at, type: timestamp}`

var (
	moneyColumns  = []string{"pk", "net", "placed", "tax", "ratio", "_misfits"}
	repairedMoney = []string{
		"a|19.99|2026-06-01T10:00:00Z|1.5|0.30000000000000004|NULL",
		"c|273.67|NULL|NULL|NULL|net,tax",
		"e|227.43|NULL|2.25|NULL|NULL",
	}
)

func TestAnUpgradeRepairsTablesInPlace(t *testing.T) {
	r := stored(t, "v1-money")
	before := r.Metadata("items")
	w := r.Writer(moneyConfig)
	w.Sweep()
	assert.Equal(t, repairedMoney, r.Rows("items", moneyColumns...))
	assert.Subset(t, r.Rows("items_history", moneyColumns...), repairedMoney)
	assert.Len(t, r.Rows("items_history", "_id"), 7)
	after := r.Metadata("items")
	assert.Equal(t, before.UUID, after.UUID)
	assert.Equal(t, append(before.Fields(), rig.Field{ID: 16, Name: "_loaded_at", Type: "timestamp"}), after.Fields())
	assert.NotContains(t, r.Rows("items", "_loaded_at"), rig.Null)
	assert.NotContains(t, r.Rows("items_history", "_loaded_at"), rig.Null)
	assertStrictMetadata(t, r, "items")
	assertStrictMetadata(t, r, "items_history")

	commits := count(w, "UpdateTable", "")
	w.Sweep()
	assert.Zero(t, *commits, "it is done once")
}

func TestAnUpgradeThatIsKilledGoesOn(t *testing.T) {
	harness.SecondTierOnly(t)
	for n, done := 1, false; !done; n += 4 {
		r := stored(t, "v1-money")
		w := r.Writer(moneyConfig)
		w.KillAfter(n)
		_, err := w.Call(rig.Sweep)
		done = err == nil
		require.Equal(t, []string{"a", "c", "e"}, r.Rows("items", "pk"))
		w.Sweep()
		require.Equal(t, repairedMoney, r.Rows("items", moneyColumns...), "killed after %d requests", n)
	}
}

func TestRowsThatAreCopiedBeforeAnUpgradeAreRepairedToo(t *testing.T) {
	t.Run("into a live table that was dropped", func(t *testing.T) {
		r := stored(t, "v1-money")
		require.NoError(t, r.Catalog().Delete(t.Context(), "items"))
		r.Writer(moneyConfig).Sweep()
		assert.Equal(t, repairedMoney, r.Rows("items", moneyColumns...))
	})
	t.Run("by an erasure", func(t *testing.T) {
		t.Setenv(wiring.EnvHashSecret, "arn")
		r := stored(t, "v1-money")
		w := r.Writer(moneyConfig)
		w.Forget(r.Remember("pk=d"))
		w.Sweep()
		assert.Equal(t, repairedMoney, r.Rows("items", moneyColumns...))
		assert.Empty(t, search.Folder(t, r.Dir+"/tables", `{"pk":"d"}`))
	})
}

func TestAnUpgradeKeepsAColumnThatTheUserAdded(t *testing.T) {
	r := stored(t, "v1-money")
	r.EditMetadata("items", func(m *rig.Metadata) {
		m.AddSchema(append(m.Fields(), rig.Field{ID: 99, Name: "mine", Type: "string"}))
	})
	r.Writer(moneyConfig).Sweep()
	assert.Equal(t, repairedMoney, r.Rows("items", moneyColumns...))
	assert.Contains(t, r.Open("items").ColumnNames(), "mine")
}

func TestAnUpgradeFillsAColumnThatCameBackNull(t *testing.T) {
	r := stored(t, "v1-money")
	r.EditMetadata("items", func(m *rig.Metadata) {
		fields := m.Fields()
		fields[len(fields)-1].ID = 99
		m.AddSchema(fields)
	})
	r.Writer(moneyConfig).Sweep()
	assert.Equal(t, repairedMoney, r.Rows("items", moneyColumns...))
}

func TestAnUpgradeMergesWhatWasLeftToAthena(t *testing.T) {
	r := stored(t, "v1-money")
	r.EditMetadata("items", func(m *rig.Metadata) {
		m.Properties["tailrace.turn"] = `{"through":3,"token":"t","statements":["MERGE"]}`
	})
	r.Put(remove(8, "a"))
	r.Writer(moneyConfig).Sweep()
	assert.Equal(t, repairedMoney[1:], r.Rows("items", moneyColumns...))
}

func TestAnUpgradeDatesEventsByTheirOwnTime(t *testing.T) {
	r := stored(t, "v1-events")
	location := r.Entry("events").Location()
	r.Writer(kinesis + "columns: [{name: place, path: seq, type: string}, {name: shard_id, path: shard, type: string}]").
		Sweep()
	assert.Equal(t, location, r.Entry("events").Location())
	assert.Equal(t, []string{"a|2026-05-30T08:00:00Z|1|0", "b|2026-06-01T12:00:00Z|2.5|0"},
		r.Rows("events", "_id", "_time", "ms", "shard_id"))
	assert.Len(t, r.Open("events").Files, 2, "one for each day")
	assertStrictMetadata(t, r, "events")
}

func TestAnInferredColumnGivesUpTheNameOfANewFixedOne(t *testing.T) {
	r := stored(t, "v1-money")
	for _, name := range []string{"items", "items_history"} { // as if the attribute tax had been _loaded_at
		path := r.Dir + strings.TrimPrefix(r.Entry(name).Parameters["metadata_location"], "s3://"+r.Bucket)
		renaming := strings.NewReplacer(`"name":"tax"`, `"name":"_loaded_at"`, `\"name\":\"tax\"`, `\"name\":\"_loaded_at\"`)
		harness.Write(t, path, renaming.Replace(harness.Read(t, path)))
	}
	r.Writer(moneyConfig).Sweep()
	assert.Equal(t, []string{"a|1.5|NULL", "c|NULL|net,_loaded_at_2", "e|2.25|NULL"},
		r.Rows("items", "pk", "_loaded_at_2", "_misfits"))
	assert.NotContains(t, r.Rows("items_history", "_loaded_at"), rig.Null)
}
