package table

import (
	"bytes"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/line"
)

// Draft is what a table would be if some lines were the first that it got. A group's has a row for each line.
type Draft struct {
	Table
	// Typed are its pinned and inferred columns.
	Typed     []Column
	Rows      int
	Omissions Omissions
	// Filled names the columns that hold a value in some row.
	Filled map[string]bool
	// Lists names those of them that hold a list of maps.
	Lists map[string]bool
}

// Drafts returns one for each group, and one for each table from unnest. It stores nothing.
func (l Layout) Drafts(lines [][]byte) (drafts []Draft) {
	byGroup := make([][][]byte, len(l.Groups))
	for _, text := range lines {
		header, err := l.Shape.Admit(text)
		if i := l.GroupOf(header.Table(), header.Key()); err == nil && i >= 0 {
			byGroup[i] = append(byGroup[i], text)
		}
	}
	for i, group := range l.Groups {
		for _, t := range slices.Concat(l.TablesOf(group)[:1], l.ChildrenOf(group)) {
			drafts = append(drafts, draft(t, byGroup[i]))
		}
	}
	return drafts
}

func draft(t Table, lines [][]byte) Draft {
	survey := NewSurvey(t, t.Pinned)
	for _, text := range lines {
		survey.Add(text)
	}
	d := Draft{
		Table: t, Typed: slices.Concat(t.Pinned, survey.Columns(nil)),
		Filled: map[string]bool{}, Lists: map[string]bool{},
	}
	rows := NewRows(t, d.Typed)
	rows.Final = true
	identity := line.Identity{}.Set(0, nil, nil, nil)
	for _, text := range lines {
		_ = rows.Each(identity, text, func(row []Cell) error {
			d.add(row[len(row)-len(d.Typed):])
			return nil
		})
	}
	d.Omissions = rows.Omissions
	return d
}

func (d *Draft) add(typed []Cell) {
	d.Rows++
	for i, cell := range typed {
		column := d.Typed[i]
		if cell.Valid {
			d.Filled[column.Name] = true
		}
		if column.Type == JSON && bytes.HasPrefix(cell.Text, []byte("[{")) {
			d.Lists[column.Name] = true
		}
	}
}
