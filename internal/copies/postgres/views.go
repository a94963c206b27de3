package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// isOurView is SQL that is true for a row of pg_class that is a view with our mark.
const isOurView = `(relkind = 'v' AND coalesce(obj_description(oid, 'pg_class'), '') ~ '^` + sql.ViewMark +
	`[0-9a-f]{16}$')`

const dependentObjects = "2BP01"

// attempt runs statements, and leaves the transaction usable if they fail.
func attempt(ctx context.Context, tx pgx.Tx, statements string) error {
	return pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
		_, err := savepoint.Exec(ctx, statements)
		return err
	})
}

// replaceCurrent makes the view current, in place if it can.
func (s *session) replaceCurrent(ctx context.Context, tx pgx.Tx) error {
	create := s.schema.View
	err := attempt(ctx, tx, create)
	const invalidTableDefinition = "42P16" // a column was removed or changed
	if sqlState(err) != invalidTableDefinition {
		return err
	}
	before, err := grantsOn(ctx, tx, s.schema.Current)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "DROP VIEW "+s.schema.Current+";"+create)
	if failure := pgError(err); failure.Code == dependentObjects {
		return fmt.Errorf("this config removes, moves or retypes a column of the view %s, but %s; "+
			"drop that for the deployment, or only add columns at the end", sql.Name(sql.CurrentName), failure.Detail)
	}
	if err != nil {
		return err
	}
	return restoreGrants(ctx, tx, s.schema.Current, before)
}

// ourViews returns the names of the views with our mark.
func (s *session) ourViews(ctx context.Context) (names []string, err error) {
	err = s.conn.QueryRow(ctx, `SELECT ARRAY(SELECT relname::text FROM pg_class
		WHERE relnamespace = to_regnamespace($1) AND `+isOurView+`)`, s.schema.Schema).Scan(&names)
	return names, err
}

// tableColumnOf gives the table's name for each column that an entity's view had. The empty ones have no equal.
var tableColumnOf = map[string]string{
	"key": table.ItemKey, "item": table.Item, "op": table.Op, "table_name": table.Source, "changed_at": table.Time,
	"seq": table.Seq, "id": table.ID, "misfits": table.Misfits, "line": "", "nul_count": "",
}

// removeEntityViews frees the names of the views that the second release had in place of typed tables. It returns the
// grants on each, as its table is to have them.
func (tx *transaction) removeEntityViews(ctx context.Context) (map[string][]grant, error) {
	names, err := tx.ourViews(ctx)
	if err != nil {
		return nil, err
	}
	carried := map[string][]grant{}
	for _, name := range names {
		if name == sql.CurrentName {
			continue
		}
		grants, err := grantsOn(ctx, tx, tx.schema.Qualified(name))
		if err != nil {
			return nil, err
		}
		carried[name] = onTableColumns(grants)
		if err := tx.removeEntityView(ctx, name); err != nil {
			return nil, err
		}
	}
	return carried, nil
}

// onTableColumns renames the columns of some grants. One on id must not come to show an attribute of that name.
func onTableColumns(grants []grant) (renamed []grant) {
	for _, g := range grants {
		column, isRenamed := tableColumnOf[g.Column]
		switch {
		case !isRenamed:
			renamed = append(renamed, g)
		case column != "":
			g.Column = column
			renamed = append(renamed, g)
		}
	}
	return renamed
}

// removeEntityView drops a view. If the user's own depend on it, it becomes the user's too, under another name.
func (tx *transaction) removeEntityView(ctx context.Context, name string) error {
	view := tx.schema.Qualified(name)
	err := attempt(ctx, tx, "DROP VIEW "+view)
	if sqlState(err) != dependentObjects {
		return err
	}
	return tx.run(ctx, "COMMENT ON VIEW "+view+" IS 'Kept for the views that depend on it. Drop it when none does.';"+
		"ALTER VIEW "+view+" RENAME TO "+sql.Name(table.OwnPrefix+"old_"+name))
}
