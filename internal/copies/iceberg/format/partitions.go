package format

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-dev/tailrace/internal/table"
)

// Rows beyond these limits go to files that have no partition. Readers find them all the same, and
// no column with endless values can bury the table in files.
const (
	partitionsInCommit = 100
	partitionsInTable  = 10_000
	partitionKeyBytes  = 256
)

const dayMicros = 24 * 60 * 60 * 1e6

func partitionSpec(schema *iceberg.Schema, columns []string) iceberg.PartitionSpec {
	var fields []iceberg.PartitionField
	for i, name := range columns {
		source, _ := schema.FindFieldByName(name)
		field := iceberg.PartitionField{
			SourceIDs: []int{source.ID}, FieldID: iceberg.PartitionDataIDStart + i,
			Name: name, Transform: iceberg.IdentityTransform{},
		}
		if source.Type.Equals(iceberg.PrimitiveTypes.Timestamp) {
			field.Name, field.Transform = table.DayPrefix+name, iceberg.DayTransform{}
		}
		fields = append(fields, field)
	}
	return iceberg.NewPartitionSpec(fields...)
}

// partition is the place of a file.
type partition struct {
	spec   iceberg.PartitionSpec
	values map[int]any
}

func spellPartition(spec int, values map[int]any) string { return fmt.Sprintf("%d %#v", spec, values) }

// partitioner finds the partition of each row that a writer is given.
type partitioner struct {
	spec  iceberg.PartitionSpec
	parts []partitionPart
	// known has the table's partitions, as [File.Partition] spells them.
	known  map[string]bool
	opened int
}

type partitionPart struct {
	id, column int
	kind       iceberg.Type
	byDay      bool
}

func (t *Table) newPartitioner(fields []iceberg.NestedField) (*partitioner, error) {
	p := &partitioner{spec: t.metadata.PartitionSpec(), known: map[string]bool{}}
	for _, field := range p.spec.Fields() {
		column := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.ID == field.SourceID() })
		byDay := field.Transform.Equals(iceberg.DayTransform{})
		if column < 0 || !byDay && !field.Transform.Equals(iceberg.IdentityTransform{}) {
			return nil, altered("the partitions of %s have changed", t.Name())
		}
		p.parts = append(p.parts, partitionPart{field.FieldID, column, fields[column].Type, byDay})
	}
	for _, file := range t.Files {
		p.known[file.Partition()] = true
	}
	return p, nil
}

// noPartition is the place of the rows beyond the limits. If the table has no spec for it, the first commit
// of such rows adds one. Some engines refuse a table with two specs, so none is kept in reserve.
func (t *Table) noPartition() partition {
	next := 0
	for _, spec := range t.metadata.PartitionSpecs() {
		if spec.NumFields() == 0 {
			return partition{spec: spec}
		}
		next = max(next, spec.ID()+1)
	}
	return partition{spec: iceberg.NewPartitionSpecID(next)}
}

func (t *Table) partitionOf(f *File) partition {
	return partition{*t.metadata.PartitionSpecByID(int(f.data.SpecID())), f.data.Partition()}
}

// appendKey appends bytes that are the same for the rows of one partition.
func (p *partitioner) appendKey(dst []byte, row []table.Cell) []byte {
	for _, part := range p.parts {
		cell := &row[part.column]
		if !cell.Valid {
			dst = append(dst, 0)
			continue
		}
		dst = binary.AppendUvarint(dst, uint64(1+len(cell.Text)))
		dst = append(dst, cell.Text...)
		dst = binary.AppendVarint(dst, part.number(cell))
	}
	return dst
}

func (p partitionPart) number(cell *table.Cell) int64 {
	switch {
	case !p.byDay:
		return cell.Int
	case cell.Int < 0:
		return (cell.Int+1)/dayMicros - 1
	}
	return cell.Int / dayMicros
}

func (p partitionPart) value(cell *table.Cell) any {
	switch {
	case !cell.Valid:
		return nil
	case p.byDay || p.kind.Equals(iceberg.PrimitiveTypes.Date):
		return iceberg.Date(p.number(cell))
	case p.kind.Equals(iceberg.PrimitiveTypes.String):
		return string(cell.Text)
	case p.kind.Equals(iceberg.PrimitiveTypes.Bool):
		return cell.Int != 0
	}
	return cell.Int
}

// open returns the partition of a row whose key is new to the writer, unless that is beyond the limits.
func (p *partitioner) open(key []byte, row []table.Cell) (partition, bool) {
	if p.opened >= partitionsInCommit || len(key) > partitionKeyBytes {
		return partition{}, false
	}
	values := map[int]any{}
	for _, part := range p.parts {
		values[part.id] = part.value(&row[part.column])
	}
	if len(p.known) >= partitionsInTable && !p.known[spellPartition(p.spec.ID(), values)] {
		return partition{}, false
	}
	p.opened++
	return partition{p.spec, values}, true
}
