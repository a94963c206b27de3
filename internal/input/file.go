package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// file finds the documents and the lists of records in one file.
type file struct {
	*Reader
	*scanner
	name    string
	yield   func(Item) bool
	stopped bool
	export  *record.Origin
}

func (f *file) emit(line int, r record.Record, err error) {
	f.stopped = f.stopped || !f.yield(Item{Record: r, File: f.name, Line: line, Err: err})
}

func (f *file) read() bool {
	if _, isEvent := f.savedList(); f.chain.Payload == config.Text && !isEvent {
		f.readLines()
	} else {
		f.readDocuments()
	}
	if !errors.Is(f.err, io.EOF) && f.err != nil {
		f.emit(f.line, record.Record{}, fmt.Errorf("cannot read on: %w", f.err))
	}
	return !f.stopped
}

// readBytes takes a file as one record, untouched, unless it is a saved event.
func (f *file) readBytes(stream io.Reader) bool {
	var seen bytes.Buffer
	tee := &struct{ io.Reader }{io.TeeReader(stream, &seen)}
	if text, err := decoded(tee); err == nil {
		f.scanner = newScanner(text)
		if _, isEvent := f.savedList(); isEvent {
			tee.Reader = stream
			return f.read()
		}
	}
	_, err := seen.ReadFrom(io.LimitReader(stream, limits.Line))
	if err == nil && seen.Len() >= limits.Line {
		err = rawjson.ErrSize
	}
	f.emit(0, f.fromPayload(seen.Bytes(), f.now), err)
	return !f.stopped
}

func (f *file) readLines() {
	for !f.stopped {
		line, err := f.restOfLine()
		if err != nil || len(line) == 0 {
			if err != nil {
				f.emit(f.line, record.Record{}, err)
			}
			return
		}
		if len(bytes.TrimSpace(line)) > 0 {
			f.emit(f.line, f.fromPayload(line, f.now), nil)
		}
		f.advance(len(line))
	}
}

func (f *file) readDocuments() {
	for !f.stopped {
		if _, more := f.peek(); !more {
			return
		}
		if err := f.document(true); err != nil {
			f.emit(f.line, record.Record{}, err)
			f.resume()
		}
	}
}

// document reads a saved event or scan, an array at the top of the file, or a plain document.
func (f *file) document(top bool) error {
	f.peek()
	if list, ok := f.savedList(); ok {
		f.advance(list.start)
		if err := f.elements(func() error { return f.take(list.convert) }); err != nil {
			return err
		}
		return f.restOfObject()
	}
	if top && f.window[0] == '[' {
		return f.elements(func() error { return f.document(false) })
	}
	if top && f.window[0] != '{' {
		if err := f.wholeLine(); err != nil {
			return err
		}
	}
	return f.take((*file).fromDocument)
}

// wholeLine refuses a line that only starts as JSON does, such as "404 not found".
func (f *file) wholeLine() error {
	line, err := f.restOfLine()
	for _, bad := range rawjson.Documents(line) {
		return errors.Join(err, bad)
	}
	return err
}

func (f *file) take(convert converter) error {
	value, err := f.value()
	if err != nil {
		return err
	}
	r, err := convert(f, value)
	f.emit(f.line, r, err)
	f.advance(len(value))
	return nil
}

func (f *file) elements(element func() error) error {
	f.skip('[')
	for first := true; !f.stopped && !f.skip(']'); first = false {
		if !first && !f.skip(',') {
			return f.expected("a comma or ]")
		}
		if _, more := f.peek(); !more {
			return f.expected("a value")
		}
		if err := element(); err != nil {
			return err
		}
	}
	return nil
}

// restOfObject skips the members that follow a list of records, such as a scan's Count.
func (f *file) restOfObject() error {
	for !f.stopped && !f.skip('}') {
		for _, separator := range []byte(",:") {
			if !f.skip(separator) {
				return f.expected("another member or }")
			}
			value, err := f.value()
			if err != nil {
				return err
			}
			f.advance(len(value))
		}
	}
	return nil
}

func (f *file) expected(what string) error {
	if _, more := f.peek(); !more {
		return fmt.Errorf("%w: the file ends where %s should be", rawjson.ErrSyntax, what)
	}
	return fmt.Errorf("%w: %s should be here", rawjson.ErrSyntax, what)
}
