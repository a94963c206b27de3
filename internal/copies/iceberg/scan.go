package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/verify/chunk"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
)

// scanCursor is how far a scan has come. It stays with one version of a table, whatever is committed meanwhile.
type scanCursor struct {
	Table    int
	Metadata string
	File     int
}

// Scan goes through the live tables and their children, and the histories if it is asked to.
func (w *Writer) Scan(
	ctx context.Context, request comparison.Request, out *chunk.Writer,
) (response comparison.Response, err error) {
	var at scanCursor
	if cursor := request.Rows.After; cursor != "" {
		if err := json.Unmarshal([]byte(cursor), &at); err != nil {
			return response, err
		}
	}
	in := &invocation{Writer: w}
	if err := in.findTables(ctx); err != nil {
		return response, err
	}
	var scans []tableScan
	for _, g := range in.groups {
		if !request.Scope.Covers(g.Group) {
			continue
		}
		scanned := g.followers()
		if request.Rows.Histories {
			scanned = g.tables()
			withoutColumns := table.Group{Name: g.Name, From: g.From, Key: g.Key}
			response.Scope.Histories = append(response.Scope.Histories, withoutColumns)
		}
		for _, t := range scanned {
			scans = append(scans, tableScan{invocation: in, group: g, scanned: t, out: out})
		}
	}
	for at.Table < len(scans) && !out.Enough() {
		scan := scans[at.Table]
		if at, err = scan.run(ctx, at); err != nil {
			return response, fmt.Errorf("%s: %w", scan.scanned.Name, err)
		}
	}
	if at.Table < len(scans) {
		response.Next = encodeProperty(at)
	}
	return response, nil
}

// tableScan turns one table's rows into entries.
type tableScan struct {
	*invocation
	group   *group
	scanned *sqlTable
	out     *chunk.Writer
}

// run goes on through the table, a file at a time.
func (s tableScan) run(ctx context.Context, at scanCursor) (scanCursor, error) {
	if slices.ContainsFunc(s.group.tables(), (*sqlTable).building) {
		return at, errors.New("it is still being built; tailrace status says when it is done")
	}
	t, err := s.open(ctx, s.scanned)
	if err == nil && at.Metadata != "" && at.Metadata != t.Metadata() {
		t, err = s.catalog.OpenAt(ctx, s.scanned.entry, at.Metadata)
	}
	if err != nil {
		return at, err
	}
	at.Metadata = t.Metadata()
	columns, add, err := s.reader(ctx, t)
	if err != nil {
		return at, err
	}
	for ; at.File < len(t.Files); at.File++ {
		if s.out.Enough() {
			return at, nil
		}
		scan := format.Scan{Files: t.Files[at.File : at.File+1], Columns: table.ColumnNames(columns)}
		err := t.Scan(ctx, scan, func(row *format.Row) error {
			add(row.Cells)
			return nil
		})
		if err != nil {
			return at, err
		}
	}
	return scanCursor{Table: at.Table + 1}, nil
}

// reader returns the columns to read, and what adds the entries of a row with those.
func (s tableScan) reader(ctx context.Context, t *format.Table) ([]table.Column, func([]table.Cell), error) {
	typed, err := typedColumns(s.scanned.Table, t)
	if err != nil {
		return nil, nil, err
	}
	switch s.scanned.Kind {
	case table.Unnested:
		child := comparison.NewFollower(comparison.Iceberg, s.scanned.Table, typed)
		return child.Rule.Columns(), func(row []table.Cell) { s.out.Add(child.Held(row)) }, nil
	case table.History:
		r := newLineRow(s.scanned.Table, typed)
		return r.rule.Columns(), s.changeAdder(r), nil
	}
	// A live table lacks the old image, and so cannot show where such a column's value came from.
	typed = slices.DeleteFunc(typed, func(column table.Column) bool { return column.Path[0] == line.Old })
	r := newLineRow(s.scanned.Table, typed)
	add, err := s.itemAdder(ctx, r)
	return r.rule.Columns(), add, err
}

func (s tableScan) changeAdder(r *lineRow) func([]table.Cell) {
	var changes comparison.Changes
	return func(row []table.Cell) {
		sound := r.read(row)
		entry := changes.Held(s.group.Group, r.source, r.key, r.identity, r.text)
		if !sound {
			entry.Set(comparison.Invalid)
		}
		s.out.Add(entry)
	}
}

// itemAdder gives a live row the entry of its item, and those of the rows that it should have in each child table.
func (s tableScan) itemAdder(ctx context.Context, r *lineRow) (func([]table.Cell), error) {
	var children []*comparison.Follower
	for _, child := range s.group.children {
		t, err := s.open(ctx, child)
		if err != nil {
			return nil, err
		}
		typed, err := typedColumns(child.Table, t)
		if err != nil {
			return nil, err
		}
		children = append(children, comparison.NewFollower(comparison.Iceberg, child.Table, typed))
	}
	entry := comparison.Entry{Copy: comparison.Iceberg}
	return func(row []table.Cell) {
		sound := r.read(row)
		entry.SetKey(s.group.Group, r.source, r.key)
		entry.ReadValues(line.ReadHeader(r.text))
		if !sound {
			entry.Set(comparison.Invalid)
		}
		s.out.Add(&entry)
		for _, child := range children {
			if wanted := child.Wanted(r.source, r.key, r.identity, r.text); wanted != nil {
				s.out.Add(wanted)
			}
		}
	}, nil
}

// lineRow is a row of a table that keeps its line: a history or a live table.
type lineRow struct {
	source, key, text []byte
	identity          line.Identity

	rule   *table.Rows
	hasher *table.RowHasher
	lines  *lineMaker
	// places has the index in a row of each column that lines reads, and parts has those cells.
	places []int
	parts  format.Row
}

func newLineRow(t table.Table, typed []table.Column) *lineRow {
	rule := table.NewRows(t, typed)
	rule.Final = true
	names := table.ColumnNames(rule.Columns())
	r := &lineRow{rule: rule, hasher: table.NewRowHasher(rule.Columns()), lines: newLineMaker(names)}
	for _, name := range r.lines.columns {
		r.places = append(r.places, slices.Index(names, name))
	}
	return r
}

// read takes the next row, and reports whether it is what the rule makes of its own line. One that was edited by hand
// may hold anything, and its line is empty unless that is JSON.
func (r *lineRow) read(row []table.Cell) (sound bool) {
	r.parts.Cells = r.parts.Cells[:0]
	for _, place := range r.places {
		r.parts.Cells = append(r.parts.Cells, row[place])
	}
	r.source, r.key = r.lines.cell(&r.parts, table.Source), r.lines.cell(&r.parts, table.ItemKey)
	r.identity = identityOf(&r.parts, r.identity)
	r.text, _ = r.lines.of(&r.parts)
	if rawjson.Check(r.text) != nil {
		r.text = []byte("{}")
		return false
	}
	_ = r.rule.Each(r.identity, r.text, func(made []table.Cell) error { // the columns are final, so it cannot fail
		sound = r.hasher.Sum(made) == r.hasher.Sum(row)
		return nil
	})
	return sound
}
