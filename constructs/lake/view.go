package lake

import "github.com/tailrace-dev/tailrace/constructs/config"

// View is what a SQL engine shows of a lake, beyond the columns that every line has.
type View struct {
	// Columns adds typed columns. Default: none.
	Columns []config.Column
	// Entities gives kinds of item their own tables in Athena and PostgreSQL. Default: none.
	Entities config.Entities
	// Unnest gives lists their own tables, with one row for each element. Default: none.
	Unnest config.Unnests
}
