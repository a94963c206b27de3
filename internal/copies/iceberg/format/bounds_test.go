package format

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/storage"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// boundedType makes values of one type, and compares them with a bound as the specifications encode it.
type boundedType struct {
	kind  table.Type
	value func(*rand.Rand) table.Value
	// inManifest and inFooter compare a bound with a value.
	inManifest, inFooter func(bound []byte, value table.Value) int
}

func littleEndian(bound []byte) int64 {
	if len(bound) == 8 {
		return int64(binary.LittleEndian.Uint64(bound))
	}
	if len(bound) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(bound)))
	}
	return int64(bound[0])
}

func compareInt(bound []byte, v table.Value) int { return cmp.Compare(littleEndian(bound), v.Int) }

func compareText(bound []byte, v table.Value) int { return bytes.Compare(bound, v.Text) }

func compareDouble(bound []byte, v table.Value) int {
	return cmp.Compare(math.Float64frombits(uint64(littleEndian(bound))), v.Float)
}

func compareNarrowDecimal(bound []byte, v table.Value) int {
	return cmp.Compare(littleEndian(bound), int64(v.Decimal.Low))
}

func compareDecimal(bound []byte, v table.Value) int {
	held := new(big.Int).SetBytes(bound)
	if bound[0] >= 0x80 {
		held.Sub(held, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bound))))
	}
	value := new(big.Int).Lsh(big.NewInt(v.Decimal.High), 64)
	return held.Cmp(value.Add(value, new(big.Int).SetUint64(v.Decimal.Low)))
}

func randomText(random *rand.Rand) table.Value {
	pieces := []string{"", "a", "accepted", "x", "é", "\x00", "\ud7ff", "\uffff", "\U0001f600", "\U0010ffff"}
	text := []byte{}
	for range random.IntN(3) {
		times := []int{1, 1, 1, 17, 1366, 4097}[random.IntN(6)]
		text = append(text, strings.Repeat(pieces[random.IntN(len(pieces))], times)...)
	}
	return table.Value{Text: text}
}

func signedBelow(bits int) func(*rand.Rand) table.Value {
	return func(random *rand.Rand) table.Value {
		return table.Value{Int: int64(random.Uint64()) >> (63 - random.IntN(bits+1))}
	}
}

func randomDecimal(precision int) func(*rand.Rand) table.Value {
	fitter := table.Column{Type: table.Decimal(precision, 2)}.Fitter()
	return func(random *rand.Rand) table.Value {
		sign := []string{"", "-"}[random.IntN(2)]
		value, _ := fitter.Fit(fmt.Appendf(nil, "%s0.%02de%d", sign, random.IntN(100), random.IntN(precision-1)))
		return value
	}
}

func randomDouble(random *rand.Rand) table.Value {
	return table.Value{Float: float64(random.IntN(7)-3) * math.Pow10(random.IntN(600)-300)}
}

var boundedTypes = []boundedType{
	{table.String, randomText, compareText, compareText},
	{table.Integer, signedBelow(63), compareInt, compareInt},
	{table.Timestamp, signedBelow(57), compareInt, compareInt},
	{table.Date, signedBelow(21), compareInt, compareInt},
	{table.Boolean, func(r *rand.Rand) table.Value { return table.Value{Int: r.Int64N(2)} }, compareInt, compareInt},
	{table.Double, randomDouble, compareDouble, compareDouble},
	{table.Decimal(9, 2), randomDecimal(9), compareDecimal, compareNarrowDecimal},
	{table.Decimal(18, 2), randomDecimal(18), compareDecimal, compareNarrowDecimal},
	{table.Decimal(19, 2), randomDecimal(19), compareDecimal, compareDecimal},
	{table.Decimal(38, 2), randomDecimal(38), compareDecimal, compareDecimal},
}

// rowGroups returns a few, with nulls and runs. Some are long enough to span batches and pages.
func (b boundedType) rowGroups(random *rand.Rand) (groups [][]table.Cell) {
	for range 1 + random.IntN(3) {
		var cells []table.Cell
		for range 1 + random.IntN(4) {
			cell := table.Cell{Value: b.value(random), Valid: random.IntN(5) > 0}
			for range []int{1, 1, 1, batchRows}[random.IntN(4)] {
				cells = append(cells, cell)
			}
		}
		groups = append(groups, cells)
	}
	return groups
}

func writeRowGroups(t *testing.T, kind table.Type, groups [][]table.Cell) iceberg.DataFile {
	dir := t.TempDir()
	fields, err := withColumns(nil, 0, []table.Column{{Name: "c", Type: kind}})
	require.NoError(t, err)
	s, err := newFileSchema(iceberg.EntryContentData, fields, nil)
	require.NoError(t, err)
	o := s.newFileWriter(partition{spec: *iceberg.UnpartitionedSpec})
	for _, cells := range groups {
		for i := range cells {
			o.add(cells[i : i+1])
		}
		require.NoError(t, o.flush())
	}
	catalog := NewCatalog(nil, "", storage.For(dir+"/", nil))
	data, err := o.finish(t.Context(), &Table{catalog: catalog, entry: NewEntry("t").With(metadataParameter, dir+"/metadata/x")})
	require.NoError(t, err)
	return data
}

// requireBounded allows a bound to be missing, since a reader then assumes nothing.
func requireBounded(t *testing.T, cells []table.Cell, lower, upper []byte, compare func([]byte, table.Value) int) {
	t.Helper()
	for _, cell := range cells {
		if cell.Valid && (lower != nil && compare(lower, cell.Value) > 0 || upper != nil && compare(upper, cell.Value) < 0) {
			require.Failf(t, "a value is out of bounds", "%.40v is not within %.40q and %.40q", cell.Value, lower, upper)
		}
	}
}

func countNulls(cells []table.Cell) (nulls int64) {
	for _, cell := range cells {
		if !cell.Valid {
			nulls++
		}
	}
	return nulls
}

func (b boundedType) requireFooter(t *testing.T, path string, groups [][]table.Cell) {
	reader, err := file.OpenParquetFile(path, false)
	require.NoError(t, err)
	defer reader.Close()
	for i, cells := range groups {
		statistics := reader.MetaData().RowGroups[i].Columns[0].MetaData.Statistics
		requireBounded(t, cells, statistics.MinValue, statistics.MaxValue, b.inFooter)
		require.Equal(t, countNulls(cells), statistics.GetNullCount())
		hasValues := countNulls(cells) < int64(len(cells))
		require.Equal(t, hasValues, statistics.IsSetMinValue())
		require.Equal(t, hasValues, statistics.IsSetMaxValue())
		if b.kind == table.String {
			require.True(t, utf8.Valid(statistics.MinValue) && utf8.Valid(statistics.MaxValue))
		}
	}
}

func TestEveryBoundHoldsEveryValue(t *testing.T) {
	for _, b := range boundedTypes {
		t.Run(string(b.kind), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for range 60 {
				groups := b.rowGroups(random)
				data := writeRowGroups(t, b.kind, groups)
				var nulls int64
				for _, cells := range groups {
					requireBounded(t, cells, data.LowerBoundValues()[1], data.UpperBoundValues()[1], b.inManifest)
					nulls += countNulls(cells)
				}
				require.Equal(t, nulls, data.NullValueCounts()[1])
				b.requireFooter(t, data.FilePath(), groups)
			}
		})
	}
}
