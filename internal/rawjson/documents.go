package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

// Why a document is refused. None quotes the document.
var (
	ErrUTF8    = errors.New("not valid UTF-8")
	ErrSyntax  = errors.New("not valid JSON")
	ErrNesting = fmt.Errorf("nested deeper than the limit of %d levels", limits.Nesting)
	ErrSize    = fmt.Errorf("larger than the limit of %d MiB for one line", limits.Line>>20)
)

// First returns the JSON value that data starts with, after any white space, checking its grammar alone.
func First(data []byte) ([]byte, error) {
	data = TrimSpace(data)
	end, _ := scan(data)
	if end < 0 {
		return nil, ErrSyntax
	}
	return data[:end], nil
}

// Document is a part of some input, as it was written.
type Document struct {
	Data   []byte
	spaced bool
}

// Compact returns a valid document without the white space between its tokens: itself if it has
// none, else a copy in scratch.
func (d Document) Compact(scratch *[]byte) []byte {
	if !d.spaced {
		return d.Data
	}
	*scratch = AppendCompact((*scratch)[:0], d.Data)
	return *scratch
}

// Check returns an error unless data is exactly one document in valid UTF-8.
func Check(data []byte) error {
	data = TrimSpace(data)
	if value, err := First(data); err != nil || len(TrimSpace(data[len(value):])) > 0 {
		return syntaxError(data)
	}
	return CheckText(data)
}

// CheckText returns an error unless data is valid UTF-8 and fits in a line.
func CheckText(data []byte) error {
	switch {
	case len(data) > limits.Line:
		return ErrSize
	case !utf8.Valid(data):
		return ErrUTF8
	}
	return nil
}

// Documents yields each document in data, however they are indented or joined. What is not one is
// yielded with an error, up to the next line that opens an object or array in its first column.
// Resuming anywhere else could pass off a broken document's insides as documents, out of
// redaction's reach.
func Documents(data []byte) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		rest := TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
		// Once something is broken, no attempt reads past a fresh start, which keeps the work linear.
		reach, sound, bad := len(rest), 0, 0
		for len(rest) > 0 {
			if reach <= 0 {
				reach = FreshStart(rest)
			}
			end, spaced := scan(rest[:reach])
			if end > 0 && sound <= 0 {
				sound = standsAlone(rest[:reach], end)
			}
			var err error
			if end > 0 && sound > 0 {
				err = CheckText(rest[:end])
			} else {
				end = len(rest)
				if bad++; bad < limits.BadDocuments {
					end = FreshStart(rest)
				}
				end, reach = len(bytes.TrimRight(rest[:end], " \t\r\n")), 0
				err = syntaxError(rest[:end])
			}
			if !yield(Document{rest[:end], spaced}, err) {
				return
			}
			read := len(rest)
			rest = TrimSpace(rest[end:])
			read -= len(rest)
			reach, sound = reach-read, sound-read
		}
	}
}

// standsAlone returns how far data is known to hold whole documents, given a valid value up to end,
// or 0 if that value only begins something else: a part of a larger value, or a log line such as
// "404 not found".
func standsAlone(data []byte, end int) int {
	for object := data[0] == '{'; ; {
		next := TrimSpace(data[end:])
		start := len(data) - len(next)
		switch {
		case len(next) == 0:
			return end
		case next[0] == ',' || next[0] == ':' || next[0] == '}' || next[0] == ']':
			return 0
		case object || bytes.IndexByte(data[end:start], '\n') >= 0:
			return end
		}
		value, err := First(next)
		if err != nil {
			return 0
		}
		end = start + len(value)
	}
}

// FreshStart returns the offset of the next line that begins with a bracket, or len(data).
func FreshStart(data []byte) int {
	for pos := 0; ; {
		n := bytes.IndexByte(data[pos:], '\n')
		if pos += n + 1; n < 0 || pos == len(data) {
			return len(data)
		}
		if data[pos] == '{' || data[pos] == '[' {
			return pos
		}
	}
}

func syntaxError(data []byte) error {
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(data, new(json.RawMessage)); {
	case !errors.As(err, &syntax):
		return ErrSyntax
	case TooDeep(syntax):
		return ErrNesting
	case !utf8.Valid(data):
		return ErrUTF8
	}
	return fmt.Errorf("%w at byte %d", ErrSyntax, syntax.Offset)
}

// TooDeep reports whether encoding/json stopped at its nesting limit. Only the message tells.
func TooDeep(err *json.SyntaxError) bool { return strings.Contains(err.Error(), "max depth") }

// TrimSpace drops leading JSON white space.
func TrimSpace(data []byte) []byte {
	for len(data) > 0 && isSpace(data[0]) {
		data = data[1:]
	}
	return data
}
