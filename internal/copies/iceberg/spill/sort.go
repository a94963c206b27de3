package spill

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"
)

// runBytes is how much a space's sorters hold together before the fullest writes a run.
const runBytes = 64 << 20

// Sorter is records in the order of their keys, and where those are equal, in the order in which they were added. It
// is an external merge sort: it sorts what fits in memory into a run, and merges the runs as they are read.
type Sorter struct {
	space *Space
	runs  []*Buffer
	count int
	// memory has the records that are in no run, and held says where each is.
	memory []byte
	held   []heldRecord
	sorted bool
}

// heldRecord is a key, and then a record's two parts with the length of the first before them.
type heldRecord struct{ start, keyEnd, end uint32 }

// NewSorter returns an empty sorter.
func (s *Space) NewSorter() *Sorter {
	sorter := &Sorter{space: s}
	s.sorters = append(s.sorters, sorter)
	return sorter
}

// Len counts the records.
func (s *Sorter) Len() int { return s.count }

// Add copies a record of two parts.
func (s *Sorter) Add(key, first, second []byte) {
	start := len(s.memory)
	s.memory = append(s.memory, key...)
	s.memory = binary.AppendUvarint(s.memory, uint64(len(first)))
	s.memory = append(append(s.memory, first...), second...)
	s.held = append(s.held, heldRecord{uint32(start), uint32(start + len(key)), uint32(len(s.memory))})
	s.sorted = false
	s.count++
	s.space.unsorted += len(s.memory) - start
	if s.space.unsorted >= runBytes {
		bySize := func(a, b *Sorter) int { return cmp.Compare(len(a.memory), len(b.memory)) }
		slices.MaxFunc(s.space.sorters, bySize).writeRun()
	}
}

func (s *Sorter) record(r heldRecord) (key, parts []byte) {
	return s.memory[r.start:r.keyEnd], s.memory[r.keyEnd:r.end]
}

func (s *Sorter) sort() {
	if !s.sorted {
		slices.SortFunc(s.held, func(a, b heldRecord) int {
			byKey := bytes.Compare(s.memory[a.start:a.keyEnd], s.memory[b.start:b.keyEnd])
			return cmp.Or(byKey, cmp.Compare(a.start, b.start))
		})
	}
	s.sorted = true
}

func (s *Sorter) writeRun() {
	s.sort()
	run := s.space.NewBuffer()
	for _, r := range s.held {
		run.Add(s.record(r))
	}
	run.seal()
	s.runs = append(s.runs, run)
	s.space.unsorted -= len(s.memory)
	keepsMemory := len(s.memory) > runBytes/2 // otherwise other sorters need it
	s.memory, s.held = s.memory[:0], s.held[:0]
	if !keepsMemory {
		s.memory, s.held = nil, nil
	}
}

// Release gives the space its memory back. The sorter is not used again.
func (s *Sorter) Release() {
	s.space.unsorted -= len(s.memory)
	*s = Sorter{}
}

// Each visits the records. Their parts are valid until visit returns.
func (s *Sorter) Each(visit func(first, second []byte) error) error {
	var heads runHeads
	for i, next := range s.readers() {
		head := &runHead{next: next, run: i}
		more, err := head.advance()
		if err != nil {
			return err
		}
		if more {
			heads = append(heads, head)
		}
	}
	heap.Init(&heads)
	for len(heads) > 0 {
		head := heads[0]
		length, n := binary.Uvarint(head.parts)
		if err := visit(head.parts[n:n+int(length)], head.parts[n+int(length):]); err != nil {
			return err
		}
		more, err := head.advance()
		switch {
		case err != nil:
			return err
		case more:
			heap.Fix(&heads, 0)
		default:
			heap.Pop(&heads)
		}
	}
	return nil
}

// readers returns one for each run, and last one for the records in memory.
func (s *Sorter) readers() (readers []recordReader) {
	for _, run := range s.runs {
		readers = append(readers, run.reader())
	}
	s.sort()
	held := s.held
	return append(readers, func() (key, parts []byte, more bool, _ error) {
		if len(held) == 0 {
			return nil, nil, false, nil
		}
		key, parts = s.record(held[0])
		held = held[1:]
		return key, parts, true, nil
	})
}

// runHead is the next record of one run.
type runHead struct {
	next       recordReader
	run        int
	key, parts []byte
}

func (h *runHead) advance() (more bool, err error) {
	h.key, h.parts, more, err = h.next()
	return more, err
}

// runHeads is a [heap.Interface] that only shrinks.
type runHeads []*runHead

func (h runHeads) Len() int      { return len(h) }
func (h runHeads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h runHeads) Less(i, j int) bool {
	return cmp.Or(bytes.Compare(h[i].key, h[j].key), h[i].run-h[j].run) < 0
}
func (h *runHeads) Push(any) {}
func (h *runHeads) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
