package table

import "slices"

// Omissions is what the typed columns of some rows leave out. Each row still has its whole item as JSON. It holds
// names and counts but no value, so that it can be stored where no erasure reaches.
type Omissions struct {
	// Rows counts those in which a column is null for a value.
	Rows    int64         `json:"rows,omitempty"`
	Columns []LossyColumn `json:"columns,omitempty"`
	// BeyondLimit counts the values that have no column because the table has [MostInferred], and Wanted has
	// columns for the first few.
	BeyondLimit int64    `json:"beyondLimit,omitempty"`
	Wanted      []Column `json:"wanted,omitempty"`
	// UnderDataNames counts the values that have no column because their name is itself data.
	UnderDataNames int64 `json:"underDataNames,omitempty"`
}

// LossyColumn is a column that lacks some of its values.
type LossyColumn struct {
	Column
	// Nulls counts the values that it has as null, and Rounded those of which an inferred type rounds away much.
	Nulls   int64 `json:"nulls,omitempty"`
	Rounded int64 `json:"rounded,omitempty"`
	// Wider is a type that holds them, and the column's other values too.
	Wider Type `json:"wider"`
}

// Widened returns the column with the type that holds all its values.
func (c LossyColumn) Widened() Column {
	c.Type = c.Wider
	return c.Column
}

const mostWanted = 5

// Any reports whether anything is left out.
func (o Omissions) Any() bool { return len(o.Columns) > 0 || o.BeyondLimit+o.UnderDataNames > 0 }

// AddNulls notes that a column is null for a value, in that many rows.
func (o *Omissions) AddNulls(column Column, value []byte, rows int64) {
	o.merge(LossyColumn{Column: column, Nulls: rows, Wider: column.Type.widened(value)})
}

// AddRounded notes a value that a column has rounded, if the column's type was ours to choose and loses much of it.
func (o *Omissions) AddRounded(column Column, value []byte) {
	if column.Inferred && column.Type.isTooCoarse(value) {
		o.merge(LossyColumn{Column: column, Rounded: 1, Wider: column.Type.widened(value)})
	}
}

// addUnplaced notes the values of the picker's row that have no column.
func (o *Omissions) addUnplaced(p *picker) {
	o.UnderDataNames += p.underDataNames
	o.BeyondLimit += int64(len(p.beyondLimit))
	for _, s := range p.beyondLimit {
		known := func(c Column) bool { return slices.Equal(c.Path, s.path) }
		if len(o.Wanted) < mostWanted && !slices.ContainsFunc(o.Wanted, known) {
			o.want([]Column{wanted(s)})
		}
	}
}

func (o *Omissions) want(columns []Column) {
	for _, column := range columns {
		known := slices.ContainsFunc(o.Wanted, func(other Column) bool { return other.Name == column.Name })
		if !known && len(o.Wanted) < mostWanted {
			o.Wanted = append(o.Wanted, column)
		}
	}
}

// Merge adds those of other rows of the same table.
func (o *Omissions) Merge(other Omissions) {
	o.Rows += other.Rows
	o.BeyondLimit += other.BeyondLimit
	o.UnderDataNames += other.UnderDataNames
	for _, column := range other.Columns {
		o.merge(column)
	}
	o.want(other.Wanted)
}

func (o *Omissions) merge(column LossyColumn) {
	i := slices.IndexFunc(o.Columns, func(c LossyColumn) bool { return c.Name == column.Name })
	if i < 0 {
		o.Columns = append(o.Columns, column)
		return
	}
	known := &o.Columns[i]
	known.Nulls += column.Nulls
	known.Rounded += column.Rounded
	if known.Wider == column.Wider {
		return
	}
	if wider := column.Type.wider(); slices.Index(wider, column.Wider) > slices.Index(wider, known.Wider) {
		known.Wider = column.Wider
	}
}

// wider returns the types that hold this one's values and more. Each holds more than the one before.
func (t Type) wider() []Type {
	precision, scale, isDecimal := t.Decimal()
	withinUsual := t == Integer || isDecimal && scale <= usualScale && precision-scale <= usualWhole
	switch {
	case withinUsual && t != usualDecimal:
		return []Type{usualDecimal, Double, String, JSON}
	case isDecimal:
		return []Type{Double, String, JSON}
	case t == Date || t == EpochSeconds || t == EpochMillis:
		return []Type{Timestamp, String, JSON}
	}
	return []Type{String, JSON}
}

// widened returns the first of the wider types that holds a value.
func (t Type) widened(value []byte) Type {
	for _, wider := range t.wider() {
		_, outcome := Column{Type: wider}.Fitter().Fit(value)
		if outcome == Fits || outcome == Rounded && !wider.isTooCoarse(value) {
			return wider
		}
	}
	return JSON
}

// isTooCoarse reports whether a decimal that rounds a number loses its cents, or most of it.
func (t Type) isTooCoarse(value []byte) bool {
	_, scale, isDecimal := t.Decimal()
	text := scalarText(value)
	n, _ := parseNumber(text)
	return isDecimal && (scale < centsScale || n.vanishes(scale)) && !isFloatResidue(n, text)
}
