package suggest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/table/suggest"
)

// suggested returns the YAML for the lines, once the config has accepted it at its end and needs nothing more.
func suggested(t *testing.T, given string, lines ...string) string {
	t.Helper()
	var sample suggest.Sample
	for _, line := range lines {
		sample.Add([]byte(line))
	}
	suggestFor := func(yaml string) spec.View {
		c, err := config.Parse("f", []byte(yaml))
		require.NoError(t, err, yaml)
		return sample.Suggest(c.Chain(), c.View())
	}
	suggestion := suggestFor(given)
	if suggestion.Empty() {
		return ""
	}
	var out strings.Builder
	require.NoError(t, suggest.Write(&out, suggestion))
	assert.True(t, suggestFor(given+"\n"+out.String()).Empty(), out.String())
	return out.String()
}

func change(table, pk, sk, item string) string {
	return fmt.Sprintf(`{"op":"insert","table":%q,"key":{"pk":%q,"sk":%q},"item":%s,`+
		`"time":"2027-01-02T03:04:05.000000Z","seq":"1","id":"1"}`, table, pk, sk, item)
}

const direct = "source: {direct: {}}"

func TestOnlyAColumnThatWouldLackValuesIsNamed(t *testing.T) {
	for sample, want := range map[string]string{
		`total 20 21 "22.5"`: "", `ratio 1 0.30000000000000004`: "", `createdAt 1798859106`: "", `to {"zip":1}`: "",
		`due "2027-01-02" "2027-01-02T03:04:05Z"`: "",

		`zip 1234 1235 "A1"`:                   "{name: zip, path: zip, type: string}",
		`due "2027-01-02" "2027-01-03" "soon"`: "{name: due, path: due, type: string}",
		`to {"zip":1} {"zip":2} {"zip":[]}`:    "{name: to_zip, path: to.zip, type: json}",
		`id 1 2 "x"`:                           "{name: data_id, path: id, type: string}",
		`2fa true true "x"`:                    "{name: data_2fa, path: 2fa, type: string}",
		`Größe.cm 1 2 "x"`:                     `{name: größe_cm, path: Größe\.cm, type: string}`,
	} {
		fields := strings.Fields(sample)
		var lines []string
		for _, value := range fields[1:] {
			lines = append(lines, fmt.Sprintf(`{%q:%s}`, fields[0], value))
		}
		got := strings.TrimSpace(strings.TrimPrefix(suggested(t, direct, lines...), "columns:\n  -"))
		assert.Equal(t, want, got, sample)
	}
}

func TestLabelledKeysGiveEntitiesWithTheNarrowestFirst(t *testing.T) {
	assert.Equal(t, `entities:
  items_2:
    key: {pk: 'USER#{user_id}', sk: 'ORDER#*#ITEM#{item_id}'}
  orders:
    key: {pk: 'USER#{user_id}', sk: 'ORDER#{order_id}'}
    columns:
      - {name: id, path: item.id, type: string}
  profiles:
    key: {pk: 'USER#{user_id}', sk: PROFILE}
unnest:
  orders_lines:
    from: orders
    path: lines
    columns:
      - {name: "n", path: value.n, type: string}
`, suggested(t, "",
		change("t", "USER#ALICE", "PROFILE", `{"name":"a","tags":["x"]}`),
		change("t", "USER#bob", "ORDER#2027-01-02T03:04", `{"id":1,"lines":[{"n":1},{"n":2},{"n":"x"}]}`),
		change("t", "USER#bob", "ORDER#2", `{"id":"x"}`),
		change("t", "USER#bob", "ORDER#1#ITEM#2", `{"order_id":1}`),
		change("t", "settings", "1", `{"note":"a"}`)))
}

func TestKeysThatOnlyLookLabelledGiveNoEntities(t *testing.T) {
	alike := []string{change("t", "a", "USD", `{"n":1}`), change("t", "a", "EUR", `{"n":1}`)}
	assert.NotContains(t, suggested(t, "", alike...), "entities")

	var many []string
	for n := range 100 {
		many = append(many, change("t", "a", fmt.Sprintf("X%c%c", 'A'+n/26, 'A'+n%26), fmt.Sprintf(`{"n%d":1}`, n%2)))
	}
	assert.NotContains(t, suggested(t, "", many...), "entities")
}

func TestTheColumnsOfAListsTablesCanBePastedAsOne(t *testing.T) {
	assert.Equal(t, `columns:
  - {name: state, path: item.state, type: string, table: orders}
  - {name: state_2, path: item.state, type: json, table: flags}
`, suggested(t, "source: {dynamodb: [{name: orders}, {name: flags}]}",
		change("orders", "a", "b", `{"state":1}`), change("orders", "a", "b", `{"state":"new"}`),
		change("flags", "a", "b", `{"state":true}`), change("flags", "a", "b", `{"state":[]}`)))
}
