package copies

import (
	"context"
	"errors"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/lake"
	"github.com/tailrace-dev/tailrace/internal/lake/s3store"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// InferColumns returns the columns to add for a survey's lines. former are those that the table had before a rebuild.
//
// Each copy meets the lines in batches of its own, so the first values of an attribute differ between them. The first
// to choose a column therefore records it in the lake, and every other takes that choice.
func InferColumns(
	ctx context.Context, l *lake.Lake, survey *table.Survey, former []table.Column,
) ([]table.Column, error) {
	for {
		record, err := l.ReadColumns(ctx, survey.Table())
		if err != nil {
			return nil, err
		}
		known := slices.Concat(former, record.Columns)
		added := survey.Columns(known)
		chosen := slices.DeleteFunc(slices.Clone(added), func(column table.Column) bool {
			return slices.ContainsFunc(known, func(k table.Column) bool { return slices.Equal(k.Path, column.Path) })
		})
		if len(chosen) == 0 {
			return added, nil
		}
		if err := l.AddColumns(ctx, record, chosen); !errors.Is(err, s3store.ErrChanged) {
			return added, err
		}
	}
}
