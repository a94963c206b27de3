package iceberg

import (
	"bytes"
	"context"
	"errors"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// giveSortOrder has a change sort a table of changes by its key, unless it has an order already. Only a key says which
// attributes those are.
func (in *invocation) giveSortOrder(
	change *format.Change, m *sqlTable, typed []table.Column, anyKey func() ([]byte, error),
) error {
	if m.Shape != line.Changes || len(m.opened.SortColumns()) > 0 {
		return nil
	}
	key, err := anyKey()
	change.SortBy(in.settings.Layout.SortColumns(&m.Group, typed, key))
	return err
}

// firstKeyIn returns what finds the key of the first row of some files.
func firstKeyIn(ctx context.Context, t *format.Table, files []*format.File) func() ([]byte, error) {
	return func() (key []byte, err error) {
		err = t.Scan(ctx, format.Scan{Files: files, Columns: []string{table.ItemKey}}, func(row *format.Row) error {
			key = bytes.Clone(row.Cells[0].Text)
			return errFound
		})
		return key, ignoreFound(err)
	}
}

// errFound ends a search.
var errFound = errors.New("found")

func ignoreFound(err error) error {
	if errors.Is(err, errFound) {
		return nil
	}
	return err
}
