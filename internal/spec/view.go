package spec

import "slices"

// View is what a SQL engine shows of a lake, beyond the tables and the columns that it infers.
type View struct {
	// Columns names typed columns, where the inferred ones will not do. Default: none.
	Columns []Column
	// Entities gives kinds of item their own tables. Default: none.
	Entities Entities
	// Unnest gives lists their own tables, with one row for each element. Default: none.
	Unnest Unnests
}

// Empty reports whether it has nothing.
func (v View) Empty() bool { return len(v.Columns)+len(v.Entities)+len(v.Unnest) == 0 }

// CheckView returns every mistake in a view of this chain's lines. Its columns are those of [Chain.AllColumns].
func (c Chain) CheckView(v View) Problems {
	return slices.Concat(c.CheckColumns(v.Columns), c.CheckEntities(v.Entities, v.Columns), c.checkUnnests(v))
}
