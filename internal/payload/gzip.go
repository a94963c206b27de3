package payload

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

// IsGzip reports whether data starts as gzip does. No UTF-8 text can.
func IsGzip(data []byte) bool { return len(data) > 1 && data[0] == 0x1f && data[1] == 0x8b }

// Gunzipper expands one record at a time into memory that it reuses.
type Gunzipper struct {
	reader   gzip.Reader
	expanded bytes.Buffer
}

// Expand returns the contents of data, valid until the next call.
func (g *Gunzipper) Expand(data []byte) ([]byte, error) {
	g.expanded.Reset()
	err := g.reader.Reset(bytes.NewReader(data))
	if err == nil {
		_, err = g.expanded.ReadFrom(io.LimitReader(&g.reader, limits.Expanded+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("broken gzip: %w", err)
	case g.expanded.Len() > limits.Expanded:
		return nil, fmt.Errorf("gzip expands past the limit of %d MiB for one record", limits.Expanded>>20)
	}
	return g.expanded.Bytes(), nil
}
