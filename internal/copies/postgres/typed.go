package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"unicode"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// linesOf returns those of some lines that a table has rows for. A build has none beyond the place that it has reached.
func (tx *transaction) linesOf(t *typedTable, rows []*row) (taken []*row) {
	for _, r := range rows {
		reached := t.status != building || bytes.Compare(r.identity, tx.builtTo) <= 0
		if reached && !r.deleted && t.Takes(r.source, r.key) {
			taken = append(taken, r)
		}
	}
	return taken
}

// addRows adds the rows of some lines to a table, with the columns that they need. Lines that newer ones have
// superseded bring only their columns, as they do in Athena's history.
func (tx *transaction) addRows(ctx context.Context, t *typedTable, rows, superseded []*row) error {
	rows, superseded = tx.linesOf(t, rows), tx.linesOf(t, superseded)
	// Nearly every batch has no new attribute, and so needs only one pass.
	left, err := tx.copyRows(ctx, t, rows, false)
	if err != nil || len(left)+len(superseded) == 0 {
		return err
	}
	if err := tx.inferColumns(ctx, t, slices.Concat(superseded, left)); err != nil {
		return err
	}
	_, err = tx.copyRows(ctx, t, left, true)
	return err
}

func (tx *transaction) inferColumns(ctx context.Context, t *typedTable, rows []*row) error {
	survey := table.NewSurvey(t.Table, t.typed())
	for _, r := range rows {
		survey.Add(r.line)
	}
	if len(survey.Columns(nil)) == 0 {
		return nil
	}
	var former []table.Column
	if old := tx.catalog.visible(t.Name); old != nil && old != t {
		former = old.inferred
	}
	added, err := copies.InferColumns(ctx, tx.lake, survey, former)
	if err != nil || len(added) == 0 {
		return err
	}
	if err := tx.lock(ctx, func(other *typedTable) bool { return other == t }); err != nil {
		return err
	}
	return tx.addColumns(ctx, t, added)
}

// copyRows copies the rows of some lines. Unless the columns are final, it stops at the first line that needs
// another, and returns the lines from there on.
func (tx *transaction) copyRows(ctx context.Context, t *typedTable, lines []*row, final bool) (left []*row, _ error) {
	if len(lines) == 0 {
		return nil, nil
	}
	rule := table.NewRows(t.Table, t.typed())
	rule.Final = final
	rule.LoadedAt = tx.stamp.UnixMicro()
	encoder := newRowEncoder(rule)
	left = lines
	err := tx.copyIn(ctx, t.relation, columnList(rule.Columns()), func(dst []byte) ([]byte, bool) {
		longer, err := encoder.appendRows(dst, left[0])
		if err != nil { // which can only be table.ErrNewColumn
			return dst, false
		}
		left = left[1:]
		return longer, len(left) > 0
	})
	if err != nil {
		return nil, err
	}
	tx.written[t.oid] = true
	return left, tx.recordOmissions(ctx, t, rule.Omissions)
}

// rowEncoder writes a table's rows for COPY.
type rowEncoder struct {
	rule   *table.Rows
	fields []fieldEncoder
}

type fieldEncoder func(dst []byte, value *table.Value, from *row) []byte

func newRowEncoder(rule *table.Rows) rowEncoder {
	e := rowEncoder{rule: rule}
	for _, column := range rule.Columns() {
		e.fields = append(e.fields, newFieldEncoder(column))
	}
	return e
}

func (e rowEncoder) appendRows(dst []byte, from *row) ([]byte, error) {
	err := e.rule.Each(from.origin, from.line, func(cells []table.Cell) error {
		dst = appendFieldCount(dst, len(cells))
		for i := range cells {
			if cells[i].Valid {
				dst = e.fields[i](dst, &cells[i].Value, from)
			} else {
				dst = appendNull(dst)
			}
		}
		return nil
	})
	return dst, err
}

func newFieldEncoder(column table.Column) fieldEncoder {
	if _, scale, isDecimal := column.Type.Decimal(); isDecimal {
		return func(dst []byte, v *table.Value, _ *row) []byte { return appendNumeric(dst, v.Decimal, scale) }
	}
	switch column.Name {
	case table.ItemKey:
		return func(dst []byte, _ *table.Value, from *row) []byte { return appendBytes(dst, from.key) }
	case table.Time:
		return lineTimeEncoder(appendTimestamp)
	case table.Micros:
		return lineTimeEncoder(appendInt64)
	}
	if sql.PostgresType(column) == sql.JSONB {
		return jsonEncoder(column)
	}
	switch column.Type.Stored() {
	case table.Integer:
		return func(dst []byte, v *table.Value, _ *row) []byte { return appendInt64(dst, v.Int) }
	case table.Double:
		return func(dst []byte, v *table.Value, _ *row) []byte { return appendDouble(dst, v.Float) }
	case table.Boolean:
		return func(dst []byte, v *table.Value, _ *row) []byte { return appendBool(dst, v.Int == 1) }
	case table.Date:
		return func(dst []byte, v *table.Value, _ *row) []byte { return appendDate(dst, v.Int) }
	case table.Timestamp:
		return func(dst []byte, v *table.Value, _ *row) []byte { return appendTimestamp(dst, v.Int) }
	}
	return func(dst []byte, v *table.Value, _ *row) []byte { return appendBytes(dst, v.Text) }
}

// lineTimeEncoder writes null for a time that only the line's place in the lake could give, where that is not known.
func lineTimeEncoder(appendTime func([]byte, int64) []byte) fieldEncoder {
	return func(dst []byte, v *table.Value, from *row) []byte {
		if len(from.position) == 0 && v.Int == 0 {
			return appendNull(dst)
		}
		return appendTime(dst, v.Int)
	}
}

// jsonEncoder quotes the values of a line that jsonb refuses. An empty map is null there, since as a string it would
// count as a value.
func jsonEncoder(column table.Column) fieldEncoder {
	return func(dst []byte, v *table.Value, from *row) []byte {
		switch {
		case !from.refused:
			return appendJSONB(dst, v.Text)
		case column.IsAsGoodAsNull(v.Text):
			return appendNull(dst)
		}
		return appendJSONB(dst, rawjson.AppendString(nil, v.Text))
	}
}

// removeRows deletes the rows of some lines from a table. The index alone is not enough to find them, since events
// can share an id, and keys can differ only in what text cannot hold.
func (tx *transaction) removeRows(ctx context.Context, t *typedTable, lines []*row) error {
	var keys, ids, seqs []string
	var micros []int64
	for _, r := range tx.linesOf(t, lines) {
		keys = append(keys, string(r.key))
		ids = append(ids, string(r.origin.ID()))
		seqs = append(seqs, string(r.origin.Seq()))
		micros = append(micros, r.origin.Micros())
	}
	if len(keys) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, fmt.Sprintf(`DELETE FROM %s AS t
		USING unnest($1::text[], $2::text[], $3::text[], $4::bigint[]) AS old (_key, _id, _seq, _micros)
		WHERE t.%[2]s = old.%[2]s AND (coalesce(t._key, ''), t._id, coalesce(t._seq, ''), coalesce(t._micros, 0))
			IS NOT DISTINCT FROM (old._key, old._id, old._seq, old._micros)`, t.relation, t.LineColumn()),
		keys, ids, seqs, micros)
	return err
}

// removeStrays deletes all the rows of the items that some lines repair. Those that were edited by hand, or whose line
// was deleted by hand, are no longer any line's own. A key with U+FFFD may be another item's too, and is left alone.
func (tx *transaction) removeStrays(ctx context.Context, t *typedTable, lines []*row) error {
	var sources, keys []string
	for _, r := range lines {
		if r.mayRepair && t.Takes(r.source, r.key) && !bytes.ContainsRune(r.key, unicode.ReplacementChar) {
			sources = append(sources, string(r.source))
			keys = append(keys, string(r.key))
		}
	}
	if len(keys) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `DELETE FROM `+t.relation+` AS t USING unnest($1::text[], $2::text[]) AS item (_table, _key)
		WHERE t._key = item._key AND t._table = item._table`, sources, keys)
	return err
}
