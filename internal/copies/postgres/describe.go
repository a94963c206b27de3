package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/line"
)

// Describe counts the rows, unless that would be a burden to the database and nobody is waiting for it.
func (d *database) Describe(ctx context.Context, awaited bool) (report copies.RowsReport, err error) {
	s, err := d.open(ctx)
	if err != nil {
		return report, err
	}
	defer s.Close(ctx)
	if !awaited {
		if _, err := s.conn.Exec(ctx, "SET statement_timeout = '10s'"); err != nil {
			return report, err
		}
	}
	for _, t := range s.catalog.with(building) {
		report.Building = append(report.Building, t.Name)
	}
	for _, t := range s.taken {
		report.Taken = append(report.Taken, t.Name)
	}
	report.Tables, err = s.countCurrent(ctx)
	if err == nil {
		err = s.describeTyped(ctx, &report)
	}
	const timedOut = "57014"
	if sqlState(err) == timedOut {
		const estimate = "SELECT reltuples::bigint FROM pg_class WHERE oid = to_regclass($1)"
		err = s.conn.QueryRow(ctx, estimate, s.schema.Table).Scan(&report.Estimate)
	}
	return report, err
}

// countCurrent counts the view's rows for each source table. A misfit that is not null is only rounded.
func (s *session) countCurrent(ctx context.Context) ([]copies.RowCount, error) {
	source, newest := "''", "max(changed_at)"
	switch s.schema.Shape {
	case line.Changes:
		source = "coalesce(table_name, '')"
	case line.Plain:
		newest = "NULL::timestamptz"
	}
	rows, _ := s.conn.Query(ctx, `SELECT `+source+`::text, count(*),
			count(*) FILTER (WHERE r.misfits IS NOT NULL AND EXISTS (
				SELECT FROM unnest(string_to_array(r.misfits, ',')) AS name WHERE to_jsonb(r) -> name = 'null'
			)), `+newest+`
		FROM `+s.schema.Current+` AS r GROUP BY 1 ORDER BY 1`)
	counts, err := pgx.CollectRows(rows, pgx.RowToStructByPos[copies.RowCount])
	for _, counted := range counts {
		if counted.Newest != nil {
			*counted.Newest = counted.Newest.UTC()
		}
	}
	return counts, err
}

// describeTyped adds the config's tables that readers have.
func (s *session) describeTyped(ctx context.Context, report *copies.RowsReport) error {
	for _, wanted := range s.schema.Typed {
		t := s.catalog.visible(wanted.Name)
		if t == nil {
			continue
		}
		rows, omissions, err := s.count(ctx, t)
		if err != nil {
			return err
		}
		report.Typed = append(report.Typed, copies.TableReport{
			Name: t.Name, Kind: t.Kind, Rows: rows, Columns: t.columns(), Misfits: omissions.Rows,
			Build: fmt.Sprintf("%.8x", sha256.Sum256([]byte(t.JSON()))),
		})
		if omissions.Any() {
			report.Omissions = append(report.Omissions, copies.Omissions{
				Engine: copies.InPostgres, Table: t.Name, Source: t.Group.From,
				ColumnsKey: s.schema.Layout.ColumnsKey(t.Table), Omissions: omissions,
			})
		}
	}
	return nil
}
