package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// plan is how the config's typed tables differ from those that readers have.
type plan struct {
	// builds are the tables that are new or changed.
	builds []sql.TypedTable
	// retired have left the config.
	retired []*typedTable
	// taken are the tables that cannot be made, because something of the user's has their name.
	taken []sql.TypedTable
}

func (s *session) makePlan(ctx context.Context) (p plan, err error) {
	names := make([]string, len(s.schema.Typed))
	for i, wanted := range s.schema.Typed {
		names[i] = wanted.Name
	}
	var used []string
	err = s.conn.QueryRow(ctx, `SELECT ARRAY(
			SELECT relname::text FROM pg_class
			WHERE relnamespace = to_regnamespace($1) AND relname = ANY ($2::name[]) AND NOT `+isOurView+`
			UNION SELECT typname::text FROM pg_type
			WHERE typnamespace = to_regnamespace($1) AND typname = ANY ($2::name[]) AND typrelid = 0 AND typelem = 0
		)`, s.schema.Schema, names).Scan(&used)
	for _, wanted := range s.schema.Typed {
		switch has := s.catalog.visible(wanted.Name); {
		case has == nil && slices.Contains(used, wanted.Name):
			p.taken = append(p.taken, wanted)
		case has == nil || !has.is(wanted):
			p.builds = append(p.builds, wanted)
		}
	}
	for _, has := range s.catalog.tables {
		if has.status != building && !slices.Contains(names, has.Name) {
			p.retired = append(p.retired, has)
		}
	}
	return p, err
}

// isBegun reports whether the catalog has this plan already.
func (p plan) isBegun(c catalog) bool {
	return slices.Equal(c.with(retired), p.retired) && p.hasBuilds(c)
}

func (p plan) hasBuilds(c catalog) bool {
	builds := c.with(building)
	isMissing := func(wanted sql.TypedTable) bool {
		return !slices.ContainsFunc(builds, func(t *typedTable) bool { return t.is(wanted) })
	}
	return len(builds) == len(p.builds) && !slices.ContainsFunc(p.builds, isMissing)
}

// planTables begins to bring the typed tables in line with the config. It changes nothing that a reader has, and
// fails if the change would break something of the user's.
func (s *session) planTables(ctx context.Context, migration pgx.Tx) error {
	if err := s.readCatalog(ctx); err != nil {
		return err
	}
	p, err := s.makePlan(ctx)
	s.taken = p.taken
	// A deployment that is going to fail must drop no table meanwhile.
	doomed := len(p.retired) > 0 && s.checkNames() != nil
	if err != nil || doomed || p.isBegun(s.catalog) {
		return err
	}
	tx := &transaction{session: s}
	if err := tx.begin(ctx, migration); err != nil {
		return err
	}
	p, err = s.makePlan(ctx) // a build may have been published meanwhile
	if err != nil {
		return err
	}
	s.taken = p.taken
	if err := tx.retire(ctx, p.retired); err != nil {
		return err
	}
	if !p.hasBuilds(s.catalog) {
		if err := tx.restartBuilds(ctx, p.builds); err != nil {
			return err
		}
	}
	return s.readCatalog(ctx)
}

// checkNames fails if something of the user's has a name that the config has chosen for a table. Any other name may
// be one that the user had before there were typed tables, and only that table is left out.
func (s *session) checkNames() error {
	for _, t := range s.taken {
		if s.schema.NamesChosen || t.Kind == table.Unnested {
			return nameTaken("table", t.Name)
		}
	}
	return nil
}

// retire marks those tables to be dropped, and no others.
func (tx *transaction) retire(ctx context.Context, leaving []*typedTable) error {
	for _, t := range slices.Concat(tx.catalog.with(published), tx.catalog.with(retired)) {
		t.status = published
		if slices.Contains(leaving, t) {
			if err := tx.checkDrop(ctx, t); err != nil {
				return err
			}
			t.status = retired
		}
		if err := tx.save(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// restartBuilds replaces the builds with empty ones, which one pass over the lines then fills.
func (tx *transaction) restartBuilds(ctx context.Context, builds []sql.TypedTable) error {
	for _, t := range tx.catalog.with(building) {
		if err := tx.drop(ctx, t); err != nil {
			return err
		}
	}
	for _, wanted := range builds {
		if err := tx.beginBuild(ctx, wanted); err != nil {
			return err
		}
	}
	return tx.run(ctx, `UPDATE `+tx.schema.State+` SET built_to = '';
		DELETE FROM `+tx.schema.Catalog+` WHERE NOT `+stillExists)
}

func (tx *transaction) beginBuild(ctx context.Context, wanted sql.TypedTable) error {
	t := &typedTable{
		TypedTable: wanted, relation: tx.schema.Qualified(freshName(table.OwnPrefix + "build_")), status: building,
	}
	err := tx.run(ctx, t.Create(t.relation, tx.catalog.collation)+indexes(wanted, t.relation, t.Columns()))
	if err != nil {
		return err
	}
	if err := tx.QueryRow(ctx, "SELECT to_regclass($1)::oid", t.relation).Scan(&t.oid); err != nil {
		return err
	}
	old := tx.catalog.visible(t.Name)
	if old == nil {
		return tx.save(ctx, t)
	}
	attached, err := tx.dependentsOf(ctx, old)
	if err != nil {
		return err
	}
	// An inferred column that is in use stays, even if no row has a value for it any more.
	inUse := slices.DeleteFunc(slices.Clone(old.inferred), func(column table.Column) bool {
		return len(attached.on(column)) == 0 || slices.Contains(table.ColumnNames(t.Columns()), column.Name)
	})
	if err := tx.addColumns(ctx, t, inUse); err != nil {
		return err
	}
	return tx.checkReplacement(ctx, old, t, attached)
}
