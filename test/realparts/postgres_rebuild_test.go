//go:build realparts

package realparts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/tailrace-dev/tailrace/test/harness"
)

// withOrderColumns is [shopWithLines] with some named columns for the orders.
func withOrderColumns(columns string) string {
	return strings.Replace(shopWithLines, `{order_id}"}`, `{order_id}"}, columns: [`+columns+`]`, 1)
}

const namedTotal = `{name: total, path: item.total, type: "decimal(12,2)"}`

// openShop deploys [shopWithLines], and loads a customer and some orders.
func openShop(f *loadFunction) *seededShop {
	require.Empty(f.t, f.configure(shopWithLines))
	seeded := newSeededShop()
	f.deliver(seeded.putCustomer(1) + strings.Join(seeded.churn(30, 60), ""))
	return seeded
}

func onlyTouchedTablesAreRebuilt(t *testing.T, f *loadFunction) {
	seeded := openShop(f)
	f.deliver(shopChange(1000, "CUSTOMER#1", "CART", `"n":1`) + shopChange(1001, "CUSTOMER#1", "NOTE", `"n":2`))
	rebuiltBy := func(config string) []string {
		seen := f.column("SELECT loaded_at::text FROM tailrace_state")[0]
		require.Empty(t, f.configure(config))
		var rebuilt []string
		for _, table := range strings.Fields(f.relations()) {
			rebuilt = append(rebuilt,
				f.column(fmt.Sprintf("SELECT DISTINCT '%s' FROM %[1]s WHERE _loaded_at > '%s'", table, seen))...)
		}
		return rebuilt
	}
	assert.Empty(t, rebuiltBy(shopWithLines))
	config := withOrderColumns(namedTotal)
	assert.Equal(t, []string{"orders"}, rebuiltBy(config))
	config = strings.Replace(config, "entities:", "entities:\n  carts: {key: {sk: CART}}", 1)
	assert.Equal(t, []string{"carts", "shop"}, rebuiltBy(config))
	config = strings.Replace(config, "lines}", "lines, columns: [{name: n, path: value.quantity, type: integer}]}", 1)
	assert.Equal(t, []string{"order_lines"}, rebuiltBy(config))
	f.expectOrders(seeded)
	assert.Equal(t, []string{"NOTE"}, f.column("SELECT sk FROM shop"))

	// The lake's record of columns is lost, and the only value left would give another type.
	f.deliver(shopChange(1002, "CUSTOMER#1", "NOTE", `"n":"two"`))
	f.change(func() { clear(f.state) })
	require.Empty(t, f.configure(config+"columns: [{name: other, path: item.other, type: string}]"))
	assert.Equal(t, []string{"n"}, f.column("SELECT _misfits FROM shop"))
}

// stopBuilds has every call fail once the builds have some lines, until the result is called.
func stopBuilds(f *loadFunction) (resume func()) {
	f.exec(`CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''stopped''; END';
		CREATE TRIGGER stop BEFORE UPDATE OF built_to ON tailrace_state
		FOR EACH ROW WHEN (OLD.built_to <> '' AND NEW.built_to <> '') EXECUTE FUNCTION stop()`)
	return func() { f.exec("DROP FUNCTION stop CASCADE") }
}

func rebuildOverSeveralCalls(t *testing.T, f *loadFunction) {
	require.Empty(t, f.configure(strings.Split(shopWithLines, "unnest:")[0]))
	seeded := newSeededShop()
	var lines strings.Builder
	for id := range 400 { // two batches
		lines.WriteString(seeded.putOrder(id%7, id, `,"note":"`+strings.Repeat("x", 43_000)+`"`))
	}
	f.deliver(lines.String())
	earlier := f.newInstance()
	resume := stopBuilds(f)
	require.Contains(t, f.configure(withOrderColumns(namedTotal)), "stopped")
	assert.Equal(t, []string{"orders", "order_lines"}, f.describe().Building)

	f.deliver(strings.Join(seeded.churn(500, 300), ""))
	assert.ElementsMatch(t, seeded.orderIDs(), f.column(orderIDs), "readers have the old table, which is kept up")
	assert.Equal(t, []string{"9"}, f.column("SELECT DISTINCT scale(total)::text FROM orders"))
	assert.Equal(t, []string{"true"}, f.column("SELECT (to_regclass('order_lines') IS NULL)::text"))
	seen := f.column("SELECT max(_loaded_at)::text FROM orders")[0]

	resume()
	require.NoError(t, f.sweep())
	f.expectOrders(seeded)
	assert.Equal(t, []string{"2 t"},
		f.column("SELECT DISTINCT concat_ws(' ', scale(total), _loaded_at > '"+seen+"') FROM orders"))
	assert.Equal(t, "customers order_lines orders shop", f.relations())

	// A deployment that is rolled back halfway leaves nothing behind.
	stopBuilds(f)
	f.deliver(lines.String() + strings.ReplaceAll(lines.String(), "ORDER#", "ORDER#0"))
	f.handler = earlier
	require.ErrorContains(t, f.sweep(), "stopped")
	require.Empty(t, f.configure(withOrderColumns(namedTotal)))
	assert.Equal(t, "customers order_lines orders shop", f.relations())
}

func grantsSurvive(t *testing.T, f *loadFunction) {
	require.Empty(t, f.configure(shop))
	f.deliver(keyed("shop", "U1", "ORDER#1", 1))
	f.exec(`CREATE ROLE "An ""analyst"""; CREATE ROLE narrow; CREATE ROLE newcomer;
		GRANT SELECT ON orders TO "An ""analyst""" WITH GRANT OPTION; GRANT SELECT (_id) ON orders TO PUBLIC;
		GRANT SELECT (customer, total) ON orders TO narrow;
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO newcomer`)
	for _, decimal := range []string{"(9,2)", "(8,2)"} {
		changed := strings.NewReplacer("name: customer", "name: buyer", "(5,2)", decimal).Replace(shop)
		require.Empty(t, f.configure(changed))
		assert.Equal(t, []string{"t t f f t"}, f.column(`SELECT concat_ws(' ',
			has_table_privilege('An "analyst"', 'orders', 'SELECT WITH GRANT OPTION'),
			has_column_privilege('narrow', 'orders', 'total', 'SELECT'),
			has_column_privilege('narrow', 'orders', 'buyer', 'SELECT'),
			has_table_privilege('newcomer', 'orders', 'SELECT'),
			has_column_privilege('newcomer', 'orders', '_id', 'SELECT'))`))
		f.exec("CREATE OR REPLACE VIEW mine AS SELECT buyer FROM orders") // so the second time the table stays
	}
}

func attachmentsSurvive(t *testing.T, f *loadFunction) {
	seeded := openShop(f)
	f.deliver(seeded.putOrder(1, 1, `,"gone":1`) + seeded.putOrder(1, 1, ""))
	f.exec(`CREATE VIEW mine AS SELECT * FROM orders; CREATE INDEX by_status ON orders (status);
		CREATE MATERIALIZED VIEW sums AS SELECT sum(total) FROM orders`)
	const indexes = `SELECT regexp_replace(indexdef, '.* USING ', '') FROM pg_indexes
		WHERE tablename = 'orders' ORDER BY 1`
	before := f.column(indexes)

	assert.Contains(t, f.configure(withOrderColumns(namedTotal)),
		`the column "total" of the table "orders", which is used by materialized view sums and view mine`)
	require.Empty(t, f.configure(withOrderColumns("{name: first, path: item.lines.0.sku, type: string}")))
	f.deliver(strings.Join(seeded.churn(30, 30), "") + seeded.putOrder(1, 1, `,"gone":2`))
	f.expectOrders(seeded)
	assert.ElementsMatch(t, seeded.orderIDs(), f.column("SELECT order_id FROM mine"))
	assert.Equal(t, []string{"2"}, f.column("SELECT sum(gone)::int::text FROM mine"))
	assert.Empty(t, f.column("SELECT _key FROM orders WHERE first IS DISTINCT FROM lines->0->>'sku'"))
	assert.Equal(t, before, f.column(indexes))

	f.exec(`CREATE FUNCTION pg_table_size(regclass) RETURNS bigint LANGUAGE sql AS 'SELECT 3000000000';
		ALTER DATABASE ` + f.secret.Database + ` SET search_path = public, pg_catalog`)
	assert.Contains(t, f.configure(withOrderColumns("{name: other, path: item.other, type: string}")),
		"over 2 GB and so cannot keep index by_status and materialized view sums and view mine")
}

func tablesComeAndGo(t *testing.T, f *loadFunction) {
	f.deliver(keyed("shop", "U1", "ORDER#1", 1))
	require.Empty(t, f.configure(shop))
	assert.Equal(t, []string{"1"}, f.column("SELECT _id FROM orders"))

	f.exec("DROP TABLE refunds")
	f.exec("CREATE VIEW mine AS SELECT total FROM orders; COMMENT ON VIEW mine IS 'tailrace orders'")
	f.deliver(keyed("shop", "U1", "ORDER#2#REFUND", 2))
	require.NoError(t, f.sweep())
	assert.Equal(t, "audit_log mine odd orders refunds shop", f.relations())
	assert.Equal(t, []string{"2"}, f.column("SELECT _id FROM refunds"))

	assert.Contains(t, f.configure(""), `the table "orders", which is used by view mine`)
	f.exec("DROP VIEW mine; CREATE VIEW mine AS SELECT 1; COMMENT ON VIEW mine IS 'tailrace orders'")
	require.Empty(t, f.configure(""))
	assert.Equal(t, "items mine", f.relations())

	f.exec("CREATE TABLE orders AS SELECT 'kept' AS own")
	assert.Contains(t, f.configure(shop), `the table "orders": something else has that name`)
	f.deliver(keyed("shop", "U1", "ORDER#3", 3))
	require.NoError(t, f.sweep())
	assert.Equal(t, "items mine orders", f.relations(), "nothing is dropped before the deployment is rolled back")
	assert.Len(t, f.contents("items"), 3)
	assert.Equal(t, []string{"kept"}, f.column("SELECT own FROM orders"))
}

func sourceTablesComeAndGo(t *testing.T, f *loadFunction) {
	f.deliver(keyed("a", "1", "1", 1) + keyed("b", "1", "1", 2))
	for _, c := range [][2]string{{"[{name: a}]", "a"}, {"{name: b}", "b"}, {"[{name: a}, {name: b}]", "a b"}} {
		require.Empty(t, f.configure("source: {dynamodb: "+c[0]+"}"))
		assert.Equal(t, strings.Fields(c[1]), f.column("SELECT table_name FROM current ORDER BY 1"))
		assert.Equal(t, c[1], f.relations())
		for _, table := range strings.Fields(c[1]) {
			assert.Equal(t, []string{table}, f.column("SELECT _table FROM "+table))
		}
	}
}

// storeAsReleased stores changes as the second release did. The lake does not have them.
func storeAsReleased(f *loadFunction, lines ...string) {
	_, err := f.db.Exec(f.t.Context(), `INSERT INTO tailrace_lines
		SELECT sha256(convert_to(concat(line->'table', line->'key'), 'UTF8')),
			concat(line->>'time', line->>'seq', line->>'id'), false, 0, line::jsonb
		FROM unnest($1::text[]::json[]) AS line`, lines)
	require.NoError(f.t, err)
}

const releasedState = "INSERT INTO tailrace_state VALUES ('s3://lake/data/', 'key');"

func entityViewsBecomeTables(t *testing.T, f *loadFunction) {
	f.exec(Read(t, "testdata/postgres-v2-entities.sql") + releasedState + `CREATE ROLE reader; CREATE ROLE auditor;
		GRANT SELECT ON shop TO reader; GRANT SELECT (id, total) ON orders TO auditor;
		CREATE VIEW mine AS SELECT key->>'sk' AS sk, total FROM orders`)
	storeAsReleased(f, shopChange(1, "A", "ORDER#1", `"total":1.5,"id":"private"`),
		shopChange(2, "A", "PROFILE", `"n":7`))
	require.Empty(t, f.configure(`
source: {dynamodb: [{name: shop}]}
entities:
  orders:
    key: {sk: "ORDER#*"}
    columns: [{name: total, path: item.total, type: "decimal(5,2)"}]
`))
	assert.Equal(t, "mine orders shop tailrace_old_orders", f.relations())
	assert.Equal(t, []string{"1.50 private 7"}, f.column("SELECT concat_ws(' ', total, id, n::int) FROM orders, shop"))
	assert.Equal(t, []string{"t t t f"}, f.column(`SELECT concat_ws(' ',
		has_table_privilege('reader', 'shop', 'SELECT'),
		has_column_privilege('auditor', 'orders', 'total', 'SELECT'),
		has_column_privilege('auditor', 'orders', '_id', 'SELECT'),
		has_column_privilege('auditor', 'orders', 'id', 'SELECT'))`))

	f.deliver(shopChange(3, "A", "ORDER#1", `"total":2.5`))
	for _, relation := range []string{"orders", "mine"} {
		assert.Equal(t, []string{"ORDER#1 2.50"}, f.column("SELECT sk || ' ' || total FROM "+relation))
	}
}

func upgradeFindsTheNameTaken(t *testing.T, f *loadFunction) {
	f.exec(Read(t, "testdata/postgres-v2-changes.sql") + releasedState)
	f.exec("CREATE VIEW items AS SELECT item FROM current")
	storeAsReleased(f, changeIn("t", 1, `{"n":1}`))
	f.mustDeploy()
	f.deliver(changeIn("t", 2, `{"n":2}`))
	require.NoError(t, f.sweep())
	assert.Equal(t, []string{"1", "2"}, f.column("SELECT item->>'n' FROM items ORDER BY 1"))
	assert.Equal(t, []string{"items"}, f.describe().Taken)

	f.exec("ALTER VIEW items RENAME TO mine")
	f.restart()
	require.NoError(t, f.sweep())
	assert.Equal(t, []string{"1", "2"}, f.column("SELECT n::int::text FROM items ORDER BY 1"))
}

// Their rows did not say where in the lake they came from, which gives _id and, for want of another, _time.
func plainLinesAreMigrated(t *testing.T, f *loadFunction) {
	kept := f.put(30, `{"n":1}`)
	f.exec(Read(t, "testdata/postgres-v2-changes.sql") + fmt.Sprintf(`DROP VIEW current;
		INSERT INTO tailrace_state VALUES ('s3://lake/data/', 'place in the lake', '%s');
		INSERT INTO tailrace_lines SELECT sha256(convert_to(object || ' 1 ' || line, 'UTF8')), '', false, 0, line::jsonb
		FROM (VALUES ('%[1]s', '{"n":1}'), ('expired', '{"n":2}'), ('dated', '{"n":3,"time":"2020-01-02T00:00:00Z"}'))
			AS lines (object, line)`, kept))
	require.Empty(t, f.configure("source: {direct: {}}"))
	const days = "SELECT concat(n::int, _time::date) FROM events ORDER BY n"
	assert.Equal(t, []string{"1", "2", "32020-01-02"}, f.column(days))
	require.NoError(t, f.sweep())
	assert.Equal(t, []string{"1" + strings.Split(kept, "/")[1], "2", "32020-01-02"}, f.column(days))
}

func earlierReleaseInBetween(t *testing.T, f *loadFunction) {
	f.deliver(changeIn("t", 1, `{"n":1}`))
	f.exec(Read(t, "testdata/postgres-v2-changes.sql"))
	storeAsReleased(f, changeIn("t", 2, `{"n":2}`))
	f.mustDeploy()
	assert.Equal(t, []string{"1", "2"}, f.column("SELECT n::int::text FROM items ORDER BY 1"))
}
