package table_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/internal/table"
)

// An empty map gives no column, so its row is null in one that a later line has brought.
func TestAnEmptyMapInARefusedLineHashesAsNull(t *testing.T) {
	hasher := table.NewRowHasher([]table.Column{{Name: "list", Type: table.JSON, Inferred: true}})
	hasher.ByMeaning, hasher.QuotesJSON = true, true
	sum := func(text []byte) uint64 { return hasher.Sum([]table.Cell{table.TextCell(text)}) }
	assert.Equal(t, sum(nil), sum([]byte(`{}`)))
	assert.NotEqual(t, sum(nil), sum([]byte(`[]`)))
}
