package postgres

import (
	"context"
	"fmt"

	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// publish gives readers every build at once, and takes away the tables and the views that those replace.
func (tx *transaction) publish(ctx context.Context) error {
	isRebuilt := map[string]bool{}
	for _, build := range tx.catalog.with(building) {
		isRebuilt[build.Name] = true
	}
	isAltered := func(t *typedTable) bool { return t.status == retired || isRebuilt[t.Name] }
	if err := tx.lock(ctx, isAltered); err != nil {
		return err
	}
	// A view cannot be locked without its table, so the wait for one is bounded instead.
	if err := tx.run(ctx, fmt.Sprint("SET LOCAL lock_timeout = ", tx.lockTimeout.Milliseconds())); err != nil {
		return err
	}
	viewGrants, err := tx.removeEntityViews(ctx)
	if err != nil {
		return err
	}
	for _, t := range tx.catalog.with(retired) {
		if err := tx.checkDrop(ctx, t); err != nil {
			return err
		}
		if err := tx.drop(ctx, t); err != nil {
			return err
		}
	}
	for _, build := range tx.catalog.with(building) {
		if err := tx.publishBuild(ctx, build, viewGrants); err != nil {
			return err
		}
	}
	return tx.readCatalog(ctx)
}

func (tx *transaction) publishBuild(ctx context.Context, build *typedTable, viewGrants map[string][]grant) error {
	if err := tx.restamp(ctx, build); err != nil {
		return err
	}
	if old := tx.catalog.visible(build.Name); old != nil {
		return tx.replace(ctx, old, build)
	}
	if grants, wasView := viewGrants[build.Name]; wasView {
		if err := restoreGrants(ctx, tx, build.relation, grants); err != nil {
			return err
		}
	}
	return tx.rename(ctx, build, build.Name)
}

// restamp gives all of a build's rows the time at which they become visible. A new column's default does that
// without writing a row.
func (tx *transaction) restamp(ctx context.Context, build *typedTable) error {
	empty, err := tx.isEmpty(ctx, build.relation)
	if err != nil || empty {
		return err
	}
	return tx.run(ctx, fmt.Sprintf(`ALTER TABLE %[1]s DROP %[2]s, ADD %[2]s timestamp DEFAULT '%[3]s';
		ALTER TABLE %[1]s ALTER %[2]s DROP DEFAULT`,
		build.relation, table.LoadedAt, tx.stamp.Format("2006-01-02 15:04:05.000000")))
}

func (s *session) isEmpty(ctx context.Context, relation string) (empty bool, err error) {
	err = s.conn.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM "+relation+")").Scan(&empty)
	return empty, err
}

func (tx *transaction) rename(ctx context.Context, build *typedTable, name string) error {
	if err := tx.run(ctx, "ALTER TABLE "+build.relation+" RENAME TO "+sql.Name(name)); err != nil {
		return err
	}
	build.status = published
	return tx.save(ctx, build)
}

// replace puts a build in a table's place. Whatever the user has attached to that table is bound to it and not to its
// name, so such a table stays and gets the build's rows.
func (tx *transaction) replace(ctx context.Context, old, build *typedTable) error {
	attached, err := tx.dependentsOf(ctx, old)
	if err != nil {
		return err
	}
	if err := tx.checkReplacement(ctx, old, build, attached); err != nil {
		return err
	}
	grants, err := grantsOn(ctx, tx, old.relation)
	if err != nil {
		return err
	}
	if len(attached) > 0 {
		if err := tx.refill(ctx, old, build); err != nil {
			return err
		}
		return restoreGrants(ctx, tx, old.relation, grants) // a retyped column is a new one
	}
	if err := restoreGrants(ctx, tx, build.relation, grants); err != nil {
		return err
	}
	if err := tx.drop(ctx, old); err != nil {
		return err
	}
	return tx.rename(ctx, build, old.relname)
}

// refill gives a table the columns, rows, indexes and catalog row of a build, and drops the build.
func (tx *transaction) refill(ctx context.Context, old, build *typedTable) error {
	var ourIndexes []string
	err := tx.QueryRow(ctx, `SELECT ARRAY(
			SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class ON oid = indexrelid
			WHERE indrelid = $1 AND starts_with(relname, $2)
		)`, old.oid, sql.IndexMark).Scan(&ourIndexes)
	if err != nil {
		return err
	}
	statements := "TRUNCATE " + old.relation + ";"
	for _, index := range ourIndexes {
		statements += "DROP INDEX " + index + ";"
	}
	for _, column := range columnsNotIn(old.columns(), build.columns()) {
		statements += "ALTER TABLE " + old.relation + " DROP " + sql.Name(column.Name) + ";"
	}
	for _, column := range columnsNotIn(build.columns(), old.columns()) {
		statements += sql.AddColumn(old.relation, column, tx.catalog.collation)
	}
	list := columnList(build.columns())
	statements += "INSERT INTO " + old.relation + " (" + list + ") SELECT " + list + " FROM " + build.relation + ";"
	statements += indexes(build.TypedTable, old.relation, build.columns())
	statements += "ANALYZE " + old.relation + "; DROP TABLE " + build.relation
	if err := tx.run(ctx, statements); err != nil {
		return err
	}
	if err := tx.unlist(ctx, old); err != nil {
		return err
	}
	return tx.editCatalog(ctx, `UPDATE `+tx.schema.Catalog+` SET relation = $1::oid, status = $3
		WHERE relation = $2::oid`, old.oid, build.oid, published)
}
