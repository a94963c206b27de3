package comparison

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tailrace-dev/tailrace/internal/fingerprint"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// A history follows from the lake, and a child table from its parent, so neither is compared with the export. Their
// source gives entries for the rows that are wanted, and they give entries for those that they hold.

type side string

const (
	wantedRows side = "wanted"
	heldRows   side = "held"
)

// rowsOf says which rows an entry is of.
type rowsOf struct {
	side side
	kind table.Kind
	name string
}

func (e *Entry) setSum(sum uint64) { e.State = strconv.AppendUint(e.State[:0], sum, 16) }

// Follower makes the entries of a table whose rows follow from a copy's live items.
type Follower struct {
	Rule   *table.Rows
	Hasher *table.RowHasher

	table       table.Table
	source, key int
	entry       Entry
}

// NewFollower prepares for a table with those pinned and inferred columns.
func NewFollower(c Copy, t table.Table, typed []table.Column) *Follower {
	rule := table.NewRows(t, typed)
	rule.Final = true
	names := table.ColumnNames(rule.Columns())
	return &Follower{
		Rule: rule, Hasher: table.NewRowHasher(rule.Columns()),
		table: t, source: slices.Index(names, table.Source), key: slices.Index(names, table.ItemKey),
		entry: Entry{Copy: c, rows: rowsOf{kind: t.Kind, name: t.Name}},
	}
}

// Wanted returns the entry of the rows that a live item's line gives, or nil if it gives none. The source and the key
// are as the table stores them.
func (f *Follower) Wanted(source, key []byte, identity line.Identity, text []byte) *Entry {
	var rows, sum uint64
	_ = f.Rule.Each(identity, text, func(row []table.Cell) error { // the columns are final, so it cannot fail
		rows++
		sum += f.Hasher.Sum(row)
		return nil
	})
	if rows == 0 {
		return nil
	}
	return f.entryOf(wantedRows, source, key, sum)
}

// Held returns the entry of a stored row, which has the columns of the rule.
func (f *Follower) Held(row []table.Cell) *Entry {
	return f.entryOf(heldRows, row[f.source].Text, row[f.key].Text, f.Hasher.Sum(row))
}

func (f *Follower) entryOf(s side, source, key []byte, sum uint64) *Entry {
	f.entry.rows.side = s
	f.entry.SetKey(f.table.Group, source, key)
	f.entry.setSum(sum)
	return &f.entry
}

// Changes makes the entries of the changes in the histories.
type Changes struct {
	entry   Entry
	scratch []byte
}

// Wanted returns the entry of a line in the lake, or nil if none of the groups takes it.
func (c *Changes) Wanted(groups []table.Group, header line.Header, text []byte) *Entry {
	index := table.Layout{Groups: groups}.GroupOf(header.Table(), header.Key())
	if index < 0 {
		return nil
	}
	c.scratch = append(line.Identity(c.scratch).Of(header), header.Table()...)
	c.entry.Table, c.entry.Key = header.Table(), header.Key()
	c.entry.Position = c.entry.Position[:0]
	return c.entryOf(wantedRows, groups[index], text)
}

// Held returns the entry of a history's row, given its line.
func (c *Changes) Held(group table.Group, source, key []byte, identity line.Identity, text []byte) *Entry {
	c.scratch = append(append(c.scratch[:0], identity...), source...)
	c.entry.SetKey(group, source, key)
	c.entry.Position = strconv.AppendInt(c.entry.Position, identity.Micros(), 10)
	return c.entryOf(heldRows, group, text)
}

// entryOf takes the change's identity and table from scratch, and hashes its other fields as exact text.
func (c *Changes) entryOf(s side, group table.Group, text []byte) *Entry {
	c.entry.Copy = Iceberg
	c.entry.rows = rowsOf{s, table.History, group.Name + table.HistorySuffix}
	c.entry.Identity = sha256.Sum256(c.scratch)
	var sum uint64
	line.Changes.Split(text, func(name, value []byte, _ bool) {
		switch string(name) {
		case line.Table, line.Key, line.Time, line.Seq, line.ID:
		default:
			sum += fingerprint.Mix(xxhash.Sum64(name), xxhash.Sum64(value))
		}
	})
	c.entry.setSum(sum)
	return &c.entry
}

// rows is the entries of one SQL table for one item or change.
type rows struct{ wanted, held []*fields }

func (r rows) first() *fields {
	if len(r.wanted) > 0 {
		return r.wanted[0]
	}
	return r.held[0]
}

// rowsIn returns the entries of each of a copy's tables.
func (it item) rowsIn(c Copy) (tables []rows) {
	for i := range it {
		entry := &it[i]
		if len(entry[sideColumn]) == 0 || string(entry[copyColumn]) != string(c) {
			continue
		}
		index := slices.IndexFunc(tables, func(r rows) bool {
			return bytes.Equal(r.first()[nameColumn], entry[nameColumn])
		})
		if index < 0 {
			index = len(tables)
			tables = append(tables, rows{})
		}
		if r := &tables[index]; side(entry[sideColumn]) == wantedRows {
			r.wanted = append(r.wanted, entry)
		} else {
			r.held = append(r.held, entry)
		}
	}
	return tables
}

func (r rows) kind() table.Kind { return table.Kind(r.first()[kindColumn]) }

func (r rows) judge() finding {
	switch {
	case len(r.held) == 0:
		return missing
	case len(r.wanted) == 0:
		return extra
	case r.kind() != table.History && sumOf(r.wanted) == sumOf(r.held):
		return same
	case r.kind() == table.History && len(r.held) == 1 && slices.ContainsFunc(r.wanted, r.held[0].hasStateOf):
		return same // a change that was delivered again under another config has several lines, and any will do
	}
	return different
}

func (f *fields) hasStateOf(other *fields) bool {
	return bytes.Equal(f[stateColumn], other[stateColumn])
}

func sumOf(entries []*fields) (sum uint64) {
	for _, entry := range entries {
		n, _ := strconv.ParseUint(string(entry[stateColumn]), 16, 64) // as setSum wrote it
		sum += n
	}
	return sum
}

// isBefore reports whether a history's row has a time before that one.
func (r rows) isBefore(time record.Time) bool {
	micros, err := strconv.ParseInt(string(r.held[0][positionColumn]), 10, 64)
	return err == nil && record.Time(micros) < time
}
