package iceberg

import (
	"context"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// omissions returns what a table's columns leave out: of all that a changelog was given, or of the rows that another
// table has now.
func (in *invocation) omissions(ctx context.Context, g *group, m *sqlTable) (table.Omissions, error) {
	if !m.entry.Exists() {
		return table.Omissions{}, nil
	}
	given := m
	if m == g.live {
		given = g.changelog
	}
	t, err := in.open(ctx, given)
	if err != nil {
		return table.Omissions{}, err
	}
	ever, err := decodeProperty[table.Omissions](t, omissionsProperty)
	if err != nil || m == g.changelog {
		return ever, err
	}
	if t, err = in.open(ctx, m); err != nil {
		return ever, err
	}
	return liveOmissions(ctx, t, ever)
}

// reportOmissions says each thing once: for a history, it has only the columns that are whole in the live table.
func (in *invocation) reportOmissions(g *group, found map[*sqlTable]table.Omissions) (all []copies.Omissions) {
	for _, m := range g.tables() {
		o := copies.Omissions{
			Engine: copies.InAthena, Table: m.Name, Source: g.From, Past: m.Kind == table.History,
			ColumnsKey: in.settings.Layout.ColumnsKey(m.Table), Omissions: found[m],
		}
		if o.Past {
			inLive := func(column table.LossyColumn) bool {
				sameName := func(other table.LossyColumn) bool { return other.Name == column.Name }
				return slices.ContainsFunc(found[g.live].Columns, sameName)
			}
			o.Omissions = table.Omissions{Columns: slices.DeleteFunc(o.Columns, inLive)}
		}
		if o.Any() {
			all = append(all, o)
		}
	}
	return all
}

// liveOmissions counts again, in the rows that a table has now, what its columns have ever left out. If that is
// nothing, it is not read.
func liveOmissions(ctx context.Context, live *format.Table, ever table.Omissions) (table.Omissions, error) {
	now := ever
	now.Rows, now.Columns = 0, nil
	scan := format.Scan{Columns: []string{table.Misfits}}
	var roundsTooMuch []bool
	for _, lossy := range ever.Columns {
		if slices.Contains(live.ColumnNames(), lossy.Name) {
			now.Columns = append(now.Columns, table.LossyColumn{Column: lossy.Column, Wider: lossy.Wider})
			scan.Columns = append(scan.Columns, lossy.Name)
			roundsTooMuch = append(roundsTooMuch, lossy.Rounded > 0)
		}
	}
	if len(now.Columns) == 0 {
		return now, nil
	}
	scan.Files = slices.DeleteFunc(slices.Clone(live.Files), func(f *format.File) bool {
		return !f.MayHaveValues(table.Misfits)
	})
	err := live.Scan(ctx, scan, func(row *format.Row) error {
		if !row.Cells[0].Valid {
			return nil
		}
		misfits, hasNull := strings.Split(string(row.Cells[0].Text), ","), false
		for i := range now.Columns {
			switch column := &now.Columns[i]; {
			case !slices.Contains(misfits, column.Name):
			case !row.Cells[1+i].Valid:
				column.Nulls++
				hasNull = true
			case roundsTooMuch[i]:
				column.Rounded++
			}
		}
		if hasNull {
			now.Rows++
		}
		return nil
	})
	now.Columns = slices.DeleteFunc(now.Columns, func(c table.LossyColumn) bool { return c.Nulls+c.Rounded == 0 })
	return now, err
}
