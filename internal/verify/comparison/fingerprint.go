package comparison

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/tailrace-dev/tailrace/internal/fingerprint"
)

// Fingerprint is the same for values that mean the same. It has the sum and the marks of a [fingerprint.Hasher], as
// text. The export knows which of its arrays are sets, and keeps only the marks of its lists.
type Fingerprint struct {
	State, Orders []byte

	hasher fingerprint.Hasher
}

// markDigits is the length of one mark in Orders.
const markDigits = 8

// Set gives the fingerprint a special state, such as [Invalid].
func (f *Fingerprint) Set(state string) {
	f.State = append(f.State[:0], state...)
	f.Orders = f.Orders[:0]
}

// Compute sets the fingerprint from an item and its key.
func (f *Fingerprint) Compute(key, item []byte) {
	f.hasher.Orders = f.hasher.Orders[:0]
	sum := fingerprint.Mix(f.hasher.Sum(key, 0), f.hasher.Sum(item, 1))
	f.State = strconv.AppendUint(f.State[:0], sum, 16)
	f.Orders = f.Orders[:0]
	for _, order := range f.hasher.Orders {
		var mark [markDigits / 2]byte
		binary.LittleEndian.PutUint32(mark[:], order)
		f.Orders = hex.AppendEncode(f.Orders, mark[:])
	}
}

// Intersect keeps only what another fingerprint of the same item agrees with.
func (f *Fingerprint) Intersect(other *Fingerprint) {
	if !bytes.Equal(f.State, other.State) {
		f.Set(Volatile)
		return
	}
	theirs := marks(other.Orders)
	kept := f.Orders[:0]
	for mark := range slices.Chunk(f.Orders, markDigits) {
		if theirs[string(mark)] {
			kept = append(kept, mark...)
		}
	}
	f.Orders = kept
}

func marks(orders []byte) map[string]bool {
	set := map[string]bool{}
	for mark := range slices.Chunk(orders, markDigits) {
		set[string(mark)] = true
	}
	return set
}

// hasOrders reports whether held has every mark that is wanted.
func hasOrders(held, wanted []byte) bool {
	if len(wanted) == 0 || bytes.Equal(held, wanted) {
		return true
	}
	set := marks(held)
	for mark := range slices.Chunk(wanted, markDigits) {
		if !set[string(mark)] {
			return false
		}
	}
	return true
}
