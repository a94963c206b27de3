package postgres

import (
	"context"
	"encoding/hex"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/verify/chunk"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
)

// scanPageRows is how many rows one query reads, so that none holds back the database's vacuum.
const scanPageRows = 50_000

// Scan goes through the rows that the views show, in the order of their identities.
func (d *database) Scan(
	ctx context.Context, request comparison.Request, out *chunk.Writer,
) (response comparison.Response, _ error) {
	after, err := hex.DecodeString(request.Rows.After)
	if err != nil {
		return response, err
	}
	s, err := d.open(ctx)
	if err != nil {
		return response, err
	}
	defer s.Close(ctx)
	for {
		after, err = s.scanPage(ctx, request.Scope, after, out)
		if err != nil || after == nil || out.Enough() {
			return comparison.Response{Next: hex.EncodeToString(after)}, err
		}
	}
}

// scanPage takes the next rows, and returns the identity of the last, or nil if none is left.
func (s *session) scanPage(
	ctx context.Context, scope comparison.Scope, after []byte, out *chunk.Writer,
) ([]byte, error) {
	rows, _ := s.conn.Query(ctx, `SELECT identity, coalesce(line->>'unreadable', line::text) FROM `+s.schema.Table+`
		WHERE identity > $1 AND NOT deleted ORDER BY identity LIMIT $2`, append([]byte{}, after...), scanPageRows)
	var identity, text, compact []byte
	entry := comparison.Entry{Copy: comparison.Postgres}
	read, err := pgx.ForEachRow(rows, []any{&identity, &text}, func() error {
		compact = rawjson.AppendCompact(compact[:0], text)
		header := line.ReadHeader(compact)
		if scope.Find(header.Table()) == nil {
			return nil
		}
		// jsonb has put the key in another order, so only the row has its identity.
		copy(entry.Identity[:], identity)
		entry.Table = header.Table()
		entry.Key = header.Key()
		entry.ReadValues(header)
		out.Add(&entry)
		return nil
	})
	if read.RowsAffected() < scanPageRows {
		return nil, err
	}
	return identity, err
}
