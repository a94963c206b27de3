package postgres

import (
	"math"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// fieldDecoder reads a field that is not null, in the binary format. It undoes a [fieldEncoder].
type fieldDecoder func(field []byte) table.Value

// newFieldDecoder also returns the type to select the column as.
func newFieldDecoder(column table.Column) (readAs string, _ fieldDecoder) {
	readAs = sql.PostgresType(column)
	if readAs == sql.JSONB {
		var compact []byte
		return sql.Text, func(field []byte) table.Value {
			compact = rawjson.AppendCompact(compact[:0], field)
			return table.Value{Text: compact}
		}
	}
	switch column.Type.Stored() {
	case table.String:
		return readAs, func(field []byte) table.Value { return table.Value{Text: field} }
	case table.Integer:
		return readAs, func(field []byte) table.Value { return table.Value{Int: int64(bigEndian.Uint64(field))} }
	case table.Double:
		return readAs, func(field []byte) table.Value {
			return table.Value{Float: math.Float64frombits(bigEndian.Uint64(field))}
		}
	case table.Boolean:
		return readAs, func(field []byte) table.Value { return table.Value{Int: int64(field[0])} }
	case table.Date:
		return readAs, func(field []byte) table.Value {
			return table.Value{Int: int64(int32(bigEndian.Uint32(field))) + daysTo2000}
		}
	case table.Timestamp:
		return readAs, func(field []byte) table.Value {
			return table.Value{Int: int64(bigEndian.Uint64(field)) + microsTo2000}
		}
	}
	fitter := column.Fitter()
	return sql.Text, func(field []byte) table.Value {
		value, outcome := fitter.Fit(field)
		if outcome != table.Fits { // NaN, for which this stands because no decimal is so large
			value.Decimal.High = math.MaxInt64
		}
		return value
	}
}
