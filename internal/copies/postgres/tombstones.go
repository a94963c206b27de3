package postgres

import (
	"context"
	"time"

	"github.com/tailrace-dev/tailrace/internal/copies"
)

// clearPageRows is how many rows one transaction looks at.
const clearPageRows = 25_000

// clearTombstones empties those that the first release stored, which kept the deleted item's whole line. It goes a
// range at a time, because a large table takes more than one call.
func (s *session) clearTombstones(ctx context.Context, until time.Time) error {
	for {
		var after []byte
		err := s.conn.QueryRow(ctx, `SELECT clearing FROM `+s.schema.State).Scan(&after)
		switch {
		case err != nil || after == nil:
			return err
		case time.Now().After(until):
			return copies.ErrUnfinished
		}
		err = s.transact(ctx, func(tx *transaction) error { return tx.clearRange(ctx, after) })
		if err != nil {
			return err
		}
	}
}

func (tx *transaction) clearRange(ctx context.Context, after []byte) error {
	var last []byte // null once no row is left
	err := tx.QueryRow(ctx, `SELECT (SELECT identity FROM (
			SELECT identity FROM `+tx.schema.Table+` WHERE identity > $1 ORDER BY identity LIMIT $2
		) AS next ORDER BY identity DESC LIMIT 1)`, after, clearPageRows).Scan(&last)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE `+tx.schema.Table+` SET line = $3, nul_count = 0
		WHERE identity > $1 AND identity <= $2 AND deleted AND line <> $3`, after, last, tombstoneLine)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE `+tx.schema.State+` SET clearing = $2 WHERE clearing = $1`, after, last)
	return err
}
