package suggest

import (
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// document is the parts of a config that a suggestion fills. The mappings are nodes, because a map would lose their
// order.
type document struct {
	Columns  []oneLine `yaml:"columns,omitempty"`
	Entities yaml.Node `yaml:"entities,omitempty"`
	Unnest   yaml.Node `yaml:"unnest,omitempty"`
}

// namedTable is an entity, or a table from unnest.
type namedTable struct {
	From    string            `yaml:"from,omitempty"`
	Key     map[string]string `yaml:"key,flow,omitempty"`
	Path    spec.Path         `yaml:"path,omitempty"`
	Columns []oneLine         `yaml:"columns,omitempty"`
}

// oneLine is a column that is written on one line.
type oneLine spec.Column

func (l oneLine) MarshalYAML() (any, error) {
	var node yaml.Node
	err := node.Encode(struct {
		Name  string          `yaml:"name"`
		Path  spec.Path       `yaml:"path"`
		Type  spec.ColumnType `yaml:"type"`
		Table string          `yaml:"table,omitempty"`
	}(l))
	node.Style = yaml.FlowStyle
	return &node, err
}

func oneLineEach(columns []spec.Column) (lines []oneLine) {
	for _, column := range columns {
		lines = append(lines, oneLine(column))
	}
	return lines
}

// Line returns the line of config that names a table's column, for the place that [table.Layout.ColumnsKey] gives.
func Line(column table.Column, columnsKey string) string {
	isOwn := strings.HasPrefix(columnsKey, "entities.") || strings.HasPrefix(columnsKey, "unnest.")
	text, _ := yaml.Marshal(oneLine(named(column, !isOwn)))
	return strings.TrimSpace(string(text))
}

// Write writes a suggestion as YAML, under keys of a config's top level.
func Write(w io.Writer, t spec.View) error {
	d := document{Columns: oneLineEach(t.Columns)}
	for _, e := range t.Entities {
		written := namedTable{From: e.From, Key: e.Key, Columns: oneLineEach(e.Columns)}
		if err := add(&d.Entities, e.Name, written); err != nil {
			return err
		}
	}
	for _, u := range t.Unnest {
		written := namedTable{From: u.From, Path: u.Path, Columns: oneLineEach(u.Columns)}
		if err := add(&d.Unnest, u.Name, written); err != nil {
			return err
		}
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return encoder.Encode(d)
}

func add(mapping *yaml.Node, name string, t namedTable) error {
	var pair yaml.Node
	err := pair.Encode(map[string]namedTable{name: t})
	mapping.Kind = yaml.MappingNode
	mapping.Content = append(mapping.Content, pair.Content...)
	return err
}
