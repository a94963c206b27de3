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

	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// line is compact JSON, with the place where it is expected or that of the input which gave it.
type line struct {
	text  []byte
	place string
}

// output is a chain.Output that keeps what a case's input gives.
type output struct {
	// hasLake says that lines are the lake's, so that Splunk's events are kept apart.
	hasLake       bool
	place         string
	lines, events []line
	quarantined   int
	// delivered has the lines without the notes of what was refused.
	delivered [][]byte
	// tables has what they make of the SQL tables, if there are any.
	tables []line
}

func (o *output) Line(text []byte) {
	text = bytes.Clone(text)
	o.lines = append(o.lines, line{text, o.place})
	o.delivered = append(o.delivered, text)
}

func (o *output) Event(text []byte) {
	if o.hasLake {
		o.events = append(o.events, line{bytes.Clone(text), o.place})
	} else {
		o.Line(text)
	}
}

func (o *output) Refuse(refusal chain.Refusal) {
	o.quarantined++
	text := rawjson.AppendString([]byte(`{"quarantined":`), o.place)
	text = rawjson.AppendString(append(text, `,"reason":`...), bytes.ToValidUTF8([]byte(refusal.Reason()), []byte("?")))
	o.lines = append(o.lines, line{append(text, '}'), o.place})
}

// readLines takes JSON documents however an editor, a shell or git has saved them.
func readLines(path string) (lines []line, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	number, counted := 1, 0
	for documents := json.NewDecoder(bytes.NewReader(text)); ; {
		start := len(text) - len(rawjson.TrimSpace(text[documents.InputOffset():]))
		number += bytes.Count(text[counted:start], []byte("\n"))
		counted = start
		place := fmt.Sprintf("%s:%d", filepath.Base(path), number)

		var document json.RawMessage
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s is not JSON: %w", place, err)
		}
		if !utf8.Valid(document) {
			return nil, fmt.Errorf("%s is %w", place, rawjson.ErrUTF8)
		}
		lines = append(lines, line{rawjson.AppendCompact(nil, document), place})
	}
}

func writeLines(path string, lines []line) error {
	var text []byte
	for _, l := range lines {
		text = append(append(text, l.text...), '\n')
	}
	return os.WriteFile(path, text, 0o644)
}
