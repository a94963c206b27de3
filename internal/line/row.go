package line

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

var (
	errNotObject  = errors.New("it is not an object")
	errOtherShape = errors.New("it lacks the fields by which lines are told apart; it was written under another config")
)

// Admit decides whether a line can be a row in a copy of the lake. It returns the line's header, which is
// empty for a plain line, or why the line is refused.
func (s Shape) Admit(text []byte) (Header, error) {
	if err := rawjson.Check(text); err != nil {
		return Header{}, err
	}
	if !rawjson.IsObject(text) {
		return Header{}, errNotObject
	}
	if s == Plain {
		return Header{}, nil
	}
	h := ReadHeader(text)
	var moment time.Time
	if !h.Has(s) || moment.UnmarshalText(h.time) != nil {
		return Header{}, errOtherShape
	}
	h.micros = moment.UnixMicro()
	// Positions are compared as text, so a time that another program wrote needs a line's spelling.
	if len(h.time) != len(timeLayout) || h.time[len(h.time)-1] != 'Z' {
		h.time = moment.UTC().AppendFormat(nil, timeLayout)
	}
	return h, nil
}

const timeLayout = "2006-01-02T15:04:05.000000Z"

// Identity is the same for a line and its repeats: its time, id, seq and key. An id alone would do for
// what a stream gives, but records that people write by hand often share one. PostgreSQL stores its
// digest, so its form never changes.
type Identity []byte

// Set returns the identity of those fields, in the memory of this one.
func (i Identity) Set(micros int64, id, seq, key []byte) Identity {
	i = binary.BigEndian.AppendUint64(i[:0], uint64(micros))
	i = append(binary.BigEndian.AppendUint32(i, uint32(len(id))), id...)
	i = append(binary.BigEndian.AppendUint32(i, uint32(len(seq))), seq...)
	return append(i, key...)
}

// Of is [Identity.Set] for a header from [Shape.Admit].
func (i Identity) Of(h Header) Identity { return i.Set(h.micros, h.id, h.seq, h.key) }

// Micros is the line's time.
func (i Identity) Micros() int64 { return int64(binary.BigEndian.Uint64(i)) }

// ID is the line's id.
func (i Identity) ID() []byte { return i[12 : 12+binary.BigEndian.Uint32(i[8:])] }

// Seq is the line's seq.
func (i Identity) Seq() []byte {
	rest := i[12+len(i.ID()):]
	return rest[4 : 4+binary.BigEndian.Uint32(rest)]
}
