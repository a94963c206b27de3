package postgres

import (
	"bytes"
	"context"
	"crypto/sha256"
	"time"

	"github.com/tailrace-dev/tailrace/internal/copies"
)

// afterAll sorts after every identity.
var afterAll = bytes.Repeat([]byte{0xff}, sha256.Size+1)

// build fills the builds from the lines, a batch in each transaction, and then publishes them. Loading goes on
// meanwhile, and keeps what they have so far up to date.
func (s *session) build(ctx context.Context, until time.Time) error {
	if err := s.readCatalog(ctx); err != nil {
		return err
	}
	var batch rowBatch
	for !s.catalog.isSettled() {
		if time.Now().After(until) {
			return copies.ErrUnfinished
		}
		err := s.transact(ctx, func(tx *transaction) error {
			if len(tx.catalog.with(building)) == 0 || bytes.Equal(tx.builtTo, afterAll) {
				return tx.publish(ctx)
			}
			return tx.buildBatch(ctx, &batch)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readPageRows is few enough that the longest lines do not overfill a batch by much.
const readPageRows = 200

func (tx *transaction) buildBatch(ctx context.Context, batch *rowBatch) error {
	batch.reset()
	for !batch.full() && !bytes.Equal(tx.builtTo, afterAll) {
		read, err := batch.addStored(ctx, tx, `SELECT identity, position, line::text FROM `+tx.schema.Table+`
			WHERE identity > $1 AND NOT deleted ORDER BY identity LIMIT $2`, tx.builtTo, readPageRows)
		if err != nil {
			return err
		}
		tx.builtTo = afterAll
		if read == readPageRows {
			tx.builtTo = bytes.Clone(batch.rows[len(batch.rows)-1].identity)
		}
	}
	for _, t := range tx.catalog.with(building) {
		if err := tx.addRows(ctx, t, batch.pointers(), nil); err != nil {
			return err
		}
		if !bytes.Equal(tx.builtTo, afterAll) {
			continue
		}
		if err := tx.run(ctx, "ANALYZE "+t.relation); err != nil { // now, while no reader waits for it
			return err
		}
	}
	_, err := tx.Exec(ctx, `UPDATE `+tx.schema.State+` SET built_to = $1`, tx.builtTo)
	return err
}
