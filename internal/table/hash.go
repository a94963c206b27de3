package table

import (
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tailrace-dev/tailrace/internal/fingerprint"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// RowHasher gives a stored row the same hash as the row that [Rows] makes of its line, whenever and by whichever engine
// it was last written. A null counts for nothing, so a column that was added later does not change the hash.
type RowHasher struct {
	// ByMeaning is for an engine that respells JSON and numbers.
	ByMeaning bool
	// QuotesJSON hashes JSON as the string that such an engine keeps in its place, if it refuses the line.
	QuotesJSON bool

	columns []hashedColumn
	json    fingerprint.Hasher
}

type hashedColumn struct {
	Column
	index int
	name  uint64
}

// unhashed are the columns that name a row's item, and those that depend on when it was written.
var unhashed = []string{Source, ItemKey, LoadedAt, Misfits}

// NewRowHasher prepares for rows with those columns.
func NewRowHasher(columns []Column) *RowHasher {
	h := &RowHasher{}
	for i, column := range columns {
		if !slices.Contains(unhashed, column.Name) {
			h.columns = append(h.columns, hashedColumn{column, i, xxhash.Sum64String(column.Name)})
		}
	}
	return h
}

// Sum hashes a row.
func (h *RowHasher) Sum(row []Cell) uint64 {
	var sum uint64
	for i := range h.columns {
		column := &h.columns[i]
		cell := row[column.index]
		if !cell.Valid || column.IsAsGoodAsNull(cell.Text) {
			continue
		}
		if h.QuotesJSON && column.Type == JSON {
			cell.Text = rawjson.AppendString(nil, cell.Text)
		}
		if column.Type != JSON || string(cell.Text) != "null" {
			sum += fingerprint.Mix(column.name, h.hash(column.Type, &cell.Value))
		}
	}
	return fingerprint.Mix(sum, 0) // so that the sum of several rows changes if they swap a value
}

// IsAsGoodAsNull reports whether an inferred column's value is an empty map. That gives no column, so one that was
// inferred later is null for it.
func (c Column) IsAsGoodAsNull(text []byte) bool {
	return c.Type == JSON && c.Inferred && isHollow(text) && rawjson.Check(text) == nil
}

func (h *RowHasher) hash(kind Type, v *Value) uint64 {
	switch kind.Stored() {
	case String:
		if h.ByMeaning && (kind == JSON || rawjson.IsNumber(v.Text)) {
			return h.json.SumInOrder(v.Text)
		}
		return xxhash.Sum64(v.Text)
	case Timestamp: // an engine that rewrites a file may cut it to milliseconds
		return uint64(time.UnixMicro(v.Int).UnixMilli())
	case Double:
		if v.Float == 0 { // of either sign
			return 0
		}
		return math.Float64bits(v.Float)
	case Integer, Boolean, Date:
		return uint64(v.Int)
	}
	return fingerprint.Mix(uint64(v.Decimal.High), v.Decimal.Low)
}
