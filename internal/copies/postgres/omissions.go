package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// omissionsEver returns what a table's columns have left out of all the rows that it was given.
func (s *session) omissionsEver(ctx context.Context, t *typedTable) (ever table.Omissions, err error) {
	err = s.conn.QueryRow(ctx, `SELECT omissions FROM `+s.schema.Catalog+` WHERE relation = $1::oid`, t.oid).Scan(&ever)
	return ever, err
}

func (tx *transaction) recordOmissions(ctx context.Context, t *typedTable, added table.Omissions) error {
	if !added.Any() {
		return nil
	}
	ever, err := tx.omissionsEver(ctx, t)
	if err != nil {
		return err
	}
	ever.Merge(added)
	_, err = tx.Exec(ctx, `UPDATE `+tx.schema.Catalog+` SET omissions = $2 WHERE relation = $1::oid`, t.oid, ever)
	return err
}

// count counts a table's rows, and among them those that still lack what its columns have ever left out.
func (s *session) count(ctx context.Context, t *typedTable) (rows int64, now table.Omissions, err error) {
	now, err = s.omissionsEver(ctx, t)
	if err != nil {
		return 0, now, err
	}
	counts, targets := []string{"count(*)"}, []any{&rows}
	countWhere := func(condition string, target *int64) {
		counts = append(counts, "count(*) FILTER (WHERE "+condition+")")
		targets = append(targets, target)
	}
	anyNull := "false"
	var names []any
	for i := range now.Columns {
		lossy := &now.Columns[i]
		names = append(names, lossy.Name)
		misfit := fmt.Sprintf("$%d = ANY (string_to_array(%s, ',')) AND %s",
			len(names), table.Misfits, sql.Name(lossy.Name))
		countWhere(misfit+" IS NULL", &lossy.Nulls)
		anyNull += " OR " + misfit + " IS NULL"
		if lossy.Rounded > 0 {
			countWhere(misfit+" IS NOT NULL", &lossy.Rounded)
		}
	}
	countWhere(anyNull, &now.Rows)
	err = s.conn.QueryRow(ctx, "SELECT "+strings.Join(counts, ", ")+" FROM "+t.relation, names...).Scan(targets...)
	now.Columns = slices.DeleteFunc(now.Columns, func(c table.LossyColumn) bool { return c.Nulls+c.Rounded == 0 })
	return rows, now, err
}
