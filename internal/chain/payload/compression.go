package payload

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

var errExpanded = fmt.Errorf("the record expands past the limit of %d MiB", limits.Expanded>>20)

const mostLayers = 4

var compressions = [...]struct{ name, magic string }{
	{"gzip", "\x1f\x8b"}, {"zstd", "\x28\xb5\x2f\xfd"}, {"snappy", "\xff\x06\x00\x00sNaPpY"},
	{"lz4", "\x04\x22\x4d\x18"}, {"xz", "\xfd7zXZ"}, {"zip", "PK\x03\x04"},
}

// compressionOf names the compression that data is in, or returns "".
func compressionOf(data []byte) string {
	if len(data) < 2 || data[0] == '{' {
		return ""
	}
	// zlib's header is a method, a checksum and no dictionary, which text such as "x^2" has too.
	if data[0]&0x8f == 8 && data[1]&0x20 == 0 && (int(data[0])<<8|int(data[1]))%31 == 0 && !utf8.Valid(data) {
		return "zlib"
	}
	for i := range compressions {
		if known := &compressions[i]; data[0] == known.magic[0] && bytes.HasPrefix(data, []byte(known.magic)) {
			return known.name
		}
	}
	if len(data) > 10 && string(data[:3]) == "BZh" && string(data[4:10]) == "1AY&SY" {
		return "bzip2"
	}
	return ""
}

// expander expands the compressed parts of one record into memory that they share, and that the
// next record reuses.
type expander struct {
	expanded bytes.Buffer
	gzip     gzip.Reader
	zstd     *zstd.Decoder
}

func (e *expander) reset() { e.expanded.Reset() }

// expand undoes each layer of compression, such as the gzip that Firehose puts around CloudWatch's.
func (e *expander) expand(data []byte) ([]byte, error) {
	for range mostLayers {
		compression := compressionOf(data)
		if compression == "" {
			break
		}
		if compression != "gzip" && compression != "zlib" && compression != "zstd" {
			return nil, fmt.Errorf("the record is in %s; use gzip, zlib or zstd, or payload: bytes", compression)
		}
		contents, err := e.open(compression, bytes.NewReader(data))
		start := e.expanded.Len()
		if err == nil {
			_, err = e.expanded.ReadFrom(io.LimitReader(contents, int64(limits.Expanded+1-start)))
		}
		switch {
		case e.expanded.Len() > limits.Expanded:
			return nil, errExpanded
		case err != nil:
			return nil, fmt.Errorf("broken %s: %w", compression, err)
		}
		data = e.expanded.Bytes()[start:]
	}
	return data, nil
}

func (e *expander) open(compression string, data io.Reader) (_ io.Reader, err error) {
	switch compression {
	case "gzip":
		return &e.gzip, e.gzip.Reset(data)
	case "zlib":
		return zlib.NewReader(data)
	}
	if e.zstd == nil {
		e.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(limits.Expanded))
		if err != nil {
			return nil, err
		}
	}
	return e.zstd, e.zstd.Reset(data)
}
