package parse

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// pairs gathers members whose names the text chooses, and so may repeat. JSON readers keep only one
// of a repeated name, so its values become a list.
type pairs struct {
	all []pair
	// values has the JSON of each, one after another.
	values []byte
	// order has their indexes, sorted by name.
	order []int
}

type pair struct {
	name       []byte
	start, end int
	// next is the index of the next pair of that name, or 0. A repeat is any but the first.
	next     int
	isRepeat bool
}

func (p *pairs) reset() {
	p.all = p.all[:0]
	p.values = p.values[:0]
}

var errFields = fmt.Errorf("it has more than the limit of %d fields", limits.ParsedFields)

// addPair takes values, which must be those of the pairs so far with one more appended.
func (o *object) addPair(name, values []byte) {
	p := &o.pairs
	if len(p.all) == limits.ParsedFields {
		o.fail(errFields)
		return
	}
	p.all = append(p.all, pair{name: name, start: len(p.values), end: len(values)})
	p.values = values
}

// link joins the pairs that share a name. It sorts, so that a line of many pairs is not quadratic.
func (p *pairs) link() {
	p.order = p.order[:0]
	for i := range p.all {
		p.order = append(p.order, i)
	}
	slices.SortStableFunc(p.order, func(a, b int) int { return bytes.Compare(p.all[a].name, p.all[b].name) })
	for i := 1; i < len(p.order); i++ {
		before, this := &p.all[p.order[i-1]], &p.all[p.order[i]]
		if bytes.Equal(before.name, this.name) {
			before.next = p.order[i]
			this.isRepeat = true
		}
	}
}

// appendMembers appends each name with its value or values, after a comma.
func (p *pairs) appendMembers(dst []byte) []byte {
	p.link()
	for _, one := range p.all {
		if one.isRepeat {
			continue
		}
		dst = append(rawjson.AppendString(append(dst, ','), one.name), ':')
		if one.next == 0 {
			dst = append(dst, p.values[one.start:one.end]...)
			continue
		}
		dst = append(append(dst, '['), p.values[one.start:one.end]...)
		for one.next != 0 {
			one = p.all[one.next]
			dst = append(append(dst, ','), p.values[one.start:one.end]...)
		}
		dst = append(dst, ']')
	}
	return dst
}
