package iceberg

import (
	"context"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// Describe always counts exactly.
func (w *Writer) Describe(ctx context.Context, _ bool) (report copies.TablesReport, err error) {
	in := &invocation{Writer: w}
	if err := in.findTables(ctx); err != nil {
		return report, err
	}
	for _, g := range in.groups {
		omissions := map[*sqlTable]table.Omissions{}
		for _, m := range g.tables() {
			described, err := in.describe(ctx, m)
			if err != nil {
				return report, err
			}
			if omissions[m], err = in.omissions(ctx, g, m); err != nil {
				return report, err
			}
			described.Misfits = omissions[m].Rows
			report.Tables = append(report.Tables, described)
		}
		report.Omissions = append(report.Omissions, in.reportOmissions(g, omissions)...)
	}
	return report, nil
}

func (in *invocation) describe(ctx context.Context, m *sqlTable) (copies.TableReport, error) {
	report := copies.TableReport{
		Name: m.Name, Kind: m.Kind, Building: m.building(), Build: m.build,
		Folder: in.locations.Folder + m.Name, Columns: m.Columns(),
	}
	if !m.entry.Exists() {
		return report, nil
	}
	t, err := in.open(ctx, m)
	if err != nil {
		return report, err
	}
	if err := t.ReadDeletes(ctx); err != nil {
		return report, err
	}
	typed, err := typedColumns(m.Table, t)
	report.Columns = slices.Concat(m.Fixed(), typed)
	report.Rows = format.CountLive(t.Files)
	report.Committed = t.Committed()
	report.Upgrading = !t.Upgraded()
	return report, err
}
