package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// analyzeWritten refreshes the statistics of the tables that this call has written to.
func (s *session) analyzeWritten(ctx context.Context) error {
	written := slices.Collect(maps.Keys(s.written))
	clear(s.written)
	return s.analyzeOutdated(ctx, written)
}

// analyzeOutdated analyzes those of some tables that have doubled since that was last done, or that have a column
// without statistics. Autovacuum sees to the rest, but it can be minutes late, and a new column does not wake it.
func (s *session) analyzeOutdated(ctx context.Context, oids []uint32) error {
	if len(oids) == 0 {
		return nil
	}
	var outdated []string
	err := s.conn.QueryRow(ctx, `SELECT ARRAY(SELECT c.oid::regclass::text
		FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace,
			LATERAL (SELECT pg_relation_size(c.oid::regclass) / current_setting('block_size')::int) AS size (pages)
		WHERE c.oid = ANY ($1) AND pages > 0 AND (pages >= 2 * relpages::bigint OR EXISTS (
			SELECT attname FROM pg_attribute
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attstattarget IS DISTINCT FROM 0
			EXCEPT SELECT attname FROM pg_stats WHERE schemaname = nspname AND tablename = relname
		)))`, oids).Scan(&outdated)
	if err != nil || len(outdated) == 0 {
		return err
	}
	_, err = s.conn.Exec(ctx, "ANALYZE (SKIP_LOCKED) "+strings.Join(outdated, ", "))
	return err
}

// resample replaces the statistics of every table, because they hold values from its rows.
func (tx *transaction) resample(ctx context.Context) error {
	err := tx.resampleTable(ctx, tx.schema.Table, "VALUES ('', '', true, 0, '"+tombstoneLine+"')")
	for _, t := range tx.catalog.tables {
		if err == nil {
			err = tx.resampleTable(ctx, t.relation, "DEFAULT VALUES")
		}
	}
	return err
}

// resampleTable lends an empty table a blank row, because ANALYZE keeps the old statistics if it finds no row.
func (tx *transaction) resampleTable(ctx context.Context, relation, blankRow string) error {
	empty, err := tx.isEmpty(ctx, relation)
	switch {
	case err != nil:
		return err
	case empty:
		return tx.run(ctx, fmt.Sprintf("INSERT INTO %[1]s %s; ANALYZE %[1]s; DELETE FROM %[1]s", relation, blankRow))
	}
	return tx.run(ctx, "ANALYZE "+relation)
}
