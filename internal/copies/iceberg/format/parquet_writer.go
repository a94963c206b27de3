package format

import (
	"bufio"
	"context"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/spill"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// fileSchema is what the files of one writer have in common.
type fileSchema struct {
	content    iceberg.ManifestEntryContent
	schema     *iceberg.Schema
	properties iceberg.Properties
	encodings  []encoding
	root       *schema.GroupNode
	options    *parquet.WriterProperties
	// boundedTexts has the index of each text column that has bounds.
	boundedTexts []int
	// referencedFile is the data file that a delete file is for.
	referencedFile *string
	// outdated has the files named as those of format 1.
	outdated bool
}

// distinct has the columns whose values seldom repeat, for which a dictionary would only cost time.
var distinct = []string{
	table.ItemKey, table.Item, table.Old, table.Seq, table.ID, table.Time, table.Micros, table.Digest,
	positionColumn,
}

func newFileSchema(
	content iceberg.ManifestEntryContent, fields []iceberg.NestedField, properties iceberg.Properties,
) (*fileSchema, error) {
	s := &fileSchema{content: content, schema: iceberg.NewSchema(0, fields...), properties: properties}
	options := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(1),
		parquet.WithDictionaryPageSizeLimit(64 << 10), parquet.WithDataPageSize(256 << 10),
	}
	for _, name := range distinct {
		options = append(options, parquet.WithDictionaryFor(name, false))
	}
	var nodes schema.FieldList
	for i, field := range fields {
		e, err := encodingOf(field)
		if err != nil {
			return nil, err
		}
		node, err := e.node(field)
		if err != nil {
			return nil, err
		}
		s.encodings = append(s.encodings, e)
		nodes = append(nodes, node)
		isText := e.physical == parquet.Types.ByteArray
		if isText {
			options = append(options, parquet.WithStatsFor(field.Name, false))
		}
		if isText && properties[metricsProperty(field.Name)] != "none" {
			s.boundedTexts = append(s.boundedTexts, i)
		}
	}
	s.options = parquet.NewWriterProperties(options...)
	var err error
	s.root, err = schema.NewGroupNode("table", parquet.Repetitions.Required, nodes, -1)
	return s, err
}

// fileWriter is the rows of one partition on their way into files.
type fileWriter struct {
	*fileSchema
	partition partition
	vectors   []vector
	// rows and bytes measure what is in the vectors.
	rows, bytes int

	// The file that is being written is on disk, so that memory does not follow its size.
	temp     *os.File
	buffered *bufio.Writer
	parquet  *file.Writer
	bounds   []textBounds
}

func (s *fileSchema) newFileWriter(p partition) *fileWriter {
	o := &fileWriter{fileSchema: s, partition: p, vectors: make([]vector, len(s.encodings))}
	for i, e := range s.encodings {
		o.vectors[i].encoding = e
	}
	return o
}

func (w *fileWriter) add(row []table.Cell) (bytes int) {
	for i := range w.vectors {
		bytes += w.vectors[i].add(&row[i])
	}
	w.rows++
	w.bytes += bytes
	return bytes
}

func (w *fileWriter) begin() (err error) {
	if w.temp, err = spill.TempFile(); err != nil {
		return err
	}
	w.buffered = bufio.NewWriterSize(w.temp, 64<<10)
	w.parquet, err = file.NewParquetWriterWithError(w.buffered, w.root, file.WithWriterProps(w.options))
	return err
}

// flush writes the vectors as a row group.
func (w *fileWriter) flush() error {
	if w.rows == 0 {
		return nil
	}
	if w.parquet == nil {
		if err := w.begin(); err != nil {
			return err
		}
	}
	for _, column := range w.boundedTexts {
		w.bounds = append(w.bounds, w.vectors[column].textBounds(w.parquet.NumRowGroups(), column))
	}
	group, err := w.parquet.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for i := range w.vectors {
		column, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := w.vectors[i].writeTo(column); err != nil {
			return err
		}
		w.vectors[i].reset()
	}
	w.rows, w.bytes = 0, 0
	return group.Close()
}

// finish stores the file, and returns its description.
func (w *fileWriter) finish(ctx context.Context, t *Table) (iceberg.DataFile, error) {
	defer w.discard()
	footer, err := w.parquet.FileMetadata() // which shares its row groups with the footer that Close writes
	if err != nil {
		return nil, err
	}
	for _, bounds := range w.bounds {
		bounds.writeTo(footer)
	}
	if err := w.parquet.Close(); err != nil {
		return nil, err
	}
	if err := w.buffered.Flush(); err != nil {
		return nil, err
	}
	name := uuid.NewString()
	if !w.outdated {
		name += currentMark
	}
	address := t.Location() + "/data/" + name + ".parquet"
	size := w.parquet.TotalBytesWritten()
	if err := t.catalog.upload(ctx, address, io.NewSectionReader(w.temp, 0, size)); err != nil {
		return nil, err
	}
	return icetable.DataFileFromMetadata(icetable.DataFileArgs{
		Schema: w.schema, Spec: w.partition.spec, PartitionValues: w.partition.values, Content: w.content,
		Format: iceberg.ParquetFile, FormatVersion: 2, Metadata: footer, Properties: w.properties,
		FilePath: address, FileSize: size, ReferencedDataFile: w.referencedFile,
	})
}

func (w *fileWriter) discard() {
	if w.temp != nil {
		_ = w.temp.Close()
	}
	w.temp, w.parquet, w.bounds = nil, nil, nil
}

func (c *Catalog) upload(ctx context.Context, address string, contents *io.SectionReader) error {
	if contents.Size() > smallBytes {
		return c.Storage.Write(ctx, address, contents)
	}
	whole := make([]byte, contents.Size())
	if _, err := io.ReadFull(contents, whole); err != nil {
		return err
	}
	return c.write(ctx, address, whole)
}
