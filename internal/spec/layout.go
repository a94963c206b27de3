package spec

import (
	"slices"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/spec/rule"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// TableShape returns what SQL can rely on in the lake's lines.
func (c Chain) TableShape() line.Shape {
	if len(c.EnvelopeEdits()) > 0 {
		return line.Plain
	}
	return c.shape()
}

// Layout returns the tables that a view gives, once it has passed its check.
func (c Chain) Layout(v View, partitionBy []string) table.Layout {
	layout := c.groups(v.Columns, v.Entities, partitionBy)
	for _, u := range v.Unnest {
		parent, _ := c.parentOf(layout, u)
		layout.Unnests = append(layout.Unnests, table.Unnest{
			Name: u.Name, From: parent.Name, Path: u.Path.Names(),
			Pinned: slices.Concat(c.keyColumns(parent), pinned(u.Columns)),
		})
	}
	return layout
}

// groups returns a layout without the tables from unnest.
func (c Chain) groups(columns []Column, entities Entities, partitionBy []string) table.Layout {
	layout := table.Layout{Shape: c.TableShape()}
	if layout.Shape != line.Changes {
		layout.Groups = []table.Group{{
			Name: table.EventsName, Pinned: pinned(columns), PartitionBy: partitionBy, ParsedTimes: c.timesAfterSteps(),
		}}
		return layout
	}
	for _, entity := range entities {
		r, _ := c.tableOf(entity)
		group := r.group(entity.Name, slices.Concat(r.columnsOf(columns), entity.Columns))
		key, captured := entity.key()
		group.Key = key
		group.Pinned = slices.Concat(captured, group.Pinned)
		layout.Groups = append(layout.Groups, group)
	}
	names := table.GroupNames(c.lineNames())
	layout.PartitionKeys = map[string]string{}
	for i, r := range c.perTable() {
		group := r.group(names[i], r.columnsOf(columns))
		layout.Groups = append(layout.Groups, group)
		if len(r.Keys) > 1 {
			layout.PartitionKeys[group.From] = r.Keys[0]
		}
	}
	return layout
}

func (tc tableChain) group(name string, columns []Column) table.Group {
	group := table.Group{Name: name, Pinned: pinned(columns)}
	if tc.ShownTables() != nil {
		group.From = tc.table.LineName()
	}
	return group
}

// KeyAttributes returns the tables' key attributes, where they are known.
func (c Chain) KeyAttributes() []string { return c.KeyAttributesOf("") }

// KeyAttributesOf returns those of the table with that name on its lines, or of all for "".
func (c Chain) KeyAttributesOf(source string) (names []string) {
	for _, r := range c.perTable() {
		if source == "" || source == r.table.LineName() {
			names = append(names, r.Keys...)
		}
	}
	return names
}

// ShownTables returns the source tables whose lines the SQL copies show. It is nil, which means all, if the config
// names none.
func (c Chain) ShownTables() []string {
	if c.Listed || len(c.Tables) == 1 && c.Tables[0].Name != "" {
		return c.lineNames()
	}
	return nil
}

// HasSteps reports whether the pipeline or any table has a step.
func (c Chain) HasSteps() bool {
	return len(c.Steps) > 0 || slices.ContainsFunc(c.Tables, func(t Table) bool { return len(t.Steps) > 0 })
}

// lineNames returns each table's name as its lines have it.
func (c Chain) lineNames() (names []string) {
	for _, r := range c.perTable() {
		names = append(names, r.table.LineName())
	}
	return names
}

// columnsOf returns those of the columns that this table's rows have.
func (tc tableChain) columnsOf(columns []Column) []Column {
	name := tc.table.LineName()
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool {
		if name == "" { // of several columns under one name, none is known to be this table's
			isRival := func(other Column) bool { return other.Name == c.Name && other.Table != c.Table }
			return c.Table != "" && slices.ContainsFunc(columns, isRival)
		}
		return c.Table != "" && c.Table != name
	})
}

func pinned(columns []Column) (converted []table.Column) {
	for _, c := range columns {
		kind := table.Type(c.Type.Canonical())
		converted = append(converted, table.Column{Name: c.Name, Type: kind, Path: c.Path.Names()})
	}
	return converted
}

// mostPartitionColumns is few, because each multiplies the files of a commit.
const mostPartitionColumns = 3

// CheckPartitions returns every mistake in the columns that partition this chain's events.
func (c Chain) CheckPartitions(partitionBy []string, columns []Column) (p Problems) {
	const at = "athena.partitionBy"
	if len(partitionBy) > 0 && c.Keyed() {
		p.Addf(at, "is for the table events, and a source with keys has none; leave it out")
		return p
	}
	if len(partitionBy) > mostPartitionColumns {
		p.Addf(at, "has %d columns, which would make many small files; keep at most %d", len(partitionBy),
			mostPartitionColumns)
	}
	for i, name := range partitionBy {
		column := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
		switch {
		case slices.Contains(partitionBy[:i], name):
			p.Addf(indexed(at, i), "%q is given twice", name)
		case name == table.Time:
		case column < 0:
			p.Addf(indexed(at, i), "%q is not in columns, and a partition needs its type from the start; "+
				"add it there, or use %s for the event's day", name, table.Time)
		case !rule.IsSQLName(name):
			p.Addf(indexed(at, i), "%q cannot name a partition; give its column a name of a-z, 0-9 and _", name)
		case !slices.Contains(partitionTypes, columns[column].Type):
			p.Addf(indexed(at, i),
				"%q is a %s, which has too many values; use a string, integer, boolean, date or time",
				name, columns[column].Type)
		}
	}
	return p
}

var partitionTypes = []ColumnType{String, Integer, Boolean, Date, Timestamp, EpochSeconds, EpochMillis}
