package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// dependent is something of the user's that is attached to a typed table, such as a view, an index or a policy.
type dependent struct {
	// Description is such as "view mine". Column is the one that it uses, or empty.
	Description, Column string
	// Part says that it is dropped with the table, as an index is.
	Part bool
}

type dependents []dependent

func (tx *transaction) dependentsOf(ctx context.Context, t *typedTable) (dependents, error) {
	rows, _ := tx.Query(ctx, `SELECT regexp_replace(pg_describe_object(classid, objid, 0), '^rule _RETURN on ', ''),
			coalesce(attname::text, ''), bool_or(deptype = 'a') OVER (PARTITION BY classid, objid)
		FROM pg_depend LEFT JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
		WHERE deptype IN ('n', 'a')
			AND (refclassid, refobjid) IN (
				('pg_class'::regclass, $1::oid), ('pg_type'::regclass, (SELECT reltype FROM pg_class WHERE oid = $1))
			)
			AND NOT EXISTS (
				SELECT FROM pg_class WHERE classid = tableoid AND oid = objid AND starts_with(relname, $2)
			)
		UNION SELECT 'a comment', '', true FROM pg_description WHERE (objoid, classoid) = ($1, 'pg_class'::regclass)
		UNION SELECT 'row security', '', true FROM pg_class WHERE oid = $1 AND relrowsecurity
		ORDER BY 1`, t.oid, sql.IndexMark)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[dependent])
}

// on returns those that use a column.
func (all dependents) on(column table.Column) dependents {
	return slices.DeleteFunc(slices.Clone(all), func(d dependent) bool { return d.Column != column.Name })
}

func (all dependents) String() string {
	var descriptions []string
	for _, d := range all {
		descriptions = append(descriptions, d.Description)
	}
	return strings.Join(slices.Compact(descriptions), " and ")
}

// checkDrop refuses to drop a table that something outside it depends on.
func (tx *transaction) checkDrop(ctx context.Context, t *typedTable) error {
	attached, err := tx.dependentsOf(ctx, t)
	outside := slices.DeleteFunc(attached, func(d dependent) bool { return d.Part })
	if err != nil || len(outside) == 0 {
		return err
	}
	return fmt.Errorf("this config removes the table %s, which is used by %s; drop that first",
		sql.Name(t.Name), outside)
}

// mostRefilledGB bounds a table that is refilled, which must end within one call while its readers wait.
const mostRefilledGB = 2

// checkReplacement refuses a build that could not take a table's place with all that is attached to that.
func (tx *transaction) checkReplacement(ctx context.Context, old, build *typedTable, attached dependents) error {
	if len(attached) == 0 {
		return nil
	}
	for _, column := range columnsNotIn(old.columns(), build.columns()) {
		if users := attached.on(column); len(users) > 0 {
			return fmt.Errorf("this config removes or retypes the column %s of the table %s, which is used by %s; "+
				"drop that for the deployment", sql.Name(column.Name), sql.Name(old.Name), users)
		}
	}
	var size int64
	err := tx.QueryRow(ctx, "SELECT pg_table_size($1::oid::regclass)", old.oid).Scan(&size)
	if err != nil || size <= mostRefilledGB<<30 {
		return err
	}
	return fmt.Errorf("this config rebuilds the table %s, which is over %d GB and so cannot keep %s; "+
		"drop that until the table is rebuilt", sql.Name(old.Name), mostRefilledGB, attached)
}

// columnsNotIn returns the columns whose name the others lack, or have with another type.
func columnsNotIn(columns, others []table.Column) []table.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c table.Column) bool {
		return slices.ContainsFunc(others, func(other table.Column) bool {
			return other.Name == c.Name && sql.PostgresType(other) == sql.PostgresType(c)
		})
	})
}
