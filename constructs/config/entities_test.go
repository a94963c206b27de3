package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/table"
)

func layoutOf(t *testing.T, text string) table.Layout {
	t.Helper()
	c, err := config.Parse("f", []byte(text))
	require.NoError(t, err)
	chain := c.Chain()
	return chain.Layout(c.View(), nil)
}

func TestTheTablesThatAConfigGives(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                                   {"items_history", "items"},
		"source: {direct: {}}":                               {"events"},
		"source: {kinesis: {}}":                              {"events"},
		"source: {kinesis: {payload: dynamodb}}":             {"items_history", "items"},
		"source: {dynamodb: {name: My-Shop.v2}}":             {"my_shop_v2_history", "my_shop_v2"},
		"source: {dynamodb: {name: Changes}}":                {"changes_2_history", "changes_2"},
		"source: {dynamodb: {name: tailrace}}":               {"_tailrace_history", "_tailrace"},
		"entities: {orders: {key: {sk: 'O#*'}}}":             {"orders_history", "orders", "items_history", "items"},
		"source: {dynamodb: [{name: a-b}, {name: A_B}]}":     {"a_b_2_history", "a_b_2", "a_b_history", "a_b"},
		"source: {dynamodb: [{name: a}, {name: a_history}]}": {"a_history", "a", "a_history_2_history", "a_history_2"},
	} {
		var names []string
		for _, table := range layoutOf(t, text).Tables() {
			names = append(names, table.Name)
		}
		assert.Equal(t, want, names, text)
	}
}

func TestALineBelongsToTheFirstEntityThatMatches(t *testing.T) {
	layout := layoutOf(t, `
source:
  dynamodb:
    - {name: shop, columns: [{name: shops, path: item.b, type: date}]}
    - {name: audit, columns: [{name: audits, path: item.c, type: json}]}
columns: [{name: all, path: item.a, type: epochMillis}]
entities:
  refunds: {from: shop, key: {sk: "ORDER#*#REFUND", pk: "U*"}}
  orders: {from: shop, key: {sk: "ORDER#*"}, columns: [{name: own, path: item.d, type: double}]}
  stars: {from: shop, key: {sk: '\*'}}
  sevens: {from: audit, key: {sk: 7}}
`)
	for _, c := range [][3]string{
		{"shop", `{"pk":"U1","sk":"ORDER#1#REFUND"}`, "refunds"},
		{"shop", `{"pk":"X1","sk":"ORDER#1#REFUND"}`, "orders"},
		{"shop", `{"pk":"U1","sk":"ORDER#REFUND"}`, "orders"},
		{"shop", `{"pk":"U1","sk":"ORDER\u0023"}`, "orders"},
		{"shop", `{"pk":"U1","sk":"order#1"}`, "shop"},
		{"shop", `{"pk":"U1","sk":"*"}`, "stars"},
		{"shop", `{"pk":"U1"}`, "shop"},
		{"audit", `{"pk":"U1","sk":"ORDER#1"}`, "audit"},
		{"audit", `{"pk":"U1","sk":7}`, "sevens"},
	} {
		assert.Equal(t, c[2], layout.Groups[layout.GroupOf([]byte(c[0]), []byte(c[1]))].Name, c)
	}
	assert.Equal(t, -1, layout.GroupOf([]byte("gone"), []byte(`{"pk":"U1"}`)))
	assert.Equal(t, []table.Column{
		{Name: "all", Type: table.EpochMillis, Path: []string{"item", "a"}},
		{Name: "shops", Type: table.Date, Path: []string{"item", "b"}},
		{Name: "own", Type: table.Double, Path: []string{"item", "d"}},
	}, layout.Groups[1].Pinned)
}

func TestMistakesInEntitiesAndPartitions(t *testing.T) {
	const direct, total = "source: {direct: {}}\n", "[{name: total, path: item.total, type: double}]"
	for _, c := range [][2]string{
		{"entities: [a]", "entities: must be keys and values"},
		{"entities:\n  a:", "f:2: entities.a.key: must give a pattern"},
		{"entities: {a: {keys: {}}}", "entities.a.keys: unknown key; the keys here are from, key, columns"},
		{"entities:\n  a:\n    key:\n      sk: #A", `f:4: entities.a.key.sk: "" is not a pattern`},
		{"entities: {Orders: {key: {sk: a}}}", `"Orders" is not a name in both engines`},
		{"entities: {current: {key: {sk: a}}}", "a name that tailrace uses"},
		{"entities: {items: {key: {sk: a}}}", "the tables items and items_history are there already"},
		{"entities: {a: {key: {sk: a}}, a_history: {key: {sk: b}}}", "the tables a and a_history are there already"},
		{"entities: {a: {key: {SK: a}}}", "entities.a.key.SK: is not a key attribute"},
		{"entities: {a: {key: {sk: 'O*'}}, b: {key: {sk: 'O#*', pk: x}}}", "entities.b: would stay empty, because a"},
		{"redact: {hash: [pk]}\nentities: {a: {key: {pk: 'U#*'}}}", "entities.a.key.pk: is hashed whole"},
		{"source: {dynamodb: [{name: x}, {name: y}]}\nentities: {a: {key: {sk: a}}}",
			"entities.a.from: must name the entity's table; use one of x, y"},
		{"source: {dynamodb: {name: x}}\nentities: {a: {from: y, key: {sk: a}}}", "use one of x"},
		{"entities: {a: {key: {sk: a}, columns: [{name: n, path: total, type: date}]}}", "entities.a.columns[0].path"},
		{"columns: " + total + "\nentities: {a: {key: {sk: a}, columns: " + total + "}}",
			`already has a column "total"`},
		{"columns: [{name: _id, path: item._id, type: string}]", `every table already has a column "_id"`},
		{"entities: {a: {key: {sk: 'O#{Order Id}'}}}", `entities.a.key.sk: "Order Id" is not a name in both engines`},
		{"entities: {a: {key: {sk: '{x}', pk: '{x}'}}}", `already has a column "x"; choose another name; if the key`},
		{"entities: {a: {key: {sk: 'O#{x}*'}}}", "so its end cannot be told"},
		{"columns: [{name: xmin, path: item.x, type: string}]", "a name that an engine or a view uses"},
		{"columns: [{name: n, path: item.n, type: string, table: x}]", `columns[0].table: "x" is not the name of a table`},
		{"unnest: [a]", "unnest: must be keys and values"},
		{"unnest:\n  a: {from: orders, path: x}", "f:2: unnest.a.from: must name the table that has the list; use one of items"},
		{"unnest: {a: {from: items, path: x}, b: {from: a, path: y}}", "unnest.b.from: must name the table"},
		{"unnest: {a: {from: items}}", "unnest.a.path: must name the list"},
		{"unnest: {a: {from: items, path: item.lines}}", "starts inside item already, so write lines"},
		{"unnest: {a: {from: items, path: 'lines[]'}}", "is not a path"},
		{"unnest: {items_history: {from: items, path: x}}", "are there already"},
		{"unnest: {a: {from: items, path: x, columns: " + total + "}}", "must begin with value, which is the element"},
		{direct + "entities: {a: {key: {sk: a}}}", "this source has none"},
		{"athena: {partitionBy: [_time]}", "a source with keys has none"},
		{direct + "athena: {partitionBy: [level]}", `athena.partitionBy[0]: "level" is not in columns`},
		{direct + "athena: {partitionBy: [_time, _time]}", "is given twice"},
		{direct + "columns: " + total + "\nathena: {partitionBy: [total]}", "has too many values"},
	} {
		_, err := config.Parse("f", []byte(c[0]))
		assert.ErrorContains(t, err, c[1], c[0])
	}
}
