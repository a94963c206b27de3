// Package suggest proposes what a config's SQL tables still need, from a sample of its lines: entities, tables for
// lists, and columns where the inferred ones would lack values.
package suggest

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// SampleBytes is how much of its lines a sample keeps.
const SampleBytes = 256 << 20

// Sample is the first lines of a chain.
type Sample struct {
	Lines [][]byte
	size  int
}

// Add takes a finished line.
func (s *Sample) Add(text []byte) {
	s.Lines = append(s.Lines, bytes.Clone(text))
	s.size += len(text)
}

// Full reports whether it has [SampleBytes].
func (s *Sample) Full() bool { return s.size >= SampleBytes }

// suggester adds to a config, one thing at a time, and only what passes the config's checks.
type suggester struct {
	chain spec.Chain
	lines [][]byte
	spec.View
}

// Suggest returns what to add to a config. An entity or a table from unnest that gains a column is given whole.
func (s *Sample) Suggest(chain spec.Chain, given spec.View) (added spec.View) {
	g := suggester{chain: chain, lines: s.Lines, View: given}
	g.addEntities()
	g.addUnnests()
	// A source table's columns are its entities' too, so they come first.
	g.addColumns(func(t table.Table) bool { return t.Kind != table.Unnested && t.Group.Key == nil })
	g.addColumns(func(t table.Table) bool { return t.Kind == table.Unnested || t.Group.Key != nil })

	added.Columns = g.Columns[len(given.Columns):]
	for i, e := range g.Entities {
		if i >= len(given.Entities) || len(e.Columns) > len(given.Entities[i].Columns) {
			added.Entities = append(added.Entities, e)
		}
	}
	for i, u := range g.Unnest {
		if i >= len(given.Unnest) || len(u.Columns) > len(given.Unnest[i].Columns) {
			added.Unnest = append(added.Unnest, u)
		}
	}
	return added
}

func (g *suggester) layout() table.Layout { return g.chain.Layout(g.View, nil) }

// tryNames makes an edit under the first spelling of a name that the config accepts, unless it accepts none.
func (g *suggester) tryNames(name string, edit func(t *spec.View, name string)) {
	for _, suffix := range []string{"", "_2", "_3", "_4", "_5"} {
		t := spec.View{
			Columns: slices.Clone(g.Columns), Entities: slices.Clone(g.Entities), Unnest: slices.Clone(g.Unnest),
		}
		edit(&t, name+suffix)
		if len(g.chain.CheckView(t)) == 0 {
			g.View = t
			return
		}
	}
}

// addEntities looks at the items that no entity takes yet.
func (g *suggester) addEntities() {
	layout := g.layout()
	if layout.Shape != line.Changes {
		return
	}
	sources := make([]sortings, len(layout.Groups))
	for _, text := range g.lines {
		header := line.ReadHeader(text)
		i := layout.GroupOf(header.Table(), header.Key())
		if i >= 0 && layout.Groups[i].Key == nil && !header.Deletes() {
			sources[i].see(header.Key(), header.Item())
		}
	}
	for i, source := range sources {
		kinds := source.entities()
		for _, kind := range kinds {
			entity := spec.Entity{Key: kind.capturingKey()}
			if g.chain.Listed {
				entity.From = layout.Groups[i].From
			}
			g.tryNames(kind.name(kinds), func(t *spec.View, name string) {
				entity.Name = name
				t.Entities = append(t.Entities, entity)
			})
		}
	}
}

// addUnnests gives each list of maps a table.
func (g *suggester) addUnnests() {
	layout := g.layout()
	for _, d := range layout.Drafts(slices.Values(g.lines)) {
		for _, column := range d.Typed {
			path, isInside := insideContent(layout.Shape, column.Path)
			hasTable := slices.ContainsFunc(layout.ChildrenOf(d.Group), func(child table.Table) bool {
				return slices.Equal(child.List, path)
			})
			if d.Kind == table.Unnested || !d.Lists[column.Name] || !isInside || hasTable {
				continue
			}
			g.tryNames(d.Group.Name+"_"+column.Name, func(t *spec.View, name string) {
				u := spec.Unnest{Name: name, From: d.Group.Name, Path: spec.Path(line.PathOf(path))}
				t.Unnest = append(t.Unnest, u)
			})
		}
	}
}

func insideContent(shape line.Shape, path []string) (inside []string, ok bool) {
	if shape == line.Plain {
		return path, true
	}
	return path[1:], len(path) > 1 && path[0] == shape.ContentField()
}

// addColumns names a column for each inferred one that would lack values, in the chosen tables.
func (g *suggester) addColumns(chosen func(table.Table) bool) {
	for _, d := range g.layout().Drafts(slices.Values(g.lines)) {
		for _, lossy := range d.Omissions.Columns {
			if lossy.Inferred && chosen(d.Table) {
				g.addColumn(d.Table, lossy.Widened())
			}
		}
	}
}

func (g *suggester) addColumn(to table.Table, column table.Column) {
	isOwn := to.Kind == table.Unnested || to.Group.Key != nil
	named := named(column, !isOwn)
	g.tryNames(named.Name, func(t *spec.View, name string) {
		named.Name = name
		columns := &t.Columns
		switch {
		case to.Kind == table.Unnested:
			i := slices.IndexFunc(t.Unnest, func(u spec.Unnest) bool { return u.Name == to.Name })
			columns = &t.Unnest[i].Columns
		case isOwn:
			i := slices.IndexFunc(t.Entities, func(e spec.Entity) bool { return e.Name == to.Group.Name })
			columns = &t.Entities[i].Columns
		case g.chain.Listed:
			named.Table = to.Group.From
		}
		*columns = append(slices.Clone(*columns), named)
	})
}

// named returns a table's column as the config would name it. inViews says that the views will have it too.
func named(column table.Column, inViews bool) spec.Column {
	name := column.Name
	if first, _ := utf8.DecodeRuneInString(name); unicode.IsDigit(first) || inViews && table.IsViewColumn(name) ||
		table.IsReservedColumn(name) {
		name = "data_" + name
	}
	return spec.Column{
		Name: strings.ToValidUTF8(name[:min(len(name), table.LongestColumnName)], ""),
		Path: spec.Path(line.PathOf(column.Path)), Type: spec.ColumnType(column.Type),
	}
}
