package comparison

import (
	"bytes"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/tailrace-dev/tailrace/internal/line"
)

// Repair is what a backfill has to do for one table.
type Repair struct {
	// Right counts the exported items that need no snapshot, because the lake and every copy have them right.
	Right int `json:"right,omitempty"`
	// Changed counts those that need none because a later change in the lake would win over it.
	Changed int `json:"changed,omitempty"`
	// Gone counts the items that need a delete.
	Gone int `json:"gone,omitempty"`
	// Revision is the least under which the new lines replace those that the lake has of the same export.
	Revision int64 `json:"revision,omitempty"`
	// Repeated is a key that the export has more than once.
	Repeated json.RawMessage `json:"repeated,omitempty"`
}

// Add adds the repair of other items.
func (r *Repair) Add(other Repair) {
	r.Right += other.Right
	r.Changed += other.Changed
	r.Gone += other.Gone
	r.Revision = max(r.Revision, other.Revision)
	if r.Repeated == nil {
		r.Repeated = other.Repeated
	}
}

// Plan returns the repair of each of the scope's tables. It calls omit with the [Place] of each exported item that
// needs no snapshot.
func (s Scope) Plan(entries [][]byte, copies []Copy, omit func(place []byte)) []Repair {
	repairs := make([]Repair, len(s.Tables))
	for it := range items(entries) {
		index := s.indexOf(it)
		if index < 0 {
			continue
		}
		table, repair := &s.Tables[index], &repairs[index]
		exported, inLake := it.in(Export), it.in(Lake)
		if it.count(Export) > 1 {
			repair.Repeated = bytes.Clone(exported[keyColumn])
		}
		if inLake == nil || exported == nil && inLake.deletes() {
			continue
		}
		revision, replaceable := table.revisionOver(inLake)
		switch {
		case exported == nil && !replaceable:
		case exported == nil:
			repair.Add(Repair{Gone: 1, Revision: revision})
		case table.hasRight(exported, inLake) && (!replaceable || it.agrees(inLake, copies)):
			repair.Right++
			omit(exported[positionColumn])
		case !replaceable:
			repair.Changed++
			omit(exported[positionColumn])
		case !it.agrees(inLake, copies):
			repair.Add(Repair{Revision: max(revision, 1)}) // see [line.Header.MayRepair]
		default:
			repair.Add(Repair{Revision: revision})
		}
	}
	return repairs
}

// Gone yields the table and the key of each item that lives in the lake, that its export lacks, and that has not
// changed since.
func (s Scope) Gone(entries [][]byte) iter.Seq2[*Table, []byte] {
	return func(yield func(*Table, []byte) bool) {
		for it := range items(entries) {
			index, inLake := s.indexOf(it), it.in(Lake)
			if index < 0 || inLake == nil || inLake.deletes() || it.in(Export) != nil {
				continue
			}
			table := &s.Tables[index]
			if _, replaceable := table.revisionOver(inLake); replaceable && !yield(table, inLake[keyColumn]) {
				return
			}
		}
	}
}

// indexOf finds an item's table by its name alone, because an export says nothing of another table.
func (s Scope) indexOf(it item) int {
	return slices.IndexFunc(s.Tables, func(t Table) bool { return t.Name == string(it[0][tableColumn]) })
}

// revisionOver returns the least revision whose lines win over a line in the lake. None wins over a later change.
func (t *Table) revisionOver(inLake *fields) (revision int64, replaceable bool) {
	if order := t.compareTime(inLake[positionColumn]); order != 0 {
		return 0, order < 0
	}
	seq, own := t.revisionOf(inLake)
	return seq + 1, own || seq <= t.Revision
}

// revisionOf returns the seq of a line that has the snapshots' time, and whether it came from the table's export.
func (t *Table) revisionOf(inLake *fields) (revision int64, own bool) {
	_, rest, _ := bytes.Cut(inLake[positionColumn], []byte("Z"))
	width := min(len(rest), line.DynamoDBSeqWidth)
	revision, err := strconv.ParseInt(string(rest[:width]), 10, 64)
	if err != nil { // a stream's number
		return math.MaxInt64, false
	}
	return revision, bytes.Equal(rest[width:], line.SnapshotID(t.Export, revision, inLake[keyColumn]))
}

// hasRight reports whether the lake's newest line has an exported item as its snapshot would. Volatile values cannot
// be compared, so they are right only in that snapshot itself.
func (t *Table) hasRight(exported, inLake *fields) bool {
	if string(exported[stateColumn]) != Volatile {
		return equal(exported, inLake) && equalExtras(exported, inLake)
	}
	if inLake.deletes() || t.compareTime(inLake[positionColumn]) != 0 {
		return false
	}
	revision, own := t.revisionOf(inLake)
	return own && revision >= t.Revision
}

// agrees reports whether every copy has the item as the lake does, and the rows that follow from it.
func (it item) agrees(inLake *fields, copies []Copy) bool {
	differs := func(r rows) bool { return r.judge() != same }
	return !slices.ContainsFunc(copies, func(c Copy) bool {
		inCopy := it.live(c)
		return !it.followsLake(c) || inCopy != nil && !equalExtras(inLake, inCopy) ||
			slices.ContainsFunc(it.rowsIn(c), differs)
	})
}

func equalExtras(wanted, held *fields) bool {
	return string(wanted[extraNamesColumn]) == Volatile ||
		bytes.Equal(wanted[extraNamesColumn], held[extraNamesColumn]) &&
			hasOrders(held[extraValuesColumn], wanted[extraValuesColumn])
}
