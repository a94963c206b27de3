package rig

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// Cells are some of a row's, by their columns' names.
type Cells map[string]table.Cell

// Edit changes a table as a user's statement would. It replaces the first row that has some text in a column with one
// row for each set of new cells. So none deletes the row, and two empty sets double it.
func Edit(t testing.TB, edited *format.Table, column, text string, replacements ...Cells) {
	t.Helper()
	edited.Retention = time.Hour
	change, columns := edited.NewChange(), edited.ColumnNames()
	defer change.Close()
	w, err := change.NewWriter(columns, false)
	require.NoError(t, err)
	found := false
	err = edited.Scan(t.Context(), format.Scan{Files: edited.Files, Columns: columns}, func(row *format.Row) error {
		if found || string(row.Cells[slices.Index(columns, column)].Text) != text {
			return nil
		}
		found = true
		var replaced format.Positions
		replaced.Add(row.Position)
		change.Delete(edited.Files[row.File], replaced)
		for _, replacement := range replacements {
			cells := slices.Clone(row.Cells)
			for name, cell := range replacement {
				cells[slices.Index(columns, name)] = cell
			}
			if err := w.Add(t.Context(), cells); err != nil {
				return err
			}
		}
		return nil
	})
	require.NoError(t, err)
	require.True(t, found, "no row has %s in %s", text, column)
	require.NoError(t, change.Commit(t.Context(), nil))
}
