package postgres

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/tailrace-dev/tailrace/internal/line"
)

// Earlier releases dropped rows in two ways. They gave up on an object at its first bad line, and they
// kept one message for each id. They also kept no plain line's place in the lake, which gives its _id and
// its _time. This file brings all that in from the lake.

// readUpgradeState reads what the table still has from those releases.
func (s *session) readUpgradeState(ctx context.Context) error {
	query := `SELECT needs_reload, has_id_rows FROM ` + s.schema.State
	return s.conn.QueryRow(ctx, query).Scan(&s.needsReload, &s.hasIDRows)
}

// rewindSweep makes the sweep read every object again that may have lost rows.
func (s *session) rewindSweep(ctx context.Context, until time.Time) error {
	if !s.needsReload {
		return nil
	}
	// A call of the earlier release that is still at work would record such objects as done, and would store lines
	// behind a build.
	if err := s.waitForLoaders(ctx, until); err != nil {
		return err
	}
	anyObject := s.schema.Shape != line.Changes
	_, err := s.conn.Exec(ctx, `WITH reloaded AS (
			DELETE FROM `+s.schema.Objects+`
			WHERE ($1 OR error IS NOT NULL OR NOT finished) AND (SELECT needs_reload FROM `+s.schema.State+`)
			RETURNING key
		)
		UPDATE `+s.schema.State+` SET needs_reload = false,
			swept = CASE WHEN $1 THEN '' ELSE least(swept, (SELECT left(min(key), -1) FROM reloaded)) END
		WHERE needs_reload`, anyObject)
	if err != nil {
		return err
	}
	s.needsReload = false
	return nil
}

// removeIDRows deletes the incoming messages where they are stored under the digest of their id alone.
// A row whose object has expired stays under that digest, so this check never ends for such a table.
func (tx *transaction) removeIDRows(ctx context.Context, rows []*row) error {
	former := make([][]byte, len(rows))
	incoming := make(map[string]bool, len(rows))
	for i, r := range rows {
		digest := sha256.Sum256(r.id)
		former[i] = digest[:]
		incoming[string(r.origin)] = true
	}
	var stored rowBatch
	_, err := stored.addStored(ctx, tx, `SELECT identity, position, `+tx.headerOfLine()+` FROM `+tx.schema.Table+`
		WHERE identity = ANY ($1)`, former)
	if err != nil {
		return err
	}
	repeated := slices.DeleteFunc(stored.pointers(), func(r *row) bool { return !incoming[string(r.origin)] })
	return tx.remove(ctx, identitiesOf(repeated))
}
