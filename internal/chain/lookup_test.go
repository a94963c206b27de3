package chain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/test/harness"
)

func TestALookupAddsTheRowOfItsKey(t *testing.T) {
	file := harness.Temp(t, "users.csv", "id,plan\n12345678901234567890,pro\né,free\n")
	out := run(t, direct+"steps: [lookup: {file: '"+file+"', key: .id, into: a.user}]",
		put(`{"id":12345678901234567890} {"id":"\u00e9","a":{"user":1}} {"id":"other","a":{"user":1}} {"id":null} {} {"id":[]}`))
	assert.Equal(t, []string{`{"user":{"plan":"pro"}}`, `{"user":{"plan":"free"}}`, `{"user":1}`, "", ""}, out.field("a"))
	require.Len(t, out.refused, 1)
	assert.Equal(t, "steps[0].lookup: the key must be text or a number", out.refused[0].Reason())

	out = run(t, "steps: [lookup: {file: '"+file+"', key: '\"é\"', into: item.user}]", change("delete", "", `{}`))
	assert.Equal(t, []string{""}, out.field("item"), "a delete gains no item")
}
