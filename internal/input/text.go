package input

import (
	"bytes"
	"io"

	"github.com/tailrace-dev/tailrace/internal/chain/payload"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// readBytes takes a file as one record, untouched, unless it is a saved list of records.
func (f *file) readBytes(stream io.Reader) {
	var seen bytes.Buffer
	tee := &struct{ io.Reader }{io.TeeReader(stream, &seen)}
	if text, err := decoded(tee); err == nil {
		f.scanner = newScanner(text)
		if f.startsWithList() {
			tee.Reader = stream
			f.read()
			return
		}
	}
	_, err := seen.ReadFrom(io.LimitReader(stream, limits.Line))
	if err == nil && seen.Len() >= limits.Line {
		err = rawjson.ErrSize
	}
	f.emit(0, f.fromData(seen.Bytes()), err)
}

func (f *file) readLines() {
	for !f.finished {
		if f.plan.Payload == payload.Line && f.sendJoined(nil) {
			continue
		}
		line, err := f.restOfLine()
		switch {
		case err != nil:
			f.emit(f.line, record.Record{}, err)
			f.skipLine()
			continue
		case len(line) == 0:
			return
		case len(bytes.TrimSpace(line)) > 0:
			f.item.Record = f.fromData(line)
			f.send(f.line, nil)
		}
		f.drop(len(line))
	}
}
