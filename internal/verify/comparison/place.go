package comparison

import (
	"encoding/binary"
	"encoding/hex"
)

// Place is where an item stands in a backfill's exports. A list of places tells a file which items to leave out, and
// holds neither a key nor a value.
type Place struct {
	// File numbers the files of all the exports from 0, and Item those of the file from 1.
	File, Item int
}

// Section returns the section of a chunk that has the places of a file, and perhaps of others.
func (p Place) Section() int { return p.File % Sections }

// Append appends the place in hex, beginning with its section, so that places can be kept in chunks as entries are.
func (p Place) Append(dst []byte) []byte {
	var packed [8]byte
	binary.BigEndian.PutUint64(packed[:], uint64(p.Section())<<52|uint64(p.File/Sections)<<32|uint64(p.Item))
	return hex.AppendEncode(dst, packed[:])
}

// ReadPlace reads the place that a text begins with.
func ReadPlace(text []byte) Place {
	var packed [8]byte
	_, _ = hex.Decode(packed[:], text[:2*len(packed)]) // as Append wrote it
	n := binary.BigEndian.Uint64(packed[:])
	return Place{File: int(n>>32&(1<<20-1))*Sections + int(n>>52), Item: int(uint32(n))}
}
