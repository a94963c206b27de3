package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/verify/chunk"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
)

// scanCursor is how far a scan has come. It stays with one version of a table, whatever is committed meanwhile.
type scanCursor struct {
	Group    int
	Metadata string
	File     int
}

// Scan goes through the live tables.
func (w *Writer) Scan(ctx context.Context, scope comparison.Scope, cursor string, out *chunk.Writer) (_ string, err error) {
	var at scanCursor
	if cursor != "" {
		if err := json.Unmarshal([]byte(cursor), &at); err != nil {
			return "", err
		}
	}
	in := &invocation{Writer: w}
	if err := in.findTables(ctx); err != nil {
		return "", err
	}
	for at.Group < len(in.groups) && !out.Enough() {
		if g := in.groups[at.Group]; g.From != "" && scope.Find([]byte(g.From)) == nil {
			at.Group++
		} else if at, err = in.scanGroup(ctx, at, out); err != nil {
			return "", fmt.Errorf("%s: %w", g.Name, err)
		}
	}
	if at.Group == len(in.groups) {
		return "", nil
	}
	return encodeProperty(at), nil
}

// scanGroup goes on through one group's live table, a file at a time.
func (in *invocation) scanGroup(ctx context.Context, at scanCursor, out *chunk.Writer) (scanCursor, error) {
	g := in.groups[at.Group]
	if g.live == nil || g.building() {
		return at, errors.New("it is still being built; tailrace status says when it is done")
	}
	live, err := in.open(ctx, g.live)
	if err == nil && at.Metadata != "" && at.Metadata != live.Metadata() {
		live, err = in.catalog.OpenAt(ctx, g.live.entry, at.Metadata)
	}
	if err != nil {
		return at, err
	}
	at.Metadata = live.Metadata()
	entries, err := in.newEntryMaker(ctx, g, live)
	if err != nil {
		return at, err
	}
	columns := slices.Concat(entryColumns, table.ColumnNames(entries.typed))
	for ; at.File < len(live.Files); at.File++ {
		if out.Enough() {
			return at, nil
		}
		scan := format.Scan{Files: live.Files[at.File : at.File+1], Columns: columns}
		err := live.Scan(ctx, scan, func(row *format.Row) error {
			out.Add(entries.entryOf(row.Cells))
			return nil
		})
		if err != nil {
			return at, err
		}
	}
	return scanCursor{Group: at.Group + 1}, nil
}

var entryColumns = []string{table.Source, table.ItemKey, table.Item, table.Extra}

// entryMaker makes a row's entry from its key and its item, and checks the typed columns against those.
type entryMaker struct {
	typed []table.Column
	rows  *table.Rows
	entry comparison.Entry
	text  []byte
}

func (in *invocation) newEntryMaker(ctx context.Context, g *group, live *format.Table) (*entryMaker, error) {
	history, err := in.open(ctx, g.changelog)
	if err != nil {
		return nil, err
	}
	typed, err := typedColumns(g.changelog.Table, history)
	has := live.ColumnNames()
	typed = slices.DeleteFunc(typed, func(column table.Column) bool {
		return !slices.Contains(has, column.Name) || column.Path[0] != line.Item && column.Path[0] != line.Key
	})
	rows := table.NewRows(g.live.Table, typed)
	rows.Final = true
	return &entryMaker{typed: typed, rows: rows, entry: comparison.Entry{Copy: comparison.Iceberg}}, err
}

func (m *entryMaker) entryOf(cells []table.Cell) *comparison.Entry {
	change := line.Change{Op: line.Snapshot, Table: cells[0].Text, Key: cells[1].Text, Item: cells[2].Text}
	// A row that was edited by hand may hold anything.
	if rawjson.Check(change.Key) != nil || bytes.ContainsAny(change.Key, "\t\n") {
		change.Key = rawjson.AppendString(nil, change.Key)
	}
	sound := rawjson.Check(change.Item) == nil
	if !sound {
		change.Item = nil
	}
	m.text = change.Append(m.text[:0])
	if extra := cells[3].Text; rawjson.Check(extra) == nil && rawjson.IsObject(extra) && len(extra) > len("{}") {
		m.text = append(append(m.text[:len(m.text)-1], ','), extra[1:]...)
	}
	m.entry.Read(line.ReadHeader(m.text))
	if !sound || !m.matchesRule(cells[len(entryColumns):]) {
		m.entry.Set(comparison.Invalid)
	}
	return &m.entry
}

// matchesRule reports whether the typed cells are what the rule makes of the line.
func (m *entryMaker) matchesRule(cells []table.Cell) bool {
	matches := true
	_ = m.rows.Each(line.Identity{}.Set(0, nil, nil, nil), m.text, func(row []table.Cell) error {
		first := len(row) - len(cells)
		for i, cell := range cells {
			want := row[first+i]
			matches = matches && (want.Valid == cell.Valid && (!cell.Valid || same(m.typed[i].Type, want.Value, cell.Value)) ||
				!cell.Valid && m.rows.MayBeNull(first+i))
		}
		return nil
	})
	return matches
}

func same(kind table.Type, a, b table.Value) bool {
	if kind.Stored() == table.Timestamp { // an engine that rewrites a file may cut it
		return time.UnixMicro(a.Int).UnixMilli() == time.UnixMicro(b.Int).UnixMilli()
	}
	return bytes.Equal(a.Text, b.Text) && a.Int == b.Int && a.Float == b.Float && a.Decimal == b.Decimal
}
