package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/copies"
)

// transaction is a change to the lines or the typed tables. A schema has one at a time, so they cannot deadlock, what
// one has read stays true until it ends, and their stamps rise in the order of their commits.
type transaction struct {
	pgx.Tx
	*session
	// stamp is the _loaded_at of its rows.
	stamp time.Time
	// builtTo is the identity up to which the builds have the lines.
	builtTo []byte

	// lockTimeout is how long it may keep readers waiting for a table that it waits for itself.
	lockTimeout time.Duration
	// locked are the tables that it has asked to have to itself.
	locked []string
}

const firstLockTimeout, lastLockTimeout = 250 * time.Millisecond, 4 * time.Second

const lockNotAvailable, deadlockDetected = "55P03", "40P01"

// readCommitted lets a statement see what was committed while it waited, whatever the database's default is.
var readCommitted = pgx.TxOptions{IsoLevel: pgx.ReadCommitted}

// transact runs a transaction. If a query holds a table that it must alter, it gives way to the readers and the other
// loaders, and tries again for as long as the call has time.
func (s *session) transact(ctx context.Context, change func(*transaction) error) error {
	var contended []string
	for timeout := firstLockTimeout; ; timeout = min(2*timeout, lastLockTimeout) {
		tx := &transaction{session: s, lockTimeout: timeout}
		err := pgx.BeginTxFunc(ctx, s.conn, readCommitted, func(begun pgx.Tx) error {
			if err := tx.begin(ctx, begun); err != nil {
				return err
			}
			wasContended := func(t *typedTable) bool { return slices.Contains(contended, t.relation) }
			if err := tx.lock(ctx, wasContended); err != nil { // first, so that no work is done in vain again
				return err
			}
			return change(tx)
		})
		if err == nil {
			return nil
		}
		s.catalog = catalog{} // it may have changes that were rolled back
		if state := sqlState(err); state != lockNotAvailable && state != deadlockDetected {
			return err
		}
		contended = tx.locked
		if time.Now().Add(2 * timeout).After(s.retryUntil) {
			return fmt.Errorf("a long query or an open transaction keeps %s from being altered: %w",
				strings.Join(contended, ", "), copies.ErrUnfinished)
		}
		time.Sleep(timeout)
	}
}

// begin waits for its turn, and learns what the transactions before it have done.
func (tx *transaction) begin(ctx context.Context, begun pgx.Tx) error {
	tx.Tx = begun
	var revision int64
	err := tx.QueryRow(ctx, `UPDATE `+tx.schema.State+`
		SET loaded_at = greatest(clock_timestamp() AT TIME ZONE 'UTC', loaded_at + interval '1 microsecond')
		RETURNING loaded_at, built_to, revision`).Scan(&tx.stamp, &tx.builtTo, &revision)
	if err != nil {
		return err
	}
	if !tx.catalog.isAt(revision) {
		if err := tx.readCatalog(ctx); err != nil {
			return err
		}
	}
	// Every search is by an index, and planning for each of thousands of keys would take longer than finding them.
	_, err = tx.Exec(ctx, "SET LOCAL enable_seqscan = off; SET LOCAL plan_cache_mode = force_generic_plan")
	return err
}

// lock takes some tables for itself, or fails within the timeout, since every new reader queues behind it.
func (tx *transaction) lock(ctx context.Context, wanted func(*typedTable) bool) error {
	var relations []string
	for _, t := range tx.catalog.tables {
		if wanted(t) && !slices.Contains(tx.locked, t.relation) {
			relations = append(relations, t.relation)
		}
	}
	if len(relations) == 0 {
		return nil
	}
	tx.locked = append(tx.locked, relations...)
	// The first lock holds up no reader, and waits long enough for autovacuum to give way.
	_, err := tx.Exec(ctx, fmt.Sprintf(`SET LOCAL lock_timeout = %[2]d; LOCK %[1]s IN SHARE UPDATE EXCLUSIVE MODE;
		SET LOCAL lock_timeout = %[3]d; LOCK %[1]s`,
		strings.Join(relations, ", "), lastLockTimeout.Milliseconds(), tx.lockTimeout.Milliseconds()))
	return err
}

// run executes statements that have no parameters.
func (tx *transaction) run(ctx context.Context, statements string) error {
	_, err := tx.Exec(ctx, statements)
	return err
}
