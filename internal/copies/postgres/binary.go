package postgres

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"sync"

	"github.com/tailrace-dev/tailrace/internal/table"
)

// This file writes COPY's binary format. pgx would take each value through an interface, and each decimal through
// a big.Int.

const copyHeader, copyTrailer = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00", "\xff\xff"

// copySource is the data of one COPY. It makes rows as they are read, while the server stores the earlier ones.
type copySource struct {
	// next appends some more rows, or reports that there are none.
	next           func(dst []byte) (_ []byte, more bool)
	buffer, unread []byte
	ended          bool
	// mutex lets stop wait for a read that is under way.
	mutex sync.Mutex
}

// stop ends the calls of next. If the connection breaks, pgx returns while its goroutine may still be reading.
func (c *copySource) stop() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.unread, c.ended = nil, true
}

func (c *copySource) Read(into []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.unread) == 0 && c.ended {
		return 0, io.EOF
	}
	if len(c.unread) == 0 {
		c.buffer = c.buffer[:0]
		more := true
		for more && len(c.buffer) < len(into)/2 {
			c.buffer, more = c.next(c.buffer)
		}
		if !more {
			c.buffer = append(c.buffer, copyTrailer...)
		}
		c.unread, c.ended = c.buffer, !more
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (tx *transaction) copyIn(ctx context.Context, relation, columns string, next func([]byte) ([]byte, bool)) error {
	source := &copySource{next: next, unread: []byte(copyHeader)}
	defer source.stop()
	_, err := tx.conn.PgConn().CopyFrom(ctx, source, "COPY "+relation+" ("+columns+") FROM STDIN (FORMAT binary)")
	return err
}

var bigEndian = binary.BigEndian

func appendFieldCount(dst []byte, count int) []byte {
	return bigEndian.AppendUint16(dst, uint16(count))
}

func appendLength(dst []byte, length int) []byte { return bigEndian.AppendUint32(dst, uint32(length)) }

func appendNull(dst []byte) []byte { return appendLength(dst, -1) }

func appendBytes(dst, value []byte) []byte { return append(appendLength(dst, len(value)), value...) }

func appendJSONB(dst, text []byte) []byte {
	const version = 1
	return append(append(appendLength(dst, 1+len(text)), version), text...)
}

func appendBool(dst []byte, value bool) []byte {
	if value {
		return append(appendLength(dst, 1), 1)
	}
	return append(appendLength(dst, 1), 0)
}

func appendInt32(dst []byte, n int64) []byte {
	return bigEndian.AppendUint32(appendLength(dst, 4), uint32(n))
}

func appendInt64(dst []byte, n int64) []byte {
	return bigEndian.AppendUint64(appendLength(dst, 8), uint64(n))
}

func appendDouble(dst []byte, f float64) []byte { return appendInt64(dst, int64(math.Float64bits(f))) }

// PostgreSQL counts from the year 2000.
const daysTo2000, microsTo2000 = 10_957, 10_957 * 86_400_000_000

func appendDate(dst []byte, days int64) []byte { return appendInt32(dst, days-daysTo2000) }

func appendTimestamp(dst []byte, micros int64) []byte { return appendInt64(dst, micros-microsTo2000) }

// appendNumeric appends a decimal as digits in base 10,000, which have the point between two of them.
func appendNumeric(dst []byte, n table.Int128, scale int) []byte {
	high, low, sign := uint64(n.High), n.Low, uint16(0)
	if n.High < 0 {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, sign = -high-borrow, 0x4000
	}
	// The last digit takes the decimals that do not fill a whole one, and zeros after them.
	base := [...]uint64{10_000, 10, 100, 1000}[scale%4]
	var digits [11]uint16 // the least first
	count := 0
	for ; high|low != 0; count++ {
		var digit uint64
		low, digit = bits.Div64(high%base, low, base)
		high /= base
		digits[count] = uint16(digit * (10_000 / base))
		base = 10_000
	}
	weight := count - 1 - (scale+3)/4
	dst = appendLength(dst, 8+2*count)
	for _, field := range [...]uint16{uint16(count), uint16(weight), sign, uint16(scale)} {
		dst = bigEndian.AppendUint16(dst, field)
	}
	for i := count - 1; i >= 0; i-- {
		dst = bigEndian.AppendUint16(dst, digits[i])
	}
	return dst
}
