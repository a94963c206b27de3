package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// scanner reads a stream of JSON through a window that grows only to hold one value.
type scanner struct {
	source io.Reader
	window []byte // unread bytes
	store  []byte
	line   int
	err    error // the source's, io.EOF at its end
}

func newScanner(source io.Reader) *scanner {
	return &scanner{source: source, store: make([]byte, 256<<10), line: 1}
}

func (s *scanner) ended() bool { return s.err != nil }

// fill reads more, and reports whether there was any.
func (s *scanner) fill() bool {
	if s.ended() {
		return false
	}
	unread := len(s.window)
	if unread > len(s.store)/2 {
		s.store = slices.Grow(s.store, len(s.store))[:2*len(s.store)]
	}
	copy(s.store, s.window)
	// A short wait keeps a pipe live; a long value is worth reading in long strides.
	n, err := io.ReadAtLeast(s.source, s.store[unread:], max(1, unread/(64<<10)*(32<<10)))
	if errors.Is(err, io.ErrUnexpectedEOF) && n > 0 {
		err = nil // the next read says whether that was the end or a fault
	}
	s.window, s.err = s.store[:unread+n], err
	return n > 0
}

func (s *scanner) advance(n int) {
	s.line += bytes.Count(s.window[:n], []byte("\n"))
	s.window = s.window[n:]
}

// peek skips white space and returns the next byte, if there is one.
func (s *scanner) peek() (byte, bool) {
	for {
		if s.advance(len(s.window) - len(rawjson.TrimSpace(s.window))); len(s.window) > 0 {
			return s.window[0], true
		}
		if !s.fill() {
			return 0, false
		}
	}
}

func (s *scanner) skip(b byte) bool {
	next, ok := s.peek()
	if ok = ok && next == b; ok {
		s.advance(1)
	}
	return ok
}

// value returns the next value without taking it. It is valid until the next read.
func (s *scanner) value() ([]byte, error) {
	for s.peek(); ; {
		value, err := rawjson.First(s.window)
		// A number that ends with the window may go on beyond it.
		if err == nil && (s.ended() || len(value) < len(s.window)) {
			return value, nil
		}
		var syntax *json.SyntaxError
		if err != nil && errors.As(json.NewDecoder(bytes.NewReader(s.window)).Decode(new(json.RawMessage)), &syntax) {
			return nil, s.syntaxError(syntax)
		}
		if len(s.window) > limits.Line {
			return nil, fmt.Errorf("the document is %w", rawjson.ErrSize)
		}
		if !s.fill() && err != nil {
			return nil, fmt.Errorf("%w: the file ends inside this document", rawjson.ErrSyntax)
		}
	}
}

func (s *scanner) syntaxError(syntax *json.SyntaxError) error {
	if rawjson.TooDeep(syntax) {
		return rawjson.ErrNesting
	}
	if below := bytes.Count(s.window[:max(syntax.Offset-1, 0)], []byte("\n")); below > 0 {
		return fmt.Errorf("%w: on line %d, %w", rawjson.ErrSyntax, s.line+below, syntax)
	}
	return fmt.Errorf("%w: %w", rawjson.ErrSyntax, syntax)
}

// restOfLine returns what is left of the line, with its end, without taking it.
func (s *scanner) restOfLine() ([]byte, error) {
	for {
		if end := bytes.IndexByte(s.window, '\n'); end >= 0 {
			return s.window[:end+1], nil
		}
		if len(s.window) > limits.Line {
			return nil, rawjson.ErrSize
		}
		if !s.fill() {
			return s.window, nil
		}
	}
}

// resume skips a broken document, by the rule of rawjson.Documents.
func (s *scanner) resume() {
	for len(s.window) > 0 {
		if next := rawjson.FreshStart(s.window); next < len(s.window) {
			s.advance(next)
			return
		}
		if s.advance(len(s.window) - 1); !s.fill() { // the last byte may be the line end before a fresh start
			s.advance(1)
		}
	}
}
