package table

import (
	"bytes"
	"iter"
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

// Drafts returns one for each group, and one for each table from unnest. It stores nothing, and holds no line: it
// goes through them once for the columns, and again for the rows.
func (l Layout) Drafts(lines iter.Seq[[]byte]) (drafts []Draft) {
	byGroup := make([][]*drafter, len(l.Groups))
	for i, group := range l.Groups {
		for _, t := range slices.Concat(l.TablesOf(group)[:1], l.ChildrenOf(group)) {
			byGroup[i] = append(byGroup[i], &drafter{survey: NewSurvey(t, t.Pinned)})
		}
	}
	eachLine := func(visit func(*drafter, []byte)) {
		for text := range lines {
			header, err := l.Shape.Admit(text)
			if i := l.GroupOf(header.Table(), header.Key()); err == nil && i >= 0 {
				for _, d := range byGroup[i] {
					visit(d, text)
				}
			}
		}
	}
	all := slices.Concat(byGroup...)
	eachLine(func(d *drafter, text []byte) { d.survey.Add(text) })
	for _, d := range all {
		d.chooseColumns()
	}
	eachLine((*drafter).addRows)
	for _, d := range all {
		d.Omissions = d.rows.Omissions
		drafts = append(drafts, d.Draft)
	}
	return drafts
}

// drafter makes one table's draft.
type drafter struct {
	Draft
	survey *Survey
	rows   *Rows
}

func (d *drafter) chooseColumns() {
	t := d.survey.Table()
	d.Draft = Draft{
		Table: t, Typed: slices.Concat(t.Pinned, d.survey.Columns(nil)),
		Filled: map[string]bool{}, Lists: map[string]bool{},
	}
	d.rows = NewRows(t, d.Typed)
	d.rows.Final = true
}

var anyIdentity = line.Identity{}.Set(0, nil, nil, nil)

func (d *drafter) addRows(text []byte) {
	_ = d.rows.Each(anyIdentity, text, func(row []Cell) error {
		d.add(row[len(row)-len(d.Typed):])
		return nil
	})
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
