package format

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/iceberg-go"
)

// File is a file of rows or of deletes.
type File struct {
	// Sequence is that of the commit that brought its newest rows, or if another engine wrote it, no less than that.
	// A rewrite does not change it.
	Sequence int64
	// Added is when it joined the table. It is zero once that commit's snapshot has expired.
	Added time.Time
	// Outdated says that its rows are of an earlier format.
	Outdated bool

	// foreignSequence is that of the commit in which another engine added it, or 0.
	foreignSequence int64
	data            iceberg.DataFile
	schema          *iceberg.Schema
	// deleted is the deleted rows, and deleteFiles has them, once the table's deletes have been read.
	deleted     Positions
	deleteFiles []*File
	// origins has where each row came from, in a file of a rewrite that has yet to commit.
	origins []rowOrigin
}

// Path is the file's address.
func (f *File) Path() string { return f.data.FilePath() }

// Size is in bytes.
func (f *File) Size() int64 { return f.data.FileSizeBytes() }

// Rows counts the deleted ones too.
func (f *File) Rows() int64 { return f.data.Count() }

// Partition is the same for the files that can be joined.
func (f *File) Partition() string { return spellPartition(int(f.data.SpecID()), f.data.Partition()) }

// Bounds returns the least and the greatest value that a column can have here, or nil where that is not known.
func (f *File) Bounds(column string) (least, most []byte) {
	field, _ := f.schema.FindFieldByName(column)
	return f.data.LowerBoundValues()[field.ID], f.data.UpperBoundValues()[field.ID]
}

// Range is whole numbers from Least to Most.
type Range struct{ Least, Most int64 }

// anyRange stands for bounds that are not known.
var anyRange = Range{math.MinInt64, math.MaxInt64}

// Overlaps reports whether the two have a number in common.
func (r Range) Overlaps(other Range) bool { return r.Least <= other.Most && other.Least <= r.Most }

// Range returns the bounds of an integer column.
func (f *File) Range(column string) Range {
	least, most := f.Bounds(column)
	if len(least) != 8 || len(most) != 8 {
		return anyRange
	}
	return Range{int64(binary.LittleEndian.Uint64(least)), int64(binary.LittleEndian.Uint64(most))}
}

// MayHaveValues reports whether a column can be other than null in any row.
func (f *File) MayHaveValues(column string) bool {
	field, _ := f.schema.FindFieldByName(column)
	return f.data.NullValueCounts()[field.ID] < f.Rows()
}

// CountRows adds up the rows of files, deleted or not.
func CountRows(files []*File) (rows int64) {
	for _, file := range files {
		rows += file.Rows()
	}
	return rows
}

// SizeOf adds up the bytes of files.
func SizeOf(files []*File) (bytes int64) {
	for _, f := range files {
		bytes += f.Size()
	}
	return bytes
}

func (f *File) isDeleteFile() bool { return f.data.ContentType() != iceberg.EntryContentData }
