package table

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// AppendSortKey appends bytes that sort as the values of the cell's column do, with null first.
func (c Cell) AppendSortKey(dst []byte) []byte {
	const sign = 1 << 63
	if !c.Valid {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	if c.Text != nil {
		return append(append(dst, c.Text...), 0)
	}
	float := math.Float64bits(c.Float) ^ sign
	if c.Float < 0 {
		float = ^math.Float64bits(c.Float)
	}
	for _, word := range [...]uint64{uint64(c.Int) ^ sign, float, uint64(c.Decimal.High) ^ sign, c.Decimal.Low} {
		dst = binary.BigEndian.AppendUint64(dst, word)
	}
	return dst
}

// keyAttributes returns a key's names and values, with the partition key first if the config says which that is.
func (l Layout) keyAttributes(group *Group, key []byte) (attributes [2][2][]byte, count int) {
	for name, value := range rawjson.Members(key) {
		if count < len(attributes) {
			attributes[count] = [2][]byte{name, value}
			count++
		}
	}
	if count == 2 && string(attributes[1][0]) == l.PartitionKeys[group.From] {
		attributes[0], attributes[1] = attributes[1], attributes[0]
	}
	return attributes, count
}

// SortColumns names the columns by which a group's rows are sorted, given any of its keys. Those are the ones that
// hold the key's attributes, because a reader can skip rows only by a column that a query filters on.
func (l Layout) SortColumns(group *Group, typed []Column, key []byte) (names []string) {
	attributes, count := l.keyAttributes(group, key)
	for _, attribute := range attributes[:count] {
		i := slices.IndexFunc(typed, func(c Column) bool {
			return c.Reads(string(attribute[0])) && c.Capture == nil && c.Type != JSON
		})
		if i >= 0 {
			names = append(names, typed[i].Name)
		}
	}
	return names
}

// AppendSortKey appends bytes by which a group's lines sort as their rows do by its [Layout.SortColumns].
func (l Layout) AppendSortKey(dst []byte, group *Group, key []byte) []byte {
	attributes, count := l.keyAttributes(group, key)
	for _, attribute := range attributes[:count] {
		cell := TextCell(rawjson.Text(attribute[1]))
		if !cell.Valid {
			cell.Value, _ = Fitter{kind: Double}.Fit(attribute[1])
			cell.Valid = true
		}
		dst = cell.AppendSortKey(dst)
	}
	return dst
}
