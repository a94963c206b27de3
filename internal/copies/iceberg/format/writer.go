package format

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-dev/tailrace/internal/table"
)

const (
	// FileBytes is the size at which a file is ended.
	FileBytes = 128 << 20
	// bufferBytes bounds the rows that a writer holds in memory, and so a row group.
	bufferBytes = 64 << 20
)

// Writer turns rows into the files of a change.
type Writer struct {
	change     *Change
	fileSchema *fileSchema
	// sequence is the one that the files keep, or 0 for the commit's own.
	sequence int64

	// partitioner is nil if all rows go to the first output.
	partitioner *partitioner
	byKey       map[string]*fileWriter
	key         []byte
	fileWriters []*fileWriter
	buffered    int
}

// NewWriter returns a writer of rows that have those columns, in that order. The table's others are null.
func (c *Change) NewWriter(columns []string) (*Writer, error) {
	fields, err := fieldsOf(c.schema, columns)
	if err != nil {
		return nil, err
	}
	p, err := c.table.newPartitioner(fields)
	if err != nil {
		return nil, err
	}
	w, err := c.newWriter(fields, c.table.noPartition())
	if err == nil && len(p.parts) > 0 {
		w.partitioner, w.byKey = p, map[string]*fileWriter{}
	}
	return w, err
}

func (c *Change) newWriter(fields []iceberg.NestedField, p partition) (*Writer, error) {
	s, err := newFileSchema(iceberg.EntryContentData, fields, c.allProperties())
	if err != nil {
		return nil, err
	}
	w := &Writer{change: c, fileSchema: s, fileWriters: []*fileWriter{s.newFileWriter(p)}}
	c.writers = append(c.writers, w)
	return w, nil
}

func fieldsOf(schema *iceberg.Schema, columns []string) (fields []iceberg.NestedField, err error) {
	for _, name := range columns {
		field, ok := schema.FindFieldByName(name)
		if !ok {
			return nil, altered("the column %s is gone", name)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// CopyFrom says that the rows will be those of the files, as they are. If any is outdated, so are the new files.
func (w *Writer) CopyFrom(files []*File) { w.fileSchema.outdated = AnyOutdated(files) }

// Add copies a row.
func (w *Writer) Add(ctx context.Context, row []table.Cell) error {
	w.buffered += w.fileWriterFor(row).add(row)
	if w.buffered < bufferBytes {
		return nil
	}
	fullest := slices.MaxFunc(w.fileWriters, func(a, b *fileWriter) int { return cmp.Compare(a.bytes, b.bytes) })
	w.buffered -= fullest.bytes
	if err := fullest.flush(); err != nil {
		return err
	}
	if w.buffered > bufferBytes/8 { // the others need the memory
		fullest.vectors = w.fileSchema.newFileWriter(fullest.partition).vectors
	}
	if fullest.parquet.TotalBytesWritten() >= FileBytes {
		return w.finish(ctx, fullest)
	}
	return ctx.Err()
}

func (w *Writer) fileWriterFor(row []table.Cell) *fileWriter {
	if w.partitioner == nil {
		return w.fileWriters[0]
	}
	w.key = w.partitioner.appendKey(w.key[:0], row)
	if o := w.byKey[string(w.key)]; o != nil {
		return o
	}
	p, ok := w.partitioner.open(w.key, row)
	if !ok {
		return w.fileWriters[0]
	}
	o := w.fileSchema.newFileWriter(p)
	w.byKey[string(w.key)] = o
	w.fileWriters = append(w.fileWriters, o)
	return o
}

func (w *Writer) finish(ctx context.Context, o *fileWriter) error {
	if err := o.flush(); err != nil || o.parquet == nil {
		return err
	}
	data, err := o.finish(ctx, w.change.table)
	if err != nil {
		return err
	}
	w.change.added = append(w.change.added, &File{data: data, schema: w.fileSchema.schema, Sequence: w.sequence})
	return nil
}

// close stores the files that are not full.
func (w *Writer) close(ctx context.Context) error {
	for len(w.fileWriters) > 0 {
		if err := w.finish(ctx, w.fileWriters[0]); err != nil {
			return err
		}
		w.fileWriters[0] = nil
		w.fileWriters = w.fileWriters[1:]
	}
	w.byKey = nil
	return nil
}
