package config_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/constructs/config"
)

func TestTablesShareAColumnOnlyUnderOneType(t *testing.T) {
	total := func(table string, kind config.ColumnType) config.Column {
		return config.Column{Name: "total", Path: config.Path("item.total" + table), Type: kind, Table: table}
	}
	check := func(columns ...config.Column) string {
		return config.Chain{Source: config.FromProducers}.CheckColumns(columns).Error()
	}

	assert.Empty(t, check(total("a", "decimal(5,2)"), total("b", "decimal(5, 2)")))
	assert.Equal(t, `columns[1].type: the table "a" has "total" as integer, and the views hold both `+
		`in one column; use the same type, or choose another name`, check(total("a", "integer"), total("b", "string")))
	for _, tables := range [][2]string{{"a", "a"}, {"", "a"}, {"a", ""}, {"", ""}} {
		assert.Contains(t, check(total(tables[0], "string"), total(tables[1], "string")), "already have a column", tables)
	}
	assert.Contains(t, check(total("${Token[TOKEN.1]}", "string")), ".table: holds a deploy-time token")
}

func TestMoreColumnsThanAViewCanHaveAreRefused(t *testing.T) {
	var columns []config.Column
	for n := range 1501 {
		columns = append(columns, config.Column{Name: fmt.Sprint("c", n), Path: "item.a", Type: config.String})
	}
	assert.Empty(t, config.Chain{Source: config.FromProducers}.CheckColumns(columns[1:]))
	assert.ErrorContains(t, config.Chain{Source: config.FromProducers}.CheckColumns(columns), "keep at most 1500")
}
