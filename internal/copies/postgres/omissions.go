package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// nullColumns lists the columns that are null for a value in the row r of a view. Its other misfits are rounded.
const nullColumns = `SELECT name FROM unnest(string_to_array(r.misfits, ',')) AS name
	WHERE to_jsonb(r) -> name = 'null'`

// omissions finds the columns that are null for values. Of each kind and length of value it fetches the least and
// the greatest, to choose a type that holds them.
func (s *session) omissions(ctx context.Context) (all []copies.Omissions, _ error) {
	layout := s.schema.Layout
	for _, group := range layout.Groups {
		if len(group.Pinned) == 0 {
			continue
		}
		paths := map[string][]string{}
		for _, column := range group.Pinned {
			paths[column.Name] = column.Path
		}
		view := s.schema.ViewOf(group)
		rows, _ := s.conn.Query(ctx, `SELECT nulls.name, count(*),
				min(v.json::text COLLATE "C"), max(v.json::text COLLATE "C")
			FROM `+s.schema.Qualified(view)+` AS r, LATERAL (`+nullColumns+`) AS nulls,
				LATERAL (SELECT r.line #> ARRAY(SELECT jsonb_array_elements_text($1::jsonb -> nulls.name))) AS v (json)
			WHERE r.misfits IS NOT NULL
			GROUP BY nulls.name, jsonb_typeof(v.json), least(length(v.json::text), 50) ORDER BY 1`, paths)
		found := copies.Omissions{
			Engine: copies.InPostgres, Table: view, Source: group.From, ColumnsKey: layout.ColumnsKey(layout.TablesOf(group)[0]),
		}
		var name, least, most string
		var count int64
		_, err := pgx.ForEachRow(rows, []any{&name, &count, &least, &most}, func() error {
			if i := slices.IndexFunc(group.Pinned, func(c table.Column) bool { return c.Name == name }); i >= 0 {
				found.AddNulls(group.Pinned[i], []byte(least), count)
				found.AddNulls(group.Pinned[i], []byte(most), 0)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if found.Any() {
			all = append(all, found)
		}
	}
	return all, nil
}
