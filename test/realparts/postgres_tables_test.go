//go:build realparts

package realparts

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/copies"
)

// configure deploys the function with a config, and returns the reason if that fails.
func (f *loadFunction) configure(text string) string {
	f.use(text)
	return f.deploy().Reason
}

// use starts an instance with a config, and does not deploy it.
func (f *loadFunction) use(text string) {
	c, err := config.Parse("pipeline.yaml", []byte(text))
	require.NoError(f.t, err)
	f.settings.Chain = c.Chain()
	f.settings.Columns = c.Chain().AllColumns(c.Columns)
	f.settings.Entities = c.Entities
	f.settings.Unnest = c.Unnest
	f.restart()
}

func (f *loadFunction) describe() (report copies.RowsReport) {
	answer, err := f.handler.Invoke(f.t.Context(), []byte(`{"describe":true}`))
	require.NoError(f.t, err)
	require.NoError(f.t, json.Unmarshal(answer, &report))
	return report
}

// relations lists the tables and views, without those that every schema has.
func (f *loadFunction) relations() string {
	return strings.Join(f.column(`SELECT relname FROM pg_class
		WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v')
			AND relname !~ '^(current|tailrace_(lines|objects|state|tables))$' ORDER BY 1`), " ")
}

// contents returns a table's rows, without their nulls and the time of their loading.
func (f *loadFunction) contents(table string) []string {
	return f.column("SELECT jsonb_strip_nulls(to_jsonb(t) - '_loaded_at')::text FROM " + table + " AS t ORDER BY 1")
}

// expectSameAfterRebuild drops some tables, and checks that a build from the stored lines gives the rows that they had.
func (f *loadFunction) expectSameAfterRebuild(tables ...string) {
	f.t.Helper()
	loaded := map[string][]string{}
	for _, table := range tables {
		loaded[table] = f.contents(table)
		require.NotEmpty(f.t, loaded[table])
		f.exec("DROP TABLE " + table)
	}
	f.mustDeploy()
	for table, rows := range loaded {
		assert.Equal(f.t, rows, f.contents(table), table)
	}
}

func (f *loadFunction) expectOrders(shop *seededShop) {
	f.t.Helper()
	assert.ElementsMatch(f.t, shop.orderIDs(), f.column(orderIDs))
	assert.ElementsMatch(f.t, shop.orderLines(), f.column(orderLines))
}

func keyed(table, pk, sk string, seq int) string {
	key, _ := json.Marshal(map[string]string{"pk": pk, "sk": sk})
	return strings.Replace(changeIn(table, seq, `{"total":19.90}`), fmt.Sprintf(`{"k":"%d"}`, seq), string(key), 1)
}

const shop = `
source: {dynamodb: [{name: shop}, {name: Audit-Log}]}
entities:
  refunds: {from: shop, key: {sk: "ORDER#*#REFUND", pk: "U*"}}
  orders:
    from: shop
    key: {sk: "ORDER#*"}
    columns: [{name: customer, path: key.pk, type: string}, {name: total, path: item.total, type: "decimal(5,2)"}]
  odd: {from: shop, key: {sk: 'it''s_%\*\x*'}}
`

func TestPostgresTables(t *testing.T) {
	server := startPostgres(t)
	for _, c := range []struct {
		name string
		run  func(*testing.T, *loadFunction)
	}{
		{"each item is in the table of its entity", itemsAreInTheirEntitys},
		{"a column holds what the rule says", columnsFollowTheRule},
		{"days, sums and text are as in Athena", answersAreAsInAthena},
		{"lookups by key use an index, which takes the longest keys", lookupsUseIndexes},
		{"odd lines have their rows, and lose them again", oddLinesHaveRows},
		{"events and their lists", eventsHaveRows},
		{"loaders at once, repeats and kills", loadersAtOnce},
		{"_loaded_at rises even if the clock is set back", stampsRise},
		{"a new attribute, under views and behind a long query", newAttributes},
		{"the planner knows the tables at once", statisticsAreFresh},
		{"status is told of each table", statusIsTold},
		{"a config rebuilds only what it touches", onlyTouchedTablesAreRebuilt},
		{"a rebuild over several calls", rebuildOverSeveralCalls},
		{"a rebuilt table keeps its grants, and gains none", grantsSurvive},
		{"a rebuilt table keeps what the user has attached", attachmentsSurvive},
		{"tables come and go with the config, and the user's own stay", tablesComeAndGo},
		{"a table that leaves the config leaves current, and can come back", sourceTablesComeAndGo},
		{"an erasure reaches old tables, builds and statistics", erasureReachesEveryTable},
		{"the second release's views become tables", entityViewsBecomeTables},
		{"the second release's user has the table's name", upgradeFindsTheNameTaken},
		{"the second release's plain lines", plainLinesAreMigrated},
		{"the second release is deployed in between", earlierReleaseInBetween},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, server.newFunction(t)) })
	}
}

func itemsAreInTheirEntitys(t *testing.T, f *loadFunction) {
	require.Empty(t, f.configure(shop))
	layout := f.settings.Chain.Layout(f.settings.View(), nil)
	dice := mathrand.New(mathrand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[dice.IntN(len(texts))] }
	want := map[string][]string{}
	var lines strings.Builder
	for n := range 2000 {
		from, pk := pick("shop", "shop", "Audit-Log"), pick("U", "u", "XU")+strconv.Itoa(n)
		sk := pick("ORDER#", "order#", "ORDER", `it's_%*\x`, `it'sx%*\x`, `it's_x*\x`, `it's_%x\x`) +
			pick("", "1", "\n", "é") + pick("", "#REFUND", "#REFUNDS")
		lines.WriteString(keyed(from, pk, sk, n))
		key, _ := json.Marshal(map[string]string{"pk": pk, "sk": sk})
		name := layout.Groups[layout.GroupOf([]byte(from), key)].Name
		want[name] = append(want[name], strconv.Itoa(n))
	}
	f.deliver(lines.String())
	require.Len(t, want, 5)
	for name, ids := range want {
		assert.Equal(t, ids, f.column("SELECT _id FROM "+name+" ORDER BY _seq"), name)
	}
	assert.Equal(t, []string{"19.90 t"},
		f.column("SELECT DISTINCT concat_ws(' ', total, customer = _key::jsonb->>'pk') FROM orders"))
}

func answersAreAsInAthena(t *testing.T, f *loadFunction) {
	f.deliver(changeIn("t", 1, `{"at":"2027-01-02T23:30:00-01:00","sum":0.1,"to":{"город":"ÜRÜMQI"}}`) +
		changeIn("t", 2, `{"at":"2027-01-03 23:59:59.5","sum":"0.2","to":{"город":"aachen"},"xmin":1,"l":[1]}`) +
		changeIn("t", 3, `{"sum":12345678901234567890123456789.000000001,"to":{"город":"Zug"}}`))
	f.exec("SET timezone = 'Pacific/Kiritimati'")
	for query, want := range map[string][]string{
		"SELECT DISTINCT date(at)::text FROM items WHERE sum < 1": {"2027-01-03"},
		"SELECT DISTINCT _time::text FROM items":                  {"2027-01-01 00:00:00"},
		"SELECT sum(sum)::text FROM items":                        {"12345678901234567890123456789.300000001"},
		"SELECT lower(to_город) FROM items ORDER BY to_город":     {"zug", "aachen", "ürümqi"},
		"SELECT _key || (l->>0) FROM items WHERE xmin_2 = 1":      {`{"k":"2"}1`},
	} {
		assert.Equal(t, want, f.column(query), query)
	}
}

func lookupsUseIndexes(t *testing.T, f *loadFunction) {
	require.Empty(t, f.configure(shopWithLines))
	var long string
	for len(long) < 10_000 {
		long += rand.Text()
	}
	seeded := newSeededShop()
	lines := []string{shopChange(0, "CUSTOMER#"+long, "ORDER#"+long, `"lines":[{"sku":"long"}]`)}
	for n := 1; n < 3000; n++ {
		lines = append(lines, seeded.putCustomer(n), seeded.putOrder(n, n, ""))
	}
	f.deliver(strings.Join(lines, ""))
	for _, lookup := range []string{
		`orders WHERE _key = '{"pk":"CUSTOMER#7","sk":"ORDER#7"}'`,
		`orders WHERE pk = 'CUSTOMER#7'`,
		`orders WHERE sk = 'ORDER#7'`,
		`orders WHERE order_id = '7'`,
		`customers WHERE pk = 'CUSTOMER#8' AND sk = 'PROFILE'`,
		`orders JOIN order_lines USING (_key) WHERE orders.customer_id = '` + long + `'`,
	} {
		assert.Equal(t, []string{"1"}, f.column("SELECT count(*)::text FROM "+lookup), "%.60s", lookup)
		plan := strings.Join(f.column("EXPLAIN SELECT * FROM "+lookup), "\n")
		assert.NotContains(t, plan, "Seq Scan", "%.60s", lookup)
	}
}

func oddLinesHaveRows(t *testing.T, f *loadFunction) {
	require.Empty(t, f.configure("unnest: {parts: {from: items, path: parts}}"))
	keys := []string{
		`{"k":"a\u0000"}`, "{\"k\":\"a\uFFFD\"}", `{"long_name":1.50e3,"z":"\u0008\/\u00e9"}`, `{"k":"refused"}`,
	}
	changes := func(op string, first int) (lines string) {
		for i, key := range keys {
			item := `{"text":"x\u0000","parts":[1,2]}`
			if strings.Contains(key, "refused") {
				item = `{"text":"kept","parts":[1,2],"huge":[1e999999]}`
			}
			lines += strings.Replace(change(op, "", first+i, item), `{"k":""}`, key, 1)
		}
		return lines
	}
	const counts = "SELECT (SELECT count(*) FROM items) || ' ' || (SELECT count(*) FROM parts)"
	f.deliver(changes("insert", 10))
	assert.Equal(t, []string{"x\uFFFD", "x\uFFFD", "x\uFFFD", "kept"}, f.column("SELECT text FROM items ORDER BY _seq"))
	assert.Equal(t, []string{"[1e999999]"}, f.column("SELECT huge #>> '{}' FROM items WHERE text = 'kept'"))
	f.expectSameAfterRebuild("items", "parts")

	f.deliver(changes("update", 20))
	assert.Equal(t, []string{"4 8"}, f.column(counts))
	keys = keys[1:]
	f.deliver(changes("delete", 30))
	assert.Equal(t, []string{"1 2"}, f.column(counts))
}

func eventsHaveRows(t *testing.T, f *loadFunction) {
	for source, lines := range map[string]string{
		"direct": strings.Repeat(`{"tags":["a","b"],"time":"2020-02-03T04:05:06Z"}`+"\n", 2) + `{"unreadable":"x"}`,
		"kinesis": strings.ReplaceAll(message(1, "a", 0, 1)+message(1, "b", 0, 1), `:1,`, `:{"tags":["a","b"]},`) +
			strings.Replace(message(1, "a", 0, 2), `:1,`, `:{},`, 1),
	} {
		f.settings.Schema = source
		f.exec("SET search_path = " + source)
		require.Empty(t, f.configure("source: {"+source+": {}}\nunnest: {tags: {from: events, path: tags}}"))
		key := f.put(0, lines)
		again, _ := json.Marshal(copies.NewQueueEvent(key))
		f.mustLoad(again)
		f.mustLoad(again)
		assert.Equal(t, []string{"3"}, f.column("SELECT count(_time)::text FROM events"), source)
		assert.Equal(t, []string{"a", "a", "b", "b"}, f.column("SELECT value FROM tags ORDER BY 1"), source)
		f.expectSameAfterRebuild("events", "tags")
	}
}

// A reader follows by _loaded_at meanwhile, and never sees an order without just its lines.
func loadersAtOnce(t *testing.T, f *loadFunction) {
	require.Empty(t, f.configure(shopWithLines))
	seeded := newSeededShop()
	f.deliver(strings.Join(seeded.churn(300, 20), ""))
	lines := slices.Repeat(seeded.churn(300, 1500), 2)
	seeded.dice.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	var queues [3][][]byte
	for object := range slices.Chunk(lines, 100) {
		queue := &queues[seeded.dice.IntN(len(queues))]
		*queue = append(*queue, f.queued(f.put(0, strings.Join(object, ""))))
	}
	var loading sync.WaitGroup
	for _, queue := range queues {
		instance := f.newInstance()
		loading.Go(func() {
			for i, event := range queue {
				ctx, kill := context.WithCancel(t.Context())
				time.AfterFunc(time.Duration(10+7*i)*time.Millisecond, kill)
				_, _ = instance.Invoke(ctx, event)
				failed, err := f.invoke(instance, loadTimeout, event)
				assert.NoError(t, err)
				assert.Empty(t, failed)
			}
		})
	}
	loaded := make(chan struct{})
	go func() {
		loading.Wait()
		close(loaded)
	}()

	followed, greatest := map[string]bool{}, time.Time{}
	for more := true; more; {
		select {
		case <-loaded:
			more = false
		case <-time.After(5 * time.Millisecond):
		}
		rows, _ := f.db.Query(t.Context(), `SELECT _id, _loaded_at,
				jsonb_array_length(lines) = (SELECT count(*) FROM order_lines AS l WHERE l._key = o._key)
			FROM orders AS o WHERE _loaded_at > $1 ORDER BY 2`, greatest)
		var id string
		var hasItsLines bool
		_, err := pgx.ForEachRow(rows, []any{&id, &greatest, &hasItsLines}, func() error {
			followed[id] = true
			assert.True(t, hasItsLines)
			return nil
		})
		require.NoError(t, err)
	}
	f.expectOrders(seeded)
	for _, id := range f.column("SELECT _id FROM orders") {
		require.True(t, followed[id], "the reader has missed a row")
	}
	assert.Equal(t, []string{"0"},
		f.column("SELECT deadlocks::text FROM pg_stat_database WHERE datname = current_database()"))
	f.expectSameAfterRebuild("orders", "order_lines")
}

func stampsRise(t *testing.T, f *loadFunction) {
	f.mustDeploy()
	f.exec("UPDATE tailrace_state SET loaded_at = '2999-01-01'")
	f.deliver(insert("a"))
	f.deliver(insert("b"))
	assert.Equal(t, []string{"2999-01-01 00:00:00.000001", "2999-01-01 00:00:00.000002"},
		f.column("SELECT _loaded_at::text FROM items ORDER BY k"))
}

func newAttributes(t *testing.T, f *loadFunction) {
	f.deliver(changeIn("t", 1, `{"a":1}`))
	f.exec("CREATE VIEW mine AS SELECT * FROM items; CREATE PUBLICATION everything FOR ALL TABLES")
	f.deliver(change("update", "1", 2, `{"a":2,"b":"new"}`) + change("update", "1", 0, `{"superseded":true}`))
	assert.Equal(t, []string{"2 new"},
		f.column("SELECT concat_ws(' ', mine.a::int, b, superseded) FROM mine JOIN items USING (_key)"))

	f.exec("BEGIN; SELECT FROM mine")
	wider := f.queued(f.put(0, changeIn("t", 3, `{"c":3}`)))
	failed, err := f.invoke(f.handler, time.Second, wider)
	require.NoError(t, err)
	assert.Len(t, failed, 1, "it gives up, and the queue brings the object again")

	waiting, waited := f.newInstance(), make(chan []string)
	go func() {
		failed, err := f.invoke(waiting, loadTimeout, wider)
		assert.NoError(t, err)
		waited <- failed
	}()
	for len(f.column("SELECT mode FROM pg_locks WHERE NOT granted")) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	f.deliver(changeIn("t", 4, `{"a":4}`)) // which needs no column, and so gets past
	f.exec("COMMIT")
	assert.Empty(t, <-waited)
	assert.Equal(t, []string{"2", "4", "3"},
		f.column("SELECT coalesce(a, c)::int::text FROM items ORDER BY _loaded_at"))
}

func statisticsAreFresh(t *testing.T, f *loadFunction) {
	f.mustDeploy()
	f.exec("ALTER TABLE items SET (autovacuum_enabled = false)")
	deliver := func(first, count int, item string) {
		var lines strings.Builder
		for n := range count {
			lines.WriteString(changeIn("t", first+n, item))
		}
		f.deliver(lines.String())
	}
	estimate := func(condition string) string {
		return f.column("EXPLAIN SELECT FROM items WHERE " + condition)[0]
	}
	deliver(0, 100, `{"status":"open"}`)
	assert.Contains(t, estimate("status = 'open'"), "rows=100 ")
	deliver(100, 900, `{"status":"paid"}`)
	assert.Contains(t, estimate("status = 'paid'"), "rows=900 ")
	deliver(1000, 50, `{"gift":"yes"}`)
	assert.Contains(t, estimate("gift = 'yes'"), "rows=50 ")
	require.Empty(t, f.configure("columns: [{name: state, path: item.status, type: string}]"))
	assert.Contains(t, estimate("state = 'paid'"), "rows=900 ")
}

func statusIsTold(t *testing.T, f *loadFunction) {
	require.Empty(t, f.configure(`columns: [{name: whole, path: item.total, type: "decimal(3,0)"}]`))
	f.deliver(changeIn("a", 1, `{"total":1.5,"n":1}`) + changeIn("a", 2, `{"n":2,"2027-01-01":1}`))
	f.deliver(changeIn("a", 3, `{"total":1000,"n":"n/a"}`) + changeIn("a", 4, `{"n":"n/a"}`))
	report := f.describe()
	counted, _ := json.Marshal(report.Tables)
	assert.JSONEq(t, `[{"table":"a","rows":4,"misfits":1,"newest":"2027-01-01T00:00:00Z"}]`, string(counted))
	require.Len(t, report.Typed, 1)
	assert.Equal(t, "items 4 2", fmt.Sprint(report.Typed[0].Name, " ", report.Typed[0].Rows, report.Typed[0].Misfits))
	omissions, _ := json.Marshal(report.Omissions)
	assert.JSONEq(t, `[{"engine":"PostgreSQL","table":"items","columnsKey":"columns","rows":2,"underDataNames":1,
		"columns":[
			{"name":"whole","type":"decimal(3,0)","path":["item","total"],"nulls":1,"wider":"decimal(38,9)"},
			{"name":"n","type":"decimal(38,9)","path":["item","n"],"inferred":true,"nulls":2,"wider":"string"}]}]`,
		string(omissions))

	f.deliver(strings.ReplaceAll(change("delete", "3", 5, "{}")+change("update", "4", 6, `{"n":4}`), `"t"`, `"a"`))
	assert.False(t, f.describe().Omissions[0].LosesValues(), "the rows are counted as they are now")
}
