package local

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// lastTablesFile has the SQL tables that the last run in a folder left.
const lastTablesFile = ".tables"

// TableChanges is how the SQL tables differ from those of the last run in the same folder.
type TableChanges struct {
	// New has tables, and the columns of other tables as TABLE.COLUMN.
	New, Rebuilt, Dropped []string
}

// tableState is a table in either engine, or in both.
type tableState struct {
	Builds  map[copies.Engine]string
	Columns []string
}

func statesOf(report Tables) map[string]tableState {
	states := map[string]tableState{}
	for engine, tables := range map[copies.Engine][]copies.TableReport{
		copies.InAthena: report.Tables, copies.InPostgres: report.Postgres.Typed,
	} {
		for _, t := range tables {
			if t.Kind == table.History { // which changes with its live table
				continue
			}
			state := tableState{Builds: map[copies.Engine]string{engine: t.Build}, Columns: states[t.Name].Columns}
			maps.Copy(state.Builds, states[t.Name].Builds)
			state.Columns = append(state.Columns, table.ColumnNames(t.Columns)...)
			slices.Sort(state.Columns)
			state.Columns = slices.Compact(state.Columns)
			states[t.Name] = state
		}
	}
	return states
}

// noteTables records this run's tables, and compares them with the last run's. A first run has no changes.
func (r *Rehearsal) noteTables(report Tables) (changes TableChanges, _ error) {
	now := statesOf(report)
	if len(now) == 0 {
		return changes, nil
	}
	file := filepath.Join(r.options.Dir, lastTablesFile)
	var last map[string]tableState
	if text, err := os.ReadFile(file); err == nil && json.Unmarshal(text, &last) == nil {
		changes = compareTables(last, now)
	} else {
		r.noteWritten(file)
	}
	text, _ := json.Marshal(now)
	return changes, os.WriteFile(file, text, 0o644)
}

func compareTables(last, now map[string]tableState) (changes TableChanges) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		was, existed := last[name]
		switch {
		case !existed:
			changes.New = append(changes.New, name)
		case isRebuilt(was, now[name]):
			changes.Rebuilt = append(changes.Rebuilt, name)
		default:
			for _, column := range now[name].Columns {
				if !slices.Contains(was.Columns, column) {
					changes.New = append(changes.New, name+"."+column)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if _, exists := now[name]; !exists {
			changes.Dropped = append(changes.Dropped, name)
		}
	}
	return changes
}

func isRebuilt(was, now tableState) bool {
	for engine, build := range now.Builds {
		if former, existed := was.Builds[engine]; existed && former != build {
			return true
		}
	}
	return false
}
