package postgres

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// status is where a typed table is in its life. It is stored, so its values never change.
type status string

const (
	// building is a table that is being filled under a name of its own, which no reader uses.
	building status = "building"
	// published is a table that readers have.
	published status = "published"
	// retired is one that has left the config. Readers have it until the builds are published.
	retired status = "retired"
)

// typedTable is a row of the catalog.
type typedTable struct {
	sql.TypedTable
	oid uint32
	// relation is its quoted and qualified name in the database now, and relname the same bare.
	relation, relname string
	status            status
	stale             bool
	inferred          []table.Column
}

// typed returns the pinned and the inferred columns.
func (t *typedTable) typed() []table.Column { return slices.Concat(t.Pinned, t.inferred) }

// columns returns them all.
func (t *typedTable) columns() []table.Column { return slices.Concat(t.Columns(), t.inferred) }

// is reports whether the table has all that a definition asks for.
func (t *typedTable) is(wanted sql.TypedTable) bool {
	return t.Name == wanted.Name && !t.stale && t.JSON() == wanted.JSON()
}

// catalog is the typed tables that the database has. They are kept by the definitions there and not by the config, so
// that an instance of an earlier deployment, or an erasure, leaves none behind.
type catalog struct {
	read      bool
	revision  int64
	tables    []*typedTable
	collation string
}

func (c catalog) isAt(revision int64) bool { return c.read && c.revision == revision }

// with returns the tables that have a status.
func (c catalog) with(s status) []*typedTable {
	return slices.DeleteFunc(slices.Clone(c.tables), func(t *typedTable) bool { return t.status != s })
}

// visible returns the table that readers have for a name in the config, or nil.
func (c catalog) visible(name string) *typedTable {
	for _, t := range c.tables {
		if t.Name == name && t.status != building {
			return t
		}
	}
	return nil
}

// isSettled reports whether no table waits to be published or dropped.
func (c catalog) isSettled() bool { return len(c.with(published)) == len(c.tables) }

// stillExists is SQL that is true for a row of the catalog whose table the user has not dropped. It looks for a fixed
// column, because after a restore the number of a dropped table can be that of one of the user's.
const stillExists = `EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname = '` + table.Misfits + `')`

// readCatalog passes over a table that the user has dropped. It reads the revision first, so that a change in between
// has it read again.
func (s *session) readCatalog(ctx context.Context) error {
	c := catalog{read: true}
	err := s.conn.QueryRow(ctx, `SELECT revision, (
			SELECT collname FROM pg_collation
			WHERE collname = ANY ($1::name[]) AND collnamespace = 'pg_catalog'::regnamespace
				AND collencoding IN (-1, pg_char_to_encoding(current_setting('server_encoding')))
			ORDER BY array_position($1::name[], collname) LIMIT 1
		) FROM `+s.schema.State, sql.Collations).Scan(&c.revision, &c.collation)
	if err != nil {
		return err
	}
	rows, _ := s.conn.Query(ctx, `SELECT definition, oid, format('%s.%I', relnamespace::regnamespace, relname), relname,
			status, stale, inferred
		FROM `+s.schema.Catalog+` JOIN pg_class ON oid = relation WHERE `+stillExists+` ORDER BY oid`)
	c.tables, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*typedTable, error) {
		var t typedTable
		return &t, row.Scan(&t.TypedTable, &t.oid, &t.relation, &t.relname, &t.status, &t.stale, &t.inferred)
	})
	if err == nil {
		s.catalog = c
	}
	return err
}

// save stores a table's row.
func (tx *transaction) save(ctx context.Context, t *typedTable) error {
	return tx.editCatalog(ctx, `INSERT INTO `+tx.schema.Catalog+` (relation, status, stale, definition, inferred)
		VALUES ($1::oid, $2, $3, $4, $5)
		ON CONFLICT (relation) DO UPDATE SET status = excluded.status, inferred = excluded.inferred`,
		t.oid, t.status, t.stale, t.JSON(), t.inferred)
}

// drop drops a table and its row.
func (tx *transaction) drop(ctx context.Context, t *typedTable) error {
	if err := tx.run(ctx, "DROP TABLE "+t.relation); err != nil {
		return err
	}
	return tx.unlist(ctx, t)
}

// unlist deletes a table's row.
func (tx *transaction) unlist(ctx context.Context, t *typedTable) error {
	return tx.editCatalog(ctx, `DELETE FROM `+tx.schema.Catalog+` WHERE relation = $1::oid`, t.oid)
}

// editCatalog runs a statement, and has every session read the catalog again before its next transaction.
func (tx *transaction) editCatalog(ctx context.Context, statement string, args ...any) error {
	_, err := tx.Exec(ctx,
		`WITH edited AS (`+statement+`) UPDATE `+tx.schema.State+` SET revision = revision + 1`, args...)
	return err
}

// addColumns adds inferred columns to a table that is locked, or that no reader has.
func (tx *transaction) addColumns(ctx context.Context, t *typedTable, added []table.Column) error {
	var statements string
	for _, column := range added {
		statements += sql.AddColumn(t.relation, column, tx.catalog.collation)
	}
	if err := tx.run(ctx, statements+indexes(t.TypedTable, t.relation, added)); err != nil {
		return err
	}
	t.inferred = append(t.inferred, added...)
	return tx.save(ctx, t)
}

// indexes returns the statements that index those of some columns that need it.
func indexes(t sql.TypedTable, relation string, columns []table.Column) (statements string) {
	for _, column := range columns {
		statements += t.Index(relation, freshName(sql.IndexMark), column)
	}
	return statements
}

// freshName returns a name that nothing has, and that needs no quotes.
func freshName(prefix string) string { return prefix + strings.ToLower(rand.Text()[:12]) }

// columnList returns some columns' quoted names, joined by commas.
func columnList(columns []table.Column) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = sql.Name(column.Name)
	}
	return strings.Join(quoted, ", ")
}
