package sql_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// Databases store this form. Loading reads it back, and any other rebuilds every user's tables.
func TestTheDefinitionOfATypedTableStays(t *testing.T) {
	c, err := config.Parse("pipeline.yaml", []byte(`
source: {dynamodb: {name: shop, partitionKey: pk}}
entities:
  carts: {key: {pk: "CART#*"}}
  drafts: {key: {pk: "ORDER#DRAFT*"}}
  orders: {key: {pk: "ORDER#{order_id}"}}
unnest:
  order_lines: {from: orders, path: lines}
`))
	require.NoError(t, err)
	typed := sql.NewPostgres("", c.Chain(), spec.View{Entities: c.Entities, Unnest: c.Unnest}).Typed
	const common = `"Shape":0,
		"Group":{"name":"orders","from":"shop","key":[{"attribute":"pk","pattern":["ORDER#",""]}]},
		"Pinned":[{"name":"order_id","type":"string","path":["key","pk"],"capture":{"pattern":["ORDER#",""],"index":0}}],
		"Before":[[{"attribute":"pk","pattern":["ORDER#DRAFT",""]}]]`
	assert.JSONEq(t, `{"Name":"orders","Kind":"live","List":null,"KeyAttributes":["pk"],`+common+`}`, typed[2].JSON())
	assert.JSONEq(t, `{"Name":"order_lines","Kind":"unnested","List":["lines"],`+common+`}`, typed[3].JSON())
}
