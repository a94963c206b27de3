// Package search looks for text in every byte of some files, whatever they are wrapped in.
package search

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/test/harness"
)

// Folder returns the files below a folder that hold any of the texts, in their names or in their bytes.
func Folder(t testing.TB, dir string, texts ...string) (found []string) {
	for _, path := range harness.Files(dir) {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		name, _ := filepath.Rel(dir, path)
		if Holds(t, []byte(name), texts...) || Holds(t, data, texts...) {
			found = append(found, name)
		}
	}
	return found
}

// Holds looks inside gzip, base64, forward's records, Parquet and Avro, to any depth.
func Holds(t testing.TB, data []byte, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(data, []byte(text)) }) ||
		slices.ContainsFunc(inside(t, data), func(part []byte) bool { return Holds(t, part, texts...) })
}

var encoded = regexp.MustCompile(`[A-Za-z0-9+/]{8,}={0,2}`)

func inside(t testing.TB, data []byte) (parts [][]byte) {
	switch {
	case bytes.HasPrefix(data, []byte("PAR1")):
		return parquetValues(t, data)
	case bytes.HasPrefix(data, []byte("Obj\x01")):
		return avroBlocks(t, data)
	}
	if record.FromForward(data, record.Origin{}).IsCompressed() {
		lines := record.LinesOf(data)
		require.False(t, record.FromForward(lines, record.Origin{}).IsCompressed(), "a record cannot be expanded")
		return [][]byte{lines}
	}
	if start := bytes.Index(data, []byte("\x1f\x8b\x08")); start >= 0 {
		if zipped, err := gzip.NewReader(bytes.NewReader(data[start:])); err == nil {
			text, _ := io.ReadAll(zipped) // it may be cut short on purpose
			parts = append(parts, text)
		}
	}
	for _, text := range encoded.FindAll(data, -1) {
		if decoded, err := base64.StdEncoding.AppendDecode(nil, text); err == nil {
			parts = append(parts, decoded)
		}
	}
	return parts
}

// parquetValues returns the text of each column. The statistics are in the footer, which is not compressed.
func parquetValues(t testing.TB, data []byte) (columns [][]byte) {
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	require.NoError(t, err)
	for g := range reader.NumRowGroups() {
		group := reader.RowGroup(g)
		for c := range group.NumColumns() {
			column, err := group.Column(c)
			require.NoError(t, err)
			texts, isText := column.(*file.ByteArrayColumnChunkReader)
			var all []byte
			for isText && texts.HasNext() {
				values := make([]parquet.ByteArray, 1024)
				_, n, err := texts.ReadBatch(int64(len(values)), values, make([]int16, len(values)), nil)
				require.NoError(t, err)
				for _, value := range values[:n] {
					all = append(append(all, value...), '\n')
				}
			}
			columns = append(columns, all)
		}
	}
	return columns
}

// avroBlocks goes by the marker that ends the header and each block.
func avroBlocks(t testing.TB, data []byte) (blocks [][]byte) {
	pieces := bytes.Split(data, data[len(data)-16:])
	if bytes.Contains(pieces[0], []byte("avro.codec\x08null")) {
		return nil
	}
	require.Contains(t, string(pieces[0]), "deflate")
	for _, piece := range pieces[1 : len(pieces)-1] {
		for range 2 { // the count of records, and the size
			_, n := binary.Varint(piece)
			piece = piece[n:]
		}
		block, err := io.ReadAll(flate.NewReader(bytes.NewReader(piece)))
		require.NoError(t, err)
		blocks = append(blocks, block)
	}
	return blocks
}
