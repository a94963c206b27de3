package table

import (
	"iter"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Unnest makes a table of the elements of a list.
type Unnest struct {
	Name string `json:"name"`
	// From is the name of the group whose rows have the list, and Path is its place in their item or payload.
	From string   `json:"from"`
	Path []string `json:"path"`
	// Pinned are the parent's columns of the key, and then those that the config names. The paths of those
	// begin with [line.Value], which stands for the element.
	Pinned []Column `json:"pinned,omitempty"`
}

// ChildrenOf returns the tables that are unnested from a group's live items, or from its events.
func (l Layout) ChildrenOf(group Group) (children []Table) {
	for _, u := range l.Unnests {
		if u.From == group.Name {
			children = append(children,
				Table{Name: u.Name, Kind: Unnested, Shape: l.Shape, Group: group, Pinned: u.Pinned, List: u.Path})
		}
	}
	return children
}

// contentField begins the path of a column that is inside the row's [Item]. A plain line has no such field.
func (t Table) contentField() string {
	if t.Kind == Unnested {
		return line.Value
	}
	return t.Shape.ContentField()
}

// elementsOf takes any value but null for a list of one, because some writers leave the brackets off a lone element.
func elementsOf(list []byte) iter.Seq[[]byte] {
	switch {
	case kindOf(list) == nothing:
		return slices.Values([][]byte(nil))
	case list[0] == '[':
		return rawjson.Elements(list)
	}
	return slices.Values([][]byte{list})
}
