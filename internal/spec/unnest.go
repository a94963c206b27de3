package spec

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// Unnests are the lists that get tables of their own.
type Unnests []Unnest

// Unnest is a table with one row for each element of a list.
type Unnest struct {
	// Name is that of its table, and in YAML the key under unnest.
	Name string `yaml:"-"`
	// From is the SQL table whose rows have the list: an entity, a source table, or events.
	From string `yaml:"from" jsonschema:"required"`
	// Path is the list's place inside the item or the payload, such as lines.
	Path Path `yaml:"path" jsonschema:"required"`
	// Columns are typed columns for this table. In their paths, value is the element, as in value.price.
	Columns []Column `yaml:"columns" json:",omitempty"`
}

// UnmarshalYAML keeps the mapping's order.
func (u *Unnests) UnmarshalYAML(node *yaml.Node) (err error) {
	*u, err = decodeNamed(node, func(name string) Unnest { return Unnest{Name: name} })
	return err
}

// parentOf takes the name of a source table as SQL spells it, or as DynamoDB does.
func (c Chain) parentOf(layout table.Layout, u Unnest) (table.Group, bool) {
	name := u.From
	isNamed := func(group table.Group) bool { return group.Name == name }
	if i := slices.Index(c.lineNames(), name); i >= 0 && !slices.ContainsFunc(layout.Groups, isNamed) {
		name = table.GroupNames(c.lineNames())[i]
	}
	i := slices.IndexFunc(layout.Groups, isNamed)
	return layout.Groups[max(i, 0)], i >= 0
}

// keyColumns returns those of a group's pinned columns that hold its key, each as it is read from the key.
func (c Chain) keyColumns(group table.Group) (columns []table.Column) {
	if c.TableShape() == line.Plain {
		return nil
	}
	source, _ := c.tableOf(Entity{From: group.From})
	isKeyAttribute := func(name string) bool {
		return slices.Contains(source.Keys, name) ||
			slices.ContainsFunc(group.Key, func(part table.KeyPart) bool { return part.Attribute == name })
	}
	for _, column := range group.Pinned {
		if len(column.Path) == 2 && column.Path[0] == line.Item && isKeyAttribute(column.Path[1]) {
			column.Path = []string{line.Key, column.Path[1]}
		}
		if column.Path[0] == line.Key && column.Name != table.Index {
			columns = append(columns, column)
		}
	}
	return columns
}

func (c Chain) checkUnnests(v View) (p Problems) {
	layout, unnests := c.groups(v.Columns, v.Entities, nil), v.Unnest
	if len(unnests) > limits.Unnests {
		p.Addf("unnest", "has %d tables; a pipeline takes at most %d", len(unnests), limits.Unnests)
	}
	var parents []string
	for _, group := range layout.Groups {
		parents = append(parents, group.Name)
	}
	names := slices.Clone(parents)
	for _, u := range unnests {
		at := "unnest." + u.Name
		p.checkTableName(at, u.Name, names)
		names = append(names, u.Name)
		parent, found := c.parentOf(layout, u)
		if !found {
			p.Addf(at+".from", "must name the table that has the list; use one of %s", strings.Join(parents, ", "))
		}
		p.checkListPath(at+".path", u.Path, layout.Shape)
		p.checkElementColumns(at, u.Columns, c.keyColumns(parent))
	}
	return p
}

func (p *Problems) checkListPath(at string, path Path, shape line.Shape) {
	if path == "" {
		p.Addf(at, "must name the list, such as lines")
		return
	}
	first, inside := line.Path(path).Parse()[0], line.Path(path).Inside()
	if p.checkPath(at, path) && first.Text == shape.ContentField() && !first.Literal && inside != "" {
		p.Addf(at, `starts inside %s already, so write %s; for an attribute named %[1]s, write \%[3]s`,
			first.Text, inside, path)
	}
}

func (p *Problems) checkElementColumns(at string, columns []Column, ofKey []table.Column) {
	taken := append(table.ColumnNames(ofKey), table.Index)
	for i, column := range columns {
		at := indexed(at+".columns", i)
		p.checkOwnColumn(at, column, taken)
		taken = append(taken, column.Name)
		field := column.Path.Names()[0]
		if p.checkPath(at+".path", column.Path) && field != line.Value && field != line.Key {
			p.Addf(at+".path", "must begin with value, which is the element, or with key; write value.%s", column.Path)
		}
	}
}
