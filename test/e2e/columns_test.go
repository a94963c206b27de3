package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/tailrace-dev/tailrace/test/harness"
)

func TestSuggestionsFollowRedactionAndCanBePasted(t *testing.T) {
	const settings = "redact: {drop: [card]}\n"
	items := Temp(t, "items.json", `
{"pk": "USER#1", "sk": "PROFILE", "phone": 5550100, "card": [{"number": "4111"}]}
{"pk": "USER#2", "sk": "PROFILE", "phone": "none"}
{"pk": "USER#1", "sk": "ORDER#1", "total": 19.99, "lines": [{"sku": "a"}]}`)

	suggested := CLI(t, "columns", "-c", Temp(t, "before.yaml", settings), items).Must()
	assert.Contains(t, suggested, "{name: phone, path: item.phone, type: string}")
	assert.NotContains(t, suggested, "card")
	assert.NotContains(t, suggested, "total")

	after := Temp(t, "after.yaml", settings+suggested)
	assert.Contains(t, CLI(t, "sql", "athena", "-c", after).Must(), "CREATE TABLE `orders_lines`")
	again := CLI(t, "columns", "-c", after, items).Try()
	assert.Equal(t, Result{Stderr: again.Stderr}, again)
	assert.Contains(t, again.Stderr, "needs nothing more")
}

func TestCasesHoldTheTablesColumns(t *testing.T) {
	t.Parallel()
	const (
		config = `entities: {orders: {key: {sk: "ORDER#{order_id}"}}}` + "\nunnest: {order_lines: {from: orders, path: lines}}\n"
		order  = `{"pk": "a", "sk": "ORDER#1", "at": "2027-01-02", "to": {"zip": "1"}, "lines": [{"price": 1.5}]}`
	)
	dir := files{"pipeline.yaml": config, "one/input.json": order,
		"two/input.json": plainItem("b")}.write(t)
	CLI(t, "test", "--update").In(dir).Must()
	recorded := filepath.Join(dir, "one", "expected.tables.json")
	assert.JSONEq(t, `{
		"orders": {"order_id": "string", "pk": "string", "sk": "string", "at": "date", "to_zip": "string", "lines": "json"},
		"order_lines": {"order_id": "string", "pk": "string", "sk": "string", "price": "decimal(38,9)"}
	}`, Read(t, recorded))
	assert.Contains(t, CLI(t, "test", "two").In(dir).Must(), "1 passed", "the other case has the order")

	Write(t, filepath.Join(dir, "pipeline.yaml"), `
columns: [{name: at, path: item.at, type: string}, {name: zip, path: item.to.zip, type: date}]
entities:
  orders: {key: {sk: "ORDER#{order_id}"}, columns: [{name: total, path: item.totl, type: double}]}
  users: {key: {sk: "PROFIL"}}
unnest: {order_lines: {from: orders, path: line}}`)
	printed := failing(t, dir)
	for _, want := range []string{
		`orders.at: expected "date", got "string"`,
		"columns: zip gets no date from item.to.zip in any case",
		"entities.orders.columns: total gets no double from item.totl in any case",
		"entities.users: its key matches no item in any case",
		"unnest.order_lines: orders has no element at line in any case",
	} {
		assert.Contains(t, printed, want)
	}
	assert.Contains(t, failing(t, dir, "--update"), "4 tables or columns unmatched")

	require.NoError(t, os.Remove(recorded))
	assert.Contains(t, failing(t, dir), "The tables' columns are not checked until --update writes")
}
