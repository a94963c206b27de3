package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// The table properties in which the writer keeps its state. Users' tables have them, so none may change.
const (
	// inferredProperty is a table's inferred columns, and formerProperty those that it had before a rebuild.
	inferredProperty = "tailrace.inferred"
	formerProperty   = "tailrace.former"
	// omissionsProperty is the [table.Omissions] of all the rows that a changelog or a child table has been given.
	omissionsProperty = "tailrace.omissions"
	// mergedProperty and mergedFilesProperty are the [mergeProgress] of a live table or a child table.
	mergedProperty      = "tailrace.merged"
	mergedFilesProperty = "tailrace.merged-files"
	// loadedProperty is the greatest [table.LoadedAt], in microseconds.
	loadedProperty = "tailrace.loaded"
	// changelogProperty is the location of the changelog that a child table follows.
	changelogProperty = "tailrace.changelog"
)

func decodeProperty[T any](t *format.Table, property string) (value T, err error) {
	if text := t.Property(property); text != "" {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			return value, fmt.Errorf("read the property %s of %s: %w", property, t.Name(), err)
		}
	}
	return value, nil
}

func encodeProperty[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// typedColumns returns a table's pinned and inferred columns.
func typedColumns(defined table.Table, t *format.Table) ([]table.Column, error) {
	inferred, err := decodeProperty[[]table.Column](t, inferredProperty)
	return slices.Concat(defined.Pinned, inferred), err
}

// recordOmissions has a change add to a table's. It is called before each attempt to commit.
func recordOmissions(change *format.Change, t *format.Table, added table.Omissions) error {
	all, err := decodeProperty[table.Omissions](t, omissionsProperty)
	all.Merge(added)
	change.Set(omissionsProperty, encodeProperty(all))
	return err
}

// firstProperties returns those of a new build. It keeps the names and types of the columns of the table that it will
// replace, and its load times go on from that table's.
func (in *invocation) firstProperties(ctx context.Context, g *group, m *sqlTable) (map[string]string, error) {
	replaced, err := in.propertiesOf(ctx, m.Name)
	if err != nil {
		return nil, err
	}
	first := map[string]string{loadedProperty: replaced[loadedProperty], formerProperty: replaced[inferredProperty]}
	switch {
	case m.Kind == table.Unnested:
		first[changelogProperty] = g.changelog.entry.Location()
	case m.Kind == table.Live: // which takes its history's columns
		delete(first, formerProperty)
	case m.Kind == table.History && first[formerProperty] == "": // it may be gone, while its live table is not
		live, err := in.propertiesOf(ctx, g.live.Name)
		if err != nil {
			return nil, err
		}
		first[formerProperty] = live[inferredProperty]
	}
	maps.DeleteFunc(first, func(_, value string) bool { return value == "" })
	return first, nil
}

// propertiesOf returns those of the table that has a name now, if it is ours.
func (in *invocation) propertiesOf(ctx context.Context, name string) (map[string]string, error) {
	entry := in.entries.Get(name)
	if !strings.HasPrefix(entry.Location(), in.locations.Folder) {
		return nil, nil
	}
	return in.catalog.Properties(ctx, entry)
}
