//go:build realparts

package realparts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
)

// The readers here are not ours, and the truth that they are held to comes from the items, not from the tables.

const filteredConfig = `columns:
  - {name: n, path: item.n, type: integer}
  - {name: ratio, path: item.ratio, type: double}
  - {name: due, path: item.due, type: date}
  - {name: placed, path: item.placed, type: timestamp}`

// filteredColumn makes values as text, which sort as the column does unless they are numbers.
type filteredColumn struct {
	name, kind string
	value      func(*rand.Rand) string
}

func randomMoment(layout string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return time.Unix(r.Int64N(4e9)-2e9, 0).UTC().Format(layout) }
}

func randomNote(r *rand.Rand) string {
	notes := []string{"", "accepted", "hello", "ok", "é", "名前", "x", "a note of more than sixteen characters"}
	return strings.Repeat(notes[r.IntN(len(notes))], []int{1, 1, 1, 2, 700, 4097}[r.IntN(6)])
}

// The items have the last two only after some commits.
var filteredColumns = []filteredColumn{
	{"note", "string", randomNote},
	{"total", "decimal", func(r *rand.Rand) string { return fmt.Sprintf("%d.%02d", r.IntN(300), r.IntN(100)) }},
	{"balance", "decimal", func(r *rand.Rand) string { return fmt.Sprintf("%d.25", r.IntN(600)-300) }},
	{"n", "integer", func(r *rand.Rand) string { return strconv.Itoa(r.IntN(2000) - 1000) }},
	{"ratio", "double", func(r *rand.Rand) string { return fmt.Sprintf("%d.5", r.IntN(200)-100) }},
	{"paid", "boolean", func(r *rand.Rand) string { return strconv.FormatBool(r.IntN(2) == 0) }},
	{"due", "date", randomMoment(time.DateOnly)},
	{"placed", "timestamp", randomMoment(time.DateTime)},
	{"coupon", "string", randomNote},
	{"tip", "decimal", func(r *rand.Rand) string { return strconv.Itoa(r.IntN(20)) }},
}

func (c filteredColumn) json(value string) string {
	if c.kind == "string" || c.kind == "date" || c.kind == "timestamp" {
		return strconv.Quote(value)
	}
	return value
}

// filteredSource is a DynamoDB table, and what its SQL tables must hold. A row has its values by column.
type filteredSource struct {
	random *rand.Rand
	// live has the rows by key, and history by _id.
	live, history map[string]map[string]string
}

func newFilteredSource(seed uint64) *filteredSource {
	return &filteredSource{rand.New(rand.NewPCG(seed, 0)), map[string]map[string]string{}, map[string]map[string]string{}}
}

// momentOf spreads the changes over several days, which are a history's partitions.
func momentOf(change int) time.Time { return time.Date(2027, 1, 1, 0, 3*change, 0, 0, time.UTC) }

// change returns the line that gives an item those values, or deletes it if there are none.
func (s *filteredSource) change(pk string, values map[string]string, padding int) string {
	n := len(s.history)
	moment := momentOf(n)
	row := map[string]string{"_id": fmt.Sprint("c", n), "_time": moment.Format(time.DateTime)}
	maps.Copy(row, values)
	s.history[row["_id"]] = row
	op, item := "delete", ""
	delete(s.live, pk)
	if values != nil {
		s.live[pk] = row
		op, item = "update", fmt.Sprintf(`,"item":{"pk":%q,"padding":[%q]`, pk, strings.Repeat("p", padding))
		for _, column := range filteredColumns {
			if value, ok := values[column.name]; ok {
				item += fmt.Sprintf(",%q:%s", column.name, column.json(value))
			}
		}
		item += "}"
	}
	return fmt.Sprintf(`{"op":%q,"table":"t","key":{"pk":%q}%s,"time":%q,"seq":"%040d","id":%q}`,
		op, pk, item, moment.Format("2006-01-02T15:04:05.000000Z"), n, row["_id"])
}

func (s *filteredSource) write(changes int, columns []filteredColumn) (lines []string) {
	for range changes {
		var values map[string]string
		if s.random.IntN(4) > 0 {
			values = map[string]string{}
			for _, column := range columns {
				if s.random.IntN(8) > 0 {
					values[column.name] = column.value(s.random)
				}
			}
		}
		lines = append(lines, s.change(fmt.Sprint("k", s.random.IntN(500)), values, 0))
	}
	return lines
}

// fill makes several commits, with deletes and new columns. The first has several row groups, of which only the
// last has a long text.
func (s *filteredSource) fill(commit func(lines []string)) {
	var large []string
	for n := range 360 {
		large = append(large, s.change(fmt.Sprint("large", n), map[string]string{"note": "accepted"}, 190_000))
	}
	for _, note := range []string{"hello", "ok", strings.Repeat("x", 4097)} {
		large = append(large, s.change(note[:2], map[string]string{"note": note}, 0))
	}
	commit(large)
	for _, columns := range []int{8, 8, 9, 10, 10} {
		commit(s.write(150, filteredColumns[:columns]))
	}
}

// filter is one condition on one table. The exported fields are for filter_tables.py.
type filter struct {
	table                                   string
	Folder, Column, Type, Comparison, Value string
}

func (s *filteredSource) filters(r *rig.Rig) (filters []filter) {
	for _, table := range []string{"items", "items_history"} {
		add := func(column filteredColumn, comparison, value string) {
			filters = append(filters, filter{table, r.Folder + table, column.name, column.kind, comparison, value})
		}
		add(filteredColumns[0], "=", "hello")
		add(filteredColumns[0], "=", "")
		for _, comparison := range []string{"<", ">="} {
			moment := momentOf(s.random.IntN(len(s.history))).Format(time.DateTime)
			add(filteredColumn{name: "_time", kind: "timestamp"}, comparison, moment)
		}
		for _, column := range filteredColumns {
			add(column, []string{"=", "IS NULL"}[s.random.IntN(2)], column.value(s.random))
			add(column, []string{"<", ">="}[s.random.IntN(2)], column.value(s.random))
		}
	}
	return filters
}

func (f filter) matches(row map[string]string) bool {
	value, has := row[f.Column]
	order := cmp.Compare(value, f.Value)
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		wanted, _ := strconv.ParseFloat(f.Value, 64)
		order = cmp.Compare(number, wanted)
	}
	return map[string]bool{
		"IS NULL": !has, "=": has && order == 0, "<": has && order < 0, ">=": has && order >= 0,
	}[f.Comparison]
}

func (s *filteredSource) rowsOf(table string) map[string]map[string]string {
	if table == "items" {
		return s.live
	}
	return s.history
}

func (s *filteredSource) truth(f filter) string {
	var ids []string
	for _, row := range s.rowsOf(f.table) {
		if f.matches(row) {
			ids = append(ids, row["_id"])
		}
	}
	slices.Sort(ids)
	return strings.Join(ids, ",")
}

// condition spells the filter in SQL, given how the engine writes a value of each type.
func (f filter) condition(literals map[string]string) string {
	if f.Comparison == "IS NULL" {
		return f.Column + " IS NULL"
	}
	return f.Column + " " + f.Comparison + " " + fmt.Sprintf(cmp.Or(literals[f.Type], "%s"), f.Value)
}

func (a *athena) filter(t *testing.T, filters []filter) []string {
	literals := map[string]string{"string": "'%s'", "date": "DATE '%s'", "timestamp": "TIMESTAMP '%s'"}
	var queries []string
	for i, f := range filters {
		queries = append(queries, fmt.Sprintf("SELECT %d, _id FROM %s WHERE %s", i, f.table, f.condition(literals)))
	}
	found := make([][]string, len(filters))
	for _, row := range a.query(t, strings.Join(queries, " UNION ALL ")).Rows {
		i, _ := strconv.Atoi(row[0])
		found[i] = append(found[i], row[1])
	}
	var answers []string
	for _, ids := range found {
		answers = append(answers, strings.Join(slices.Sorted(slices.Values(ids)), ","))
	}
	return answers
}

func jsonFile[T any](t *testing.T, value T) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return Temp(t, "input.json", text)
}

func filterInPython(t *testing.T, reader string, filters []filter) []string {
	const script = "test/realparts/testdata/filter_tables.py"
	return Lines(t, Program(t, tool(t, "iceberg/bin/python"), script, reader, jsonFile(t, filters)).Must())
}

func clickHouse(t *testing.T, r *rig.Rig, queries []string) []string {
	script := filepath.Join(Root, "test/realparts/testdata/clickhouse.cjs")
	node := Program(t, tool(t, "node/bin/node"), script, jsonFile(t, queries))
	return Lines(t, node.In(r.Dir).With("NODE_PATH="+tool(t, "npm/node_modules")).Must())
}

func filterInClickHouse(t *testing.T, r *rig.Rig, filters []filter) []string {
	literals := map[string]string{
		"string": "'%s'", "decimal": "toDecimal128('%s', 9)", "date": "toDate32('%s')",
		"timestamp": "toDateTime64('%s', 6, 'UTC')",
	}
	var queries []string
	for _, f := range filters {
		queries = append(queries, fmt.Sprintf("SELECT _id FROM icebergLocal('%s') WHERE %s", f.Folder, f.condition(literals)))
	}
	return clickHouse(t, r, queries)
}

// assertEveryReaderHasTheTruth asks the four readers the same seeded filters.
func (a *athena) assertEveryReaderHasTheTruth(t *testing.T, r *rig.Rig, s *filteredSource, moment string) {
	filters := s.filters(r)
	for reader, answers := range map[string][]string{
		"Trino": a.filter(t, filters), "ClickHouse": filterInClickHouse(t, r, filters),
		"pyiceberg": filterInPython(t, "pyiceberg", filters), "Polars": filterInPython(t, "Polars", filters),
	} {
		require.Len(t, answers, len(filters), reader)
		for i, f := range filters {
			if reader == "Polars" && f.Column == "balance" { // its pruning of negative decimals is wrong on any table
				continue
			}
			assert.Equal(t, s.truth(f), answers[i], "%s, %s: %s %.60s", reader, moment, f.table, f.condition(nil))
		}
	}
	for _, table := range []string{"items", "items_history"} { // which ClickHouse answers from the metadata
		count := clickHouse(t, r, []string{"SELECT count() FROM icebergLocal('" + r.Folder + table + "')"})
		assert.Equal(t, []string{strconv.Itoa(len(s.rowsOf(table)))}, count, "%s: %s", moment, table)
	}
}

// deleteFromEach leaves delete files, and the folder's hints up to date.
func (s *filteredSource) deleteFromEach(t *testing.T, r *rig.Rig, w *rig.Writer) {
	w.Take(r.Put(s.write(20, filteredColumns)...))
	r.Put(append(s.write(5, filteredColumns), s.change(fmt.Sprint("large", len(s.history)%360), nil, 0))...)
	w.Sweep()
	require.GreaterOrEqual(t, len(r.Open("items").DeleteFiles), 1)
}

func (a *athena) readersAnswerFilters(t *testing.T) {
	r, s := a.newRig(t), newFilteredSource(1)
	w := r.Writer(filteredConfig)
	w.Sweep()
	s.fill(func(lines []string) { w.Take(r.Put(lines...)) })
	r.Hint("items", "items_history")
	require.Greater(t, len(r.Open("items").DeleteFiles), 2)
	a.assertEveryReaderHasTheTruth(t, r, s, "as committed")

	w.Compact()
	s.deleteFromEach(t, r, w)
	a.assertEveryReaderHasTheTruth(t, r, s, "compacted, and then changed")
}

func (a *athena) readersAnswerFiltersAfterAnUpgrade(t *testing.T) {
	source := checkOut(t, secondRelease)
	Write(t, filepath.Join(source, "format1", "main.go"), Read(t, "testdata/format1/main.go"))
	Program(t, "go", "build", "-o", "app", "./format1").In(source).Must()
	r, s := a.newRig(t), newFilteredSource(2)
	released := func(keys ...string) {
		arguments := []string{r.URL, r.Role, r.Bucket, r.Folder, filteredConfig}
		Program(t, filepath.Join(source, "app"), append(arguments, keys...)...).Must()
	}
	released()
	s.fill(func(lines []string) { released(r.Put(lines...)) })
	r.Hint("items")
	hello := s.filters(r)[:1]
	require.NotEqual(t, []string{s.truth(hello[0])}, filterInPython(t, "pyiceberg", hello), "the release loses rows")
	before := r.Metadata("items")

	w := r.Writer(filteredConfig)
	w.Take(r.Put(s.write(50, filteredColumns)...))
	released(r.Put(s.write(50, filteredColumns)...)) // a call that began before the deployment
	w.Sweep()
	a.assertEveryReaderHasTheTruth(t, r, s, "upgraded")
	after := r.Metadata("items")
	assert.Equal(t, before.UUID, after.UUID)
	assert.Equal(t, before.Fields(), after.Fields()[:len(before.Fields())])
}
