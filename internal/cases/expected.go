package cases

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// expectedFile reads JSON documents however an editor, a shell or git has saved them. Its first error stays in err.
type expectedFile struct {
	name      string
	file      *os.File
	documents *json.Decoder
	// ahead is what the decoder has read past the last document, which ended on the line of that number.
	ahead  bytes.Buffer
	number int
	err    error
}

func openExpected(path string) *expectedFile {
	f := &expectedFile{name: filepath.Base(path), number: 1}
	f.file, f.err = os.Open(path)
	text := transform.NewReader(f.file, unicode.BOMOverride(transform.Nop))
	f.documents = json.NewDecoder(io.TeeReader(text, &f.ahead))
	return f
}

// next returns false at the end, and after an error.
func (f *expectedFile) next() (line, bool) {
	if f.err != nil {
		return line{}, false
	}
	start := f.documents.InputOffset()
	var document json.RawMessage
	err := f.documents.Decode(&document)
	ahead := f.ahead.Bytes()
	space := ahead[:len(ahead)-len(rawjson.TrimSpace(ahead))]
	place := fmt.Sprintf("%s:%d", f.name, f.number+bytes.Count(space, []byte("\n")))
	switch {
	case errors.Is(err, io.EOF):
	case err != nil:
		f.err = fmt.Errorf("%s is not JSON: %w", place, err)
	case !utf8.Valid(document):
		f.err = fmt.Errorf("%s is %w", place, rawjson.ErrUTF8)
	default:
		read := f.ahead.Next(int(f.documents.InputOffset() - start))
		f.number += bytes.Count(read, []byte("\n"))
		return line{rawjson.AppendCompact(nil, document), place}, true
	}
	return line{}, false
}

func (f *expectedFile) close() { f.file.Close() }
