package cases

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// sqlContract follows what a config's cases make of its SQL tables.
type sqlContract struct {
	view   spec.View
	layout table.Layout
	// drafts are those of every case so far that have rows.
	drafts []table.Draft
}

// newSQLContract returns nil for a config that says nothing of SQL.
func newSQLContract(c *config.Config) *sqlContract {
	view := c.View()
	if c.Athena == nil && c.Postgres == nil && view.Empty() || c.Chain().CheckSQL() != nil {
		return nil
	}
	return &sqlContract{view: view, layout: c.Chain().Layout(view, nil)}
}

// add takes a case's lines. It returns a JSON object with the typed columns of each table that they give a row.
func (s *sqlContract) add(lines iter.Seq[[]byte]) line {
	text := []byte{'{'}
	for _, d := range s.layout.Drafts(lines) {
		if d.Rows == 0 {
			continue
		}
		s.drafts = append(s.drafts, d)
		text = append(rawjson.AppendString(rawjson.Comma(text), d.NameWithoutSuffix()), ":{"...)
		for _, column := range d.Typed {
			text = append(rawjson.AppendString(rawjson.Comma(text), column.Name), ':')
			text = rawjson.AppendString(text, string(column.Type))
		}
		text = append(text, '}')
	}
	var indented bytes.Buffer // with each column on a line of its own, for a reviewer
	_ = json.Indent(&indented, append(text, '}'), "", "  ")
	return line{indented.Bytes(), "the input"}
}

// unmatched says which entities, columns and tables from unnest have nothing in any case so far.
func (s *sqlContract) unmatched() (all []string) {
	if s == nil {
		return nil
	}
	checkColumns := func(at string, columns []config.Column, isIts func(table.Draft, config.Column) bool) {
		for _, c := range columns {
			if !slices.ContainsFunc(s.drafts, func(d table.Draft) bool { return isIts(d, c) && d.Filled[c.Name] }) {
				all = append(all, fmt.Sprintf("%s: %s gets no %s from %s", at, c.Name, c.Type, c.Path))
			}
		}
	}
	checkTable := func(at, name, lack string, columns []config.Column) {
		isNamed := func(d table.Draft) bool { return d.NameWithoutSuffix() == name }
		if !slices.ContainsFunc(s.drafts, isNamed) {
			all = append(all, at+": "+lack)
			return
		}
		checkColumns(at+".columns", columns, func(d table.Draft, _ config.Column) bool { return isNamed(d) })
	}
	for _, e := range s.view.Entities {
		checkTable("entities."+e.Name, e.Name, "its key matches no item", e.Columns)
	}
	for _, u := range s.view.Unnest {
		checkTable("unnest."+u.Name, u.Name, fmt.Sprintf("%s has no element at %s", u.From, u.Path), u.Columns)
	}
	checkColumns("columns", s.view.Columns, func(d table.Draft, c config.Column) bool {
		return d.Kind != table.Unnested && (c.Table == "" || c.Table == d.Group.From)
	})
	return all
}
