package iceberg_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/rig"
)

// typed returns a table's pinned and inferred columns.
func typed(w *rig.Writer, name string) (columns []string) {
	for _, column := range w.Report(name).Columns {
		if !table.IsFixed(column.Name) {
			columns = append(columns, column.Name+" "+string(column.Type))
		}
	}
	return columns
}

func TestARowHasItsLineExactly(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.Put(`{"op":"insert","table":"t","key":{"pk":"a"},"item":{"pk":"a","n":1.50,"s":"\u00e9"},"time":"2027-01-02T03:04:05.678901Z","seq":"01","id":"x","region":"eu"}`,
		`{"op":"delete","table":"t","key":{"pk":"b"},"old":{"pk":"b","n":2},"time":"2027-01-02T03:04:06.000000Z","seq":"02","id":"y","expired":true}`)
	r.Writer("columns: [{name: was, path: old.n, type: integer}]").Sweep()

	assert.Equal(t, []string{
		`t|{"pk":"a"}|{"pk":"a","n":1.50,"s":"\u00e9"}|NULL|insert|2027-01-02T03:04:05.678901Z|01|x|NULL|{"region":"eu"}|1798859045678901|NULL|eu|a|1.5|é`,
		`t|{"pk":"b"}|NULL|{"pk":"b","n":2}|delete|2027-01-02T03:04:06Z|02|y|NULL|{"expired":true}|1798859046000000|2|NULL|b|NULL|NULL`,
	}, r.Rows("items_history",
		strings.Fields("_table _key _item _old _op _time _seq _id _misfits _extra _micros was region pk n s")...))
	assert.Equal(t,
		strings.Fields("_table _key _item _op _time _seq _id _misfits _extra _micros _loaded_at was region pk n s"),
		r.Open("items").ColumnNames())
	assert.Equal(t, []string{"a|eu|2027-01-02T03:04:05.678901Z"}, r.Rows("items", "pk", "region", "_time"))
}

func TestAKeyAttributeThatIsPinnedGetsNoSecondColumn(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.Put(put(1, "a", `"s":"x"`))
	w := r.Writer("columns: [{name: pk, path: key.pk, type: string}]") // as tailrace columns suggests
	w.Sweep()
	assert.Equal(t, []string{"pk string", "s string"}, typed(w, "items"))
}

func TestColumnsAreInferredAndGrow(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	w := r.Writer("")
	w.Sweep()
	w.Take(r.Put(
		put(1, "a", `"ID":1,"id":"x","_id":true,"First Name":"A","when":"2027-01-02","tags":[1.10],"none":null`),
		put(2, "b",
			`"ratio":0.30000000000000004,"huge":12345678901234567890123456789012345678,"fine":0.12345678901234567891`),
		put(3, "c",
			`"2027-01-02":1,"a@example.com":1,"01ARZ3NDEKTSV4RRFFQ69G5FAV":1,"9f1c2b7e-5d4a-4c1e-8f00-aa":1,"":1,"sha256":"h"`)))
	first := []string{
		"pk string", "id_2 decimal(38,9)", "id string", "_id_2 boolean", "first_name string", "when date",
		"tags json",
		"ratio decimal(38,9)", "huge decimal(38,0)", "fine decimal(38,9)", "sha256 string",
	}
	assert.Equal(t, first, typed(w, "items"))

	counts := metrics(t, func() {
		w.Take(r.Put(put(4, "d", `"ID":"one","id":7,"none":5,"Id":"third"`), put(5, "e", `"ID":0.0000000015`)))
	})
	assert.Equal(t, append(first, "none decimal(38,9)", "id_3 string"), typed(w, "items"))
	assert.Equal(t, []string{
		"a|x|1|NULL|NULL", "b|NULL|NULL|NULL|ratio,fine", "c|NULL|NULL|NULL|NULL", "d|7|NULL|5|id_2",
		"e|NULL|0.000000002|NULL|id_2",
	}, r.Rows("items", "pk", "id", "id_2", "none", "_misfits"))
	assert.Equal(t, map[string]float64{wiring.MetricRowsAdded: 2, wiring.MetricMisfits: 1}, counts)
	assert.EqualValues(t, 1, w.Report("items").Misfits)
}

func TestTheMostCommonAttributesGetTheColumns(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	var lines []string
	for n := range 250 {
		lines = append(lines, fmt.Sprintf(`{"rare_%d":1}`, n))
	}
	r.Put(append(lines, `{"common":1}`, `{"common":2}`)...)
	w := r.Writer(direct)
	w.Sweep()
	w.Take(r.Put(`{"another":1}`))
	assert.Len(t, typed(w, "events"), table.MostInferred)
	assert.Contains(t, typed(w, "events"), "common decimal(38,9)")
	assert.Contains(t, r.Rows("events", "_item"), `{"another":1}`)

	report, err := w.Describe(t.Context(), true)
	require.NoError(t, err)
	assert.EqualValues(t, 51+1, report.Omissions[0].BeyondLimit)
	assert.Equal(t, []string{"rare_199"}, report.Omissions[0].Wanted[0].Path)
}

func TestALiveTableReportsOnlyTheNullsThatItStillHas(t *testing.T) {
	r, w, _ := twoWriters(t)
	w.Take(r.Put(put(1, "a", `"n":"n/a","ok":true`), put(2, "b", `"n":1e40,"ok":true`), put(3, "c", `"n":1e-10`)))
	w.Take(r.Put(put(4, "d", `"ok":"yes","ann@example.com":1`)))
	w.Take(r.Put(put(5, "a", `"n":5`), remove(6, "d")))
	report, err := w.Describe(t.Context(), true)
	require.NoError(t, err)
	var found []string
	for _, o := range report.Omissions {
		for _, c := range o.Columns {
			found = append(found, fmt.Sprint(o.Table, ".", c.Name, " ", c.Nulls, c.Rounded, " ", c.Wider, " ", o.LosesValues()))
		}
	}
	assert.Equal(t, []string{"items_history.ok 1 0 string false", "items.n 1 1 string true"}, found)
	assert.EqualValues(t, 1, report.Omissions[1].UnderDataNames)
	assert.NotContains(t, fmt.Sprint(r.Metadata("items_history").Properties), "example.com")
}

func TestEveryPinnedTypeSurvivesAMergeAndARewrite(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	kinds := []string{
		"string", "integer", "double", "boolean", "json", "date", "timestamp", "epochSeconds", "epochMillis",
		"decimal(5,2)", "decimal(15,2)", "decimal(19,2)",
	}
	config, names := "columns:\n", []string{"_misfits"}
	for i, kind := range kinds {
		config += fmt.Sprintf("  - {name: c%d, path: item.v.%d, type: %q}\n", i, i, kind)
		names = append(names, fmt.Sprint("c", i))
	}
	w := r.Writer(config)
	w.Sweep()
	w.Take(r.Put(put(1, "a",
		`"v":[1.0,"-7",0.1,true,{"a":1.0},"1969-12-31","2027-01-02T04:00:00+01:00",1.5,1500,-1.5,-2.5,-3.5]`)))
	w.Take(r.Put(put(2, "b", `"v":[{},1.5,"x",1,null,"soon","now",-1,1e99,1.005,"",[]]`)))
	w.Compact()
	assert.Equal(t, []string{
		`NULL|1.0|-7|0.1|true|{"a":1.0}|1969-12-31|2027-01-02T03:00:00Z|1970-01-01T00:00:01.5Z|1970-01-01T00:00:01.5Z|-1.5|-2.5|-3.5`,
		"c0,c1,c2,c3,c5,c6,c7,c8,c9,c10,c11|NULL|2|NULL|NULL|NULL|NULL|NULL|NULL|NULL|1.01|NULL|NULL",
	}, r.Rows("items", names...))
}

func TestNoValueStopsTheWriter(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	w := r.Writer(direct + "columns: [{name: level, path: level, type: string}]\nathena: {partitionBy: [_time, level]}")
	w.Sweep()
	w.Take(r.Put(`{"s":"","n":1,"d":0.30000000000000004,"b":true,"j":{}}`))
	odd := []string{
		`"\ud800"`, `"\u0000"`, `"` + strings.Repeat("\U0010ffff", 40) + `"`, `"` + strings.Repeat("x", 1<<20) + `"`,
		`"a/../%2F'\""`, `""`,
		"1e999999999999999999999", "-0", "1" + strings.Repeat("0", 5000), "0." + strings.Repeat("0", 5000) + "1",
		strings.Repeat("[", 5000) + strings.Repeat("]", 5000), `"9999-12-31T23:59:59-13:00"`,
		`"1000-01-01T00:00:00+13:00"`,
	}
	var lines []string
	for _, value := range odd {
		lines = append(lines,
			strings.ReplaceAll(`{"s":V,"n":V,"d":V,"b":V,"j":V,"level":V,"time":V,"s":V}`, "V", value))
		if value[0] == '"' {
			lines = append(lines, "{"+value+":1}")
		}
	}
	lines = append(lines, `{}`, `{"_day_of__time":1,"名前":1,"名字":2,"select":3,"a.b":4}`)
	w.Take(r.Put(lines...))
	w.Compact()
	assert.Subset(t, r.Rows("events", "_item"), lines)
	assert.EqualValues(t, len(lines)+1, w.Report("events").Rows)
}

func TestALineThatCannotBeARowCostsOnlyItself(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	r.Put(put(1, "a", ""), `{"cut":`, "{\"a\":\"\xff\"}", `[1]`, `{"of":"another config"}`, put(2, "b", ""))
	w := r.Writer("")
	counts := metrics(t, func() {
		_, err := w.Call(rig.Sweep)
		require.ErrorContains(t, err, "unreadable: line 2: not valid JSON")
	})
	assert.EqualValues(t, 1, counts[wiring.MetricTablesFailures])
	assert.Equal(t, []string{"a", "b"}, r.Rows("items", "pk"))
	w.Sweep() // which does not meet it again
}

func TestEventsOfAStreamAreKeptOnceForEachID(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	message := func(id, value string) string {
		return `{"value":` + value + `,"key":"web","stream":"s","shard":"0","seq":"1","time":"2027-01-01T23:59:59.000000Z","id":"` + id + `"}`
	}
	r.Put(message("a", `{"level":"info"}`), message("b", `"text"`), message("a", `{"level":"info"}`))
	w := r.Writer(kinesis)
	w.Sweep()
	w.Take(r.Put(message("b", `"text"`), message("c", `{"level":"info"}`)))
	assert.Equal(t, []string{
		`a|"web"|{"level":"info"}|info|NULL|{"stream":"s","shard":"0"}`,
		`b|"web"|"text"|NULL|text|{"stream":"s","shard":"0"}`,
		`c|"web"|{"level":"info"}|info|NULL|{"stream":"s","shard":"0"}`,
	}, r.Rows("events", "_id", "_key", "_item", "level", "value", "_extra"))
}

func TestEqualPlainLinesAreRowsOfTheirOwnButAnObjectCountsOnce(t *testing.T) {
	r := rig.New(t, rig.OnS3)
	arrived := time.Date(2026, 12, 30, 1, 2, 3, 0, time.UTC)
	key := r.PutOn(arrived, `{"a":1}`, `{"a":1}`, `{"a":2,"time":"2026-05-01T23:00:00-02:00"}`)
	w := r.Writer(direct)
	w.Sweep()
	_, err := w.Call(copies.NewQueueEvent(key)) // by hand, so whatever the checkpoint says
	require.NoError(t, err)
	assert.Equal(t, []string{"1|2026-12-30T01:02:03Z", "1|2026-12-30T01:02:03Z", "2|2026-05-02T01:00:00Z"},
		r.Rows("events", "a", "_time"))
	assert.Len(t, r.Open("events").Files, 2, "one for each day")
}

func TestAColumnWithEndlessValuesMakesABoundedNumberOfFiles(t *testing.T) {
	r := rig.New(t, rig.OnDisk)
	var lines []string
	for n := range 1000 {
		lines = append(lines, fmt.Sprintf(`{"user":%d}`, n))
	}
	r.Put(lines...)
	r.Writer(direct + "columns: [{name: who, path: user, type: integer}]\nathena: {partitionBy: [who]}").Sweep()
	assert.Len(t, r.Open("events").Files, 101)
	assert.Len(t, r.Rows("events", "who"), 1000)
}
