package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// versionsQuery drops each change that leaves an item as it was, lets each of the others last until the next, and then
// drops the deletes.
const versionsQuery = `SELECT %[1]s,
  %[4]s, %[5]s, %[5]s IS NULL AS %[6]s
FROM (
  SELECT *, %[7]s AS %[4]s, lead(%[7]s) %[3]s AS %[5]s
  FROM (
    SELECT %[1]s,
      %[8]s = lag(%[8]s) %[3]s AS %[9]s
    FROM %[2]s
  )
  WHERE NOT coalesce(%[9]s, false)
)
WHERE %[10]s <> '%[11]s'`

// Versions returns the view of each state that the items of a history have had. typed are the history's pinned and
// inferred columns.
func Versions(layout table.Layout, history table.Table, typed []table.Column) View {
	columns := slices.Concat(history.Fixed(), typed)
	// A table of an earlier release may have a column of such a name, and it keeps that in the view too.
	isTaken := func(name string) bool { return slices.Contains(table.ColumnNames(columns), name) }
	free := func(name string) string { return table.UniqueName(name, isTaken) }
	view := View{Name: layout.VersionsName(history.Group)}
	// The key's columns divide the rows no further, but an engine can then filter on them before it sorts.
	item := []string{table.Source, table.ItemKey}
	var names []string
	for _, column := range columns {
		view.Columns = append(view.Columns, ViewColumn{Name: column.Name, Type: column.Type.Trino()})
		names = append(names, Name(column.Name))
		if len(column.Path) > 0 && column.Path[0] == line.Key {
			item = append(item, Name(column.Name))
		}
	}
	from, to, isCurrent := free(table.ValidFrom), free(table.ValidTo), free(table.IsCurrent)
	view.Columns = append(view.Columns,
		ViewColumn{Name: from, Type: table.Timestamp.Trino()}, ViewColumn{Name: to, Type: table.Timestamp.Trino()},
		ViewColumn{Name: isCurrent, Type: table.Boolean.Trino()})
	window := fmt.Sprintf("OVER (PARTITION BY %s ORDER BY %s, %s, %s)",
		strings.Join(item, ", "), table.Micros, table.Seq, table.ID)
	view.SQL = fmt.Sprintf(versionsQuery, strings.Join(names, ", "), Name(history.Name), window, from, to, isCurrent,
		table.Time, table.Digest, free("_is_repeat"), table.Op, line.Delete)
	return view
}
