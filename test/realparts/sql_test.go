//go:build realparts

package realparts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/sample"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

type engines struct {
	*trino
	*postgres
}

// TestOnTrino holds all the tests that need Trino, because it is slow to start.
func TestOnTrino(t *testing.T) {
	a := startAthena(t, quickStart)
	t.Run("Iceberg tables", a.testTables)
	server := startPostgres(t)
	t.Run("the manual's queries", func(t *testing.T) { a.manualsQueriesGiveTheTruth(t, server) })
	t.Run("SQL", func(t *testing.T) { testSQL(t, engines{a.session("iceberg", "information_schema"), server}) })
}

func testSQL(t *testing.T, e engines) {
	t.Run("current equals the table", e.currentEqualsTheTable)
	t.Run("typed columns", e.typedColumns)
	t.Run("each table has its own columns", e.columnsByTable)
	t.Run("fifty tables", e.fiftyTables)
	t.Run("numbers fit exactly or not at all", e.exactNumbers)
	t.Run("a filter on time or table leaves the rest unread", e.pruning)
	t.Run("line is the lake's", e.wholeLines)
	t.Run("entities share the views", e.entities)
	t.Run("sources without keys", e.keyless)
}

// awkward has what bends a careless query.
func awkward(dice *rand.Rand) string {
	return sample.Small(dice) + fmt.Sprintf(`,"id":"lower","ID":"upper","new%d":[],"exact":0.%019d%018d1,"nested":{"a":{},"old":{"b":{},"time":"\"},\"old\":"}}`,
		dice.IntN(50), dice.Uint64N(1e19), dice.Uint64N(1e18))
}

func decoded(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), text)
	return value
}

func (e engines) currentEqualsTheTable(t *testing.T) {
	table := sample.NewTable(7, awkward, 1500)
	table.Now, table.Tick = time.Now().Add(-time.Hour), 200*time.Millisecond
	for range 3000 { // before the pipeline exists
		table.Next()
	}
	var stream bytes.Buffer
	changes := func(n int) {
		for range n {
			stream.Write(append(table.Next().Record(), '\n'))
		}
	}
	changes(1500)
	folder := t.TempDir()
	w := export.NewWriter(folder, record.Origin{Export: strings.Replace(sample.StreamARN, "/stream/", "/export/", 1), Time: record.TimeOf(table.Now)})
	for _, item := range table.Items {
		require.NoError(t, w.Add([]byte(`{"Item":`+string(sample.Typed(item))+`}`)))
	}
	require.NoError(t, w.Close())
	changes(1500)

	out, url := t.TempDir(), e.newDatabase()
	t.Log(CLI(t, "run", "-c", Temp(t, "pipeline.yaml", "athena: {}"), "-o", out, "--faults", "5", "--postgres", url,
		Temp(t, "stream", stream.Bytes()), folder).Must())
	t.Log(CLI(t, "replay", "--local", out).Must())
	delivered := slices.Sorted(slices.Values(Delivered(t, out)))
	distinct := slices.Compact(slices.Clone(delivered))
	require.Greater(t, len(delivered), len(distinct), "the faults made no repeats")
	snapshots := strings.Count(strings.Join(distinct, ""), `{"op":"snapshot"`)
	require.Positive(t, snapshots)

	e.define(t, out)
	onTrino := map[string]string{}
	rows := e.query(t, `SELECT item_key, item FROM "current"`).Rows
	for _, row := range rows {
		onTrino[row[0]] = row[1]
	}
	assert.Len(t, rows, len(table.Items))
	assert.Equal(t, table.Items, onTrino)
	assert.Equal(t, []string{fmt.Sprint(3000 + snapshots)}, e.column(t, "SELECT count(*) FROM changes"))
	assert.Equal(t, []string{"lower upper"}, e.column(t,
		`SELECT DISTINCT json_extract_scalar(item, '$.id') || ' ' || json_extract_scalar(item, '$.ID') FROM "current"`))

	fresh := e.newDatabase()
	CLI(t, "load", "--local", out, "--postgres", fresh).Must()
	for _, url := range []string{url, fresh} {
		rows := column(t, e.connect(url), `SELECT format('{"pk":%s,"sk":%s}', key->'pk', key->'sk') || item::text FROM current`)
		assert.Len(t, rows, len(table.Items))
		for _, row := range rows {
			key, item, _ := strings.Cut(row, "}")
			require.Equal(t, decoded(t, table.Items[key+"}"]), decoded(t, item))
		}
	}

	duck := Program(t, tool(t, "tools/bin/duckdb"), "-noheader", "-list", "-c",
		"SELECT count(DISTINCT id) FROM read_json('"+out+"/lake/data/*/*.json.gz', columns = {id: 'VARCHAR'})").Must()
	assert.Equal(t, fmt.Sprintln(3000+snapshots), duck)
}

func (e engines) typedColumns(t *testing.T) {
	// Each value, and what each column makes of it. A dash is null, and that and a ~ are misfits.
	cases := [][6]string{
		{`null`, "NULL", "NULL", "NULL", "NULL", "NULL"},
		{`12`, "12", "12", "12.00", "-", "-"},
		{`"12"`, "12", "12", "12.00", "-", "-"},
		{`-0.50`, "-0.50", "~-1", "-0.50", "-", "-"},
		{`0.005`, "0.005", "~0", "~0.01", "-", "-"},
		{`"1.5E2"`, "1.5E2", "150", "150.00", "-", "-"},
		{`"1200e-4"`, "1200e-4", "~0", "0.12", "-", "-"},
		{`0.000`, "0.000", "0", "0.00", "-", "-"},
		{`999.99`, "999.99", "~1000", "999.99", "-", "-"},
		{`1000`, "1000", "1000", "-", "-", "-"},
		{`9223372036854775807`, "9223372036854775807", "9223372036854775807", "-", "-", "-"},
		{`9223372036854775808`, "9223372036854775808", "-", "-", "-", "-"},
		{`"12\n"`, "12\n", "-", "-", "-", "-"},
		{`"NaN"`, "NaN", "-", "-", "-", "-"},
		{`true`, "true", "-", "-", "true", "-"},
		{`"yes"`, "yes", "-", "-", "-", "-"},
		{`"2027-01-02T03:04:05.678+01:00"`, "2027-01-02T03:04:05.678+01:00", "-", "-", "-", "2027-01-02 02:04:05.678"},
		{`"2027-01-02 03:04:05.678"`, "2027-01-02 03:04:05.678", "-", "-", "-", "2027-01-02 03:04:05.678"},
		{`1798859045678`, "1798859045678", "1798859045678", "-", "-", "2027-01-02 03:04:05.678"},
		{`273.66999999999996`, "273.66999999999996", "~274", "~273.67", "-", "-"},
		{`"2027-02-30T00:00:00Z"`, "2027-02-30T00:00:00Z", "-", "-", "-", "-"},
		{`"now"`, "now", "-", "-", "-", "-"},
		{`{}`, "-", "-", "-", "-", "-"},
		{`[1]`, "-", "-", "-", "-", "-"},
	}
	names := []string{"select", "i", "d", "b", "t"}
	var items strings.Builder
	var want []string
	for n, c := range cases {
		fmt.Fprintf(&items, `{"pk":%d,"it's \"v\".\\":%s}`+"\n", 100+n, c[0])
		var misfits []string
		for i, name := range names {
			held, rounded := strings.CutPrefix(c[1+i], "~")
			if held == "-" || rounded {
				misfits = append(misfits, name)
			}
			if held == "-" {
				held = "NULL"
			}
			c[1+i] = held
		}
		want = append(want, strings.Join(c[1:], "|")+"|"+strings.Join(misfits, ","))
	}
	yaml := "source: {dynamodb: {partitionKey: pk}}\nathena: {}\ncolumns:\n"
	for i, kind := range []string{"string", "integer", `"decimal(5,2)"`, "boolean", "timestamp"} {
		yaml += fmt.Sprintf(`  - {name: %s, path: 'item.it''s "v"\.\', type: %s}`+"\n", names[i], kind)
	}
	file, out, url := Temp(t, "pipeline.yaml", yaml), t.TempDir(), e.newDatabase()
	CLI(t, "run", "-c", file, "-o", out, "--postgres", url, Temp(t, "items", items.String())).Must()
	settings, err := config.Load(file)
	require.NoError(t, err)
	printed := CLI(t, "sql", "-c", file).Must()
	for _, view := range e.define(t, out) {
		if !strings.HasSuffix(view.Name, "_versions") { // which has the inferred columns too
			assert.Contains(t, printed, view.SQL)
		}
	}

	query := func(timestamp string) string {
		var parts []string
		for _, value := range []string{`"select"`, "i", "d", "b", timestamp} {
			parts = append(parts, "coalesce(CAST("+value+" AS varchar), 'NULL')")
		}
		return "SELECT " + strings.Join(parts, " || '|' || ") + ` || '|' || coalesce(misfits, '') FROM "current" ORDER BY seq`
	}
	conn := e.connect(url)
	assert.Equal(t, want, e.column(t, query("CAST(t AS timestamp(3))")))
	assert.Equal(t, want, column(t, conn, query("t AT TIME ZONE 'UTC'")))

	dataSet, _ := sql.DataSet(config.OnAthena, e.schema, line.Changes, settings.Columns)
	assert.Len(t, e.query(t, dataSet).Rows, len(cases))
	dataSet, _ = sql.DataSet(config.OnPostgres, "public", line.Changes, settings.Columns)
	assert.Len(t, column(t, conn, "SELECT item_key FROM ("+dataSet+") AS d"), len(cases))
}

func (e engines) keyless(t *testing.T) {
	for source, rows := range map[string]int{"kinesis": 3, "direct": 6} {
		out, url := t.TempDir(), e.newDatabase()
		config := Temp(t, "pipeline.yaml", "source: {"+source+": {}}\nathena: {}")
		said := CLI(t, "run", "-c", config, "-o", out, "--postgres", url, Temp(t, "logs", `{"n":1}{"n":1}{"n":2}`)).Must()
		assert.Contains(t, said, "PostgreSQL table events: 3 rows\n  Columns  n decimal(38,9), ")
		CLI(t, "load", "--local", out).Must()
		assert.Equal(t, []string{"1", "1", "2"}, column(t, e.connect(url), "SELECT item->>'n' FROM current ORDER BY 1"), source)

		object := Files(out, "lake", "data")[0]
		require.NoError(t, os.Link(object, strings.Replace(object, ".json.gz", "-again.json.gz", 1)))
		CLI(t, "replay", "--local", out).Must()
		e.define(t, out)
		assert.Len(t, e.query(t, "SELECT * FROM changes").Rows, rows)
		lines := e.column(t, "SELECT DISTINCT line FROM changes")
		assert.Subset(t, lines, Delivered(t, out))
		assert.Subset(t, Delivered(t, out), lines)
		if source == "direct" {
			assert.Equal(t, []string{filepath.Base(filepath.Dir(object))}, e.column(t, "SELECT DISTINCT day FROM changes"))
		}
	}
}
