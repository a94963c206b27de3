package format

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/iceberg-go"
)

// download reads a stored file, and answers from a part that it holds where it can.
type download struct {
	ctx     context.Context
	catalog *Catalog
	file    *File
	held    []byte
	start   int64
}

func (d download) ReadAt(into []byte, offset int64) (int, error) {
	if from := offset - d.start; from >= 0 && from+int64(len(into)) <= int64(len(d.held)) {
		return copy(into, d.held[from:]), nil
	}
	return len(into), d.catalog.Storage.ReadAt(d.ctx, d.file.Path(), into, offset)
}

// holding returns a download that has a part, for the price of at most one request.
func (d download) holding(start, end int64) (download, error) {
	if start >= d.start && end <= d.start+int64(len(d.held)) {
		return d, nil
	}
	part := make([]byte, end-start)
	_, err := d.ReadAt(part, start)
	d.held, d.start = part, start
	return d, err
}

func (d download) open(options ...file.ReadOption) (*file.Reader, error) {
	return file.NewParquetReader(io.NewSectionReader(d, 0, d.file.Size()), options...)
}

// parquetFile is a file whose footer has been read.
type parquetFile struct {
	download
	metadata *metadata.FileMetaData
	// columns has each column's index by its field id, which unlike its name never changes.
	columns map[int]int
}

func (c *Catalog) openParquet(ctx context.Context, f *File) (p parquetFile, err error) {
	const footerBytes = 128 << 10
	p.download = download{ctx: ctx, catalog: c, file: f}
	if f.Size() <= smallBytes {
		p.held, err = c.read(ctx, f.Path())
	} else {
		p.download, err = p.holding(f.Size()-footerBytes, f.Size())
	}
	if err != nil {
		return p, err
	}
	reader, err := p.open()
	if err != nil {
		return p, err
	}
	p.metadata = reader.MetaData()
	p.columns = map[int]int{}
	for i := range p.metadata.Schema.NumColumns() {
		p.columns[int(p.metadata.Schema.Column(i).SchemaNode().FieldID())] = i
	}
	return p, nil
}

// rowGroup is one of a scan's.
type rowGroup struct {
	parquetFile
	// file is its file's index in the scan, and index its own in the file.
	file, index int
	// first is the position of its first row.
	first int64

	// fetched is closed once there is a cursor for each column that the file has.
	fetched chan struct{}
	cursors []cursor
	readers []file.ColumnChunkReader
}

func (g *rowGroup) rows() int64 { return g.metadata.RowGroup(g.index).NumRows() }

// chunk returns nil for a column that the file lacks.
func (g *rowGroup) chunk(field iceberg.NestedField) *metadata.ColumnChunkMetaData {
	column, ok := g.columns[field.ID]
	if !ok {
		return nil
	}
	chunk, _ := g.metadata.RowGroup(g.index).ColumnChunk(column) // the library's reader meets any error again
	return chunk
}

func (g *rowGroup) rangeOf(field iceberg.NestedField) Range {
	if chunk := g.chunk(field); chunk != nil {
		statistics, _ := chunk.Statistics()
		if ints, ok := statistics.(*metadata.Int64Statistics); ok && ints.HasMinMax() {
			return Range{ints.Min(), ints.Max()}
		}
	}
	return anyRange
}

// requestBytes is about what can be downloaded for the price of one more request.
const requestBytes = 1 << 20

// hold downloads the columns in one request, unless what else that would bring costs more than a request for each.
func (g *rowGroup) hold(fields []iceberg.NestedField) (download, error) {
	start, end, needed := g.download.file.Size(), int64(0), int64(0)
	for _, field := range fields {
		chunk := g.chunk(field)
		if chunk == nil {
			continue
		}
		offset := chunk.DataPageOffset()
		if chunk.HasDictionaryPage() && chunk.DictionaryPageOffset() > 0 {
			offset = min(offset, chunk.DictionaryPageOffset())
		}
		start = min(start, offset)
		end = max(end, offset+chunk.TotalCompressedSize())
		needed += chunk.TotalCompressedSize()
	}
	if needed == 0 || end-start > 2*needed+int64(len(fields)-1)*requestBytes {
		return g.download, nil
	}
	return g.holding(start, end)
}

func (g *rowGroup) fetch(fields []iceberg.NestedField) error {
	held, err := g.hold(fields)
	if err != nil {
		return err
	}
	reader, err := held.open(file.WithMetadata(g.metadata))
	if err != nil {
		return err
	}
	group := reader.RowGroup(g.index)
	g.cursors = make([]cursor, len(fields))
	for i, field := range fields {
		index, ok := g.columns[field.ID]
		if !ok {
			continue
		}
		column, err := group.Column(index)
		if err != nil {
			return err
		}
		g.readers = append(g.readers, column)
		if g.cursors[i], err = newCursor(column); err != nil {
			return err
		}
	}
	close(g.fetched)
	return nil
}

// close gives the library its buffers back.
func (g *rowGroup) close() {
	for _, reader := range g.readers {
		_ = reader.Close()
	}
}
