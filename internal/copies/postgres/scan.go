package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
	"github.com/tailrace-dev/tailrace/internal/verify/chunk"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
)

// One query reads so many lines, or so many blocks of a typed table, so that none holds back the database's vacuum.
const scanPageRows, scanPageBlocks = 50_000, 2048

// scanCursor is how far a scan has come.
type scanCursor struct {
	// After is the identity of the last line that has been read, until LinesDone.
	After     []byte
	LinesDone bool
	// A typed table has no order but that of the blocks in its File.
	Table       int
	File, Block int64
}

// scan turns the lines into entries, and then the typed tables that follow from them.
type scan struct {
	*session
	scope  comparison.Scope
	tables []scannedTable
	out    *chunk.Writer
}

type scannedTable struct {
	*typedTable
	follower *comparison.Follower
}

// Scan goes through the lines that the view current shows, and the typed tables.
func (d *database) Scan(
	ctx context.Context, request comparison.Request, out *chunk.Writer,
) (response comparison.Response, _ error) {
	at := scanCursor{After: []byte{}}
	if cursor := request.Rows.After; cursor != "" {
		if err := json.Unmarshal([]byte(cursor), &at); err != nil {
			return response, err
		}
	}
	opened, err := d.open(ctx)
	if err != nil {
		return response, err
	}
	defer opened.Close(ctx)
	// A sweep leaves the database alone while the lake is unchanged, so it may not have built a table that was dropped.
	err = opened.build(ctx, boot.After(ctx, migrationShare))
	s := newScan(opened, request.Scope, out)
	for err == nil && !s.isDone(at) && !out.Enough() {
		at, err = s.page(ctx, at)
	}
	if err != nil && !errors.Is(err, copies.ErrUnfinished) {
		return response, err
	}
	if !s.isDone(at) {
		cursor, _ := json.Marshal(at)
		response.Next = string(cursor)
	}
	return response, nil
}

func newScan(opened *session, scope comparison.Scope, out *chunk.Writer) scan {
	s := scan{session: opened, scope: scope, out: out}
	for _, wanted := range s.schema.Typed {
		t := s.catalog.visible(wanted.Name)
		if t == nil || !scope.Covers(t.Group) {
			continue
		}
		follower := comparison.NewFollower(comparison.Postgres, t.Table, t.typed())
		follower.Hasher.ByMeaning = true
		s.tables = append(s.tables, scannedTable{t, follower})
	}
	return s
}

func (s scan) isDone(at scanCursor) bool { return at.LinesDone && at.Table >= len(s.tables) }

func (s scan) page(ctx context.Context, at scanCursor) (scanCursor, error) {
	if at.LinesDone {
		return s.typedPage(ctx, at)
	}
	return s.linesPage(ctx, at.After)
}

func (s scan) linesPage(ctx context.Context, after []byte) (scanCursor, error) {
	rows, _ := s.conn.Query(ctx, `SELECT identity, line::text FROM `+s.schema.Table+`
		WHERE identity > $1 AND NOT deleted ORDER BY identity LIMIT $2`, after, scanPageRows)
	var identity, stored, compact []byte
	var batch rowBatch
	entry := comparison.Entry{Copy: comparison.Postgres}
	read, err := pgx.ForEachRow(rows, []any{&identity, &stored}, func() error {
		compact = rawjson.AppendCompact(compact[:0], stored)
		var r row
		r.line, r.refused = unwrap(compact)
		header := line.ReadHeader(r.line)
		if s.scope.Find(header.Table()) == nil {
			return nil
		}
		// jsonb has put the key in another order, so only the row has its identity.
		copy(entry.Identity[:], identity)
		entry.Table = header.Table()
		entry.Key = header.Key()
		entry.ReadValues(header)
		s.out.Add(&entry)

		batch.reset()
		batch.readHeader(&r, header)
		s.addWanted(&r)
		return nil
	})
	return scanCursor{After: identity, LinesDone: read.RowsAffected() < scanPageRows}, err
}

// addWanted adds the entries of the rows that a line should have in the typed tables.
func (s scan) addWanted(r *row) {
	for _, t := range s.tables {
		if !t.Takes(r.source, r.key) {
			continue
		}
		t.follower.Hasher.QuotesJSON = r.refused
		if wanted := t.follower.Wanted(r.source, r.key, r.origin, r.line); wanted != nil {
			s.out.Add(wanted)
		}
		t.follower.Hasher.QuotesJSON = false
	}
}

// typedPage relies on a row staying in its block, as it does unless its item changes or the table gets a new file.
func (s scan) typedPage(ctx context.Context, at scanCursor) (scanCursor, error) {
	t := s.tables[at.Table]
	if err := s.addHeld(ctx, t, at.Block); err != nil {
		return at, fmt.Errorf("%s: %w", t.Name, err)
	}
	var file, blocks int64
	err := s.conn.QueryRow(ctx, `SELECT pg_relation_filenode($1::oid)::bigint,
		pg_relation_size($1::oid) / current_setting('block_size')::bigint`, t.oid).Scan(&file, &blocks)
	switch {
	case err != nil:
		return at, err
	case at.Block > 0 && file != at.File:
		return at, fmt.Errorf("%s was rewritten while it was being read; run the command again", t.Name)
	case at.Block+scanPageBlocks >= blocks:
		return scanCursor{LinesDone: true, Table: at.Table + 1}, nil
	}
	return scanCursor{LinesDone: true, Table: at.Table, File: file, Block: at.Block + scanPageBlocks}, nil
}

// addHeld adds the entries of a typed table's rows in the page that begins with a block.
func (s scan) addHeld(ctx context.Context, t scannedTable, block int64) error {
	columns := t.follower.Rule.Columns()
	selected := make([]string, len(columns))
	decoders := make([]fieldDecoder, len(columns))
	for i, column := range columns {
		var readAs string
		readAs, decoders[i] = newFieldDecoder(column)
		selected[i] = sql.Name(column.Name) + "::" + readAs
	}
	query := fmt.Sprintf(`SELECT %s FROM %s WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'`,
		strings.Join(selected, ", "), t.relation, block, block+scanPageBlocks)
	rows, _ := s.conn.Query(ctx, query, pgx.QueryResultFormats{pgx.BinaryFormatCode})
	defer rows.Close()
	cells := make([]table.Cell, len(columns))
	for rows.Next() {
		for i, field := range rows.RawValues() {
			cells[i] = table.Cell{Valid: field != nil}
			if field != nil {
				cells[i].Value = decoders[i](field)
			}
		}
		s.out.Add(t.follower.Held(cells))
	}
	return rows.Err()
}
