package sql

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// TypedTable defines one of PostgreSQL's live, event or unnested tables. The database stores its JSON, and a table is
// built again when that changes, so it holds only what decides the table's rows, named columns and indexes.
type TypedTable struct {
	table.Table
	// Before are the keys of the entities that take some of its group's lines away.
	Before []table.Key `json:",omitempty"`
	// KeyAttributes are those that the config shows to be in its key.
	KeyAttributes []string `json:",omitempty"`
}

func typedTables(layout table.Layout, keysOf func(source string) []string) (typed []TypedTable) {
	for _, t := range layout.Tables() {
		if t.Kind == table.History {
			continue
		}
		defined := TypedTable{Table: t, Before: slices.DeleteFunc(layout.Before(t.Group), t.Group.Key.Excludes)}
		defined.Group.Pinned = nil // a parent's columns are no part of its child
		if t.Kind == table.Live {
			defined.KeyAttributes = keyAttributes(t, keysOf(t.Group.From))
		}
		typed = append(typed, defined)
	}
	return typed
}

func keyAttributes(t table.Table, named []string) []string {
	names := slices.Clone(named)
	for _, part := range t.Group.Key {
		names = append(names, part.Attribute)
	}
	for _, column := range t.Pinned {
		if len(column.Path) == 2 && column.Path[0] == line.Key {
			names = append(names, column.Path[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// JSON returns the stored form.
func (t TypedTable) JSON() string {
	text, _ := json.Marshal(t)
	return string(text)
}

// Takes reports whether the lines with that source table and key are this table's.
func (t *TypedTable) Takes(source, key []byte) bool {
	matches := func(k table.Key) bool { return k.Matches(key) }
	return (t.Group.From == "" || t.Group.From == string(source)) && matches(t.Group.Key) &&
		!slices.ContainsFunc(t.Before, matches)
}

// LineColumn names the indexed column by which a line's rows are found.
func (t TypedTable) LineColumn() string {
	if t.Shape == line.Changes {
		return table.ItemKey
	}
	return table.ID
}

// Collations sort text by code point, as Athena does. A table takes the first that its server has. All but the last
// also know the case of every letter.
var Collations = []string{"C.utf8", "pg_c_utf8", "C"}

// Create returns the statements that make the table, with its fixed and pinned columns, under a quoted name.
func (t TypedTable) Create(name, collation string) string {
	var list []string
	// A table with no primary key needs a replica identity, or a publication of all tables would stop its deletes.
	settings := "ALTER TABLE " + name + " REPLICA IDENTITY FULL;\n"
	for _, column := range t.Columns() {
		list = append(list, columnDefinition(column, collation))
		settings += statisticsTarget(name, column)
	}
	return "CREATE TABLE " + name + " (\n" + indent(strings.Join(list, ",\n")) + "\n);\n" + settings
}

// AddColumn returns the statements that add a column to the table with a quoted name.
func AddColumn(name string, column table.Column, collation string) string {
	return "ALTER TABLE " + name + " ADD COLUMN " + columnDefinition(column, collation) + ";\n" +
		statisticsTarget(name, column)
}

func columnDefinition(column table.Column, collation string) string {
	definition := Name(column.Name) + " " + PostgresType(column)
	if PostgresType(column) == Text {
		definition += " COLLATE " + Name(collation)
	}
	return definition
}

// statisticsTarget spares ANALYZE the sorting of whole JSON values and of sequence numbers, which would take most of
// its time and help no plan.
func statisticsTarget(name string, column table.Column) string {
	if PostgresType(column) != JSONB && column.Name != table.Seq {
		return ""
	}
	return "ALTER TABLE " + name + " ALTER " + Name(column.Name) + " SET STATISTICS 0;\n"
}

// IndexMark begins the name of an index that is ours to drop.
const IndexMark = table.OwnPrefix + "key_"

// Index returns the statement that indexes a column of the table with a quoted name, or "" if it needs no index.
//
// Text gets no B-tree, which would refuse a long key. A hash index slows down where many rows share a value, as they
// do a sort key, so an attribute has a radix tree.
func (t TypedTable) Index(name, index string, column table.Column) string {
	var method string
	switch kind := PostgresType(column); {
	case column.Name == t.LineColumn():
		method = "hash"
	case !t.holdsKey(column) || kind == JSONB:
		return ""
	case kind == Text:
		method = "spgist"
	default:
		method = "btree"
	}
	return fmt.Sprintf("%s ON %s USING %s (%s);\n",
		strings.TrimSpace("CREATE INDEX "+index), name, method, Name(column.Name))
}

// holdsKey reports whether a column has a key attribute, or a part of one.
func (t TypedTable) holdsKey(column table.Column) bool {
	return slices.ContainsFunc(t.KeyAttributes, column.Reads)
}

// The types of PostgreSQL's that are not spelled as the config's.
const (
	Text   = "text"
	JSONB  = "jsonb"
	Bigint = "bigint"
	Float8 = "double precision"
)

// PostgresType returns a column's type. The key is text, as in Athena, because tables are joined by it.
func PostgresType(column table.Column) string {
	if precision, scale, isDecimal := column.Type.Decimal(); isDecimal {
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	}
	switch stored := column.Type.Stored(); {
	case column.Type == table.JSON && column.Name != table.ItemKey:
		return JSONB
	case stored == table.String:
		return Text
	case stored == table.Integer:
		return Bigint
	case stored == table.Double:
		return Float8
	default:
		return string(stored)
	}
}
