package record

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

// compressedMark begins the lines of a Firehose record, after its label, if forward has compressed them. No JSON does.
//
// A zstd frame and a line end follow, with a zero byte after each line end, and then zero bytes as padding. So the
// text has no line that begins as JSON does, and no white space at its end. A release that does not know the form,
// which meets it after a rollback, then quarantines it whole and unchanged. It would cut a bare frame into pieces.
const compressedMark = "\xfftailrace zstd "

// window holds all the lines of a record, which are at most [limits.FirehoseRecord] bytes.
const window = 1 << 20

// Neither constructor can fail with these options. Higher levels save 1% to 3% for up to four times the CPU.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(window))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(window))
		return d
	})
)

// Codec compresses and expands forward's lines. It reuses a buffer, so it is not safe for concurrent use.
type Codec struct{ frame []byte }

// AppendCompressed appends the compressed form of some lines, padded so that they are at most
// [limits.CompressionRatio] times its size.
func (c *Codec) AppendCompressed(dst, lines []byte) []byte {
	least := len(dst) + len(lines)/limits.CompressionRatio
	c.frame = append(encoder().EncodeAll(lines, c.frame[:0]), '\n')
	dst = append(dst, compressedMark...)
	for piece := range bytes.Lines(c.frame) {
		dst = append(append(dst, piece...), 0)
	}
	return append(dst, make([]byte, max(least-len(dst), 0))...)
}

// IsCompressed reports whether the record holds what [Codec.AppendCompressed] made. A raw record never does, whatever
// its producer has written.
func (r Record) IsCompressed() bool {
	return r.State == Redacted && bytes.HasPrefix(r.Data, []byte(compressedMark))
}

// AppendExpanded appends the lines of a record that [Record.IsCompressed].
func (c *Codec) AppendExpanded(dst []byte, r Record) ([]byte, error) {
	end := bytes.LastIndexByte(r.Data, '\n')
	if end <= len(compressedMark) {
		return dst, errors.New("the compressed lines are cut short")
	}
	c.frame = c.frame[:0]
	for piece := range bytes.SplitSeq(r.Data[len(compressedMark):end], []byte("\n\x00")) {
		c.frame = append(append(c.frame, piece...), '\n')
	}
	lines, err := decoder().DecodeAll(c.frame[:len(c.frame)-1], dst)
	if err != nil {
		return dst, fmt.Errorf("the compressed lines are damaged: %w", err)
	}
	return lines, nil
}
