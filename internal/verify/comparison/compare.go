package comparison

import (
	"bytes"
	"iter"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// Table is one of the tables that are compared.
type Table struct {
	// Name is the table on its lines.
	Name string `json:"name"`
	// Export identifies its export, and Time and Revision are those of the export's snapshots.
	Export   string      `json:"export"`
	Time     record.Time `json:"time"`
	Revision int64       `json:"revision,omitempty"`
}

// Scope is the tables that are compared.
type Scope struct {
	Tables []Table `json:"tables"`
	// Everything says that the lines of any other table count as the first one's, as they do in the views.
	Everything bool `json:"everything,omitempty"`
	// Histories are the groups that have one, once those have been read.
	Histories []table.Group `json:"histories,omitempty"`
	// LostBefore, if set, is the time before which a change may have left the lake, and rightly be only in a history.
	LostBefore record.Time `json:"lostBefore,omitzero"`
}

// Find returns the table that a line with that table name belongs to, or nil.
func (s Scope) Find(name []byte) *Table {
	for i := range s.Tables {
		if s.Everything || s.Tables[i].Name == string(name) {
			return &s.Tables[i]
		}
	}
	return nil
}

// Covers reports whether a group's tables are compared.
func (s Scope) Covers(group table.Group) bool {
	return group.From == "" || s.Find([]byte(group.From)) != nil
}

// compareTime compares the time of a line at that position with the snapshots'.
func (t *Table) compareTime(position []byte) int {
	var buffer [32]byte
	time := bytes.Trim(t.Time.AppendJSON(buffer[:0]), `"`)
	return bytes.Compare(position[:min(len(position), len(time))], time)
}

// item is every copy's newest entry for one item, and the entries of its rows. Or it is those of one change.
type item []fields

// in returns a copy's entry, or nil. An item that a copy has twice is invalid.
func (it item) in(c Copy) (found *fields) {
	for i := range it {
		if !it[i].isItemIn(c) {
			continue
		}
		if found != nil {
			it[i][stateColumn] = []byte(Invalid)
		}
		found = &it[i]
	}
	return found
}

func (it item) count(c Copy) (count int) {
	for i := range it {
		if it[i].isItemIn(c) {
			count++
		}
	}
	return count
}

// items sorts the entries and groups them by item.
func items(entries [][]byte) iter.Seq[item] {
	slices.SortFunc(entries, bytes.Compare)
	return func(yield func(item) bool) {
		var it item
		for i, text := range entries {
			var next []byte
			if i+1 < len(entries) {
				next = entries[i+1]
			}
			if next == nil || !Supersedes(next, text) {
				it = append(it, split(text))
			}
			if next != nil && bytes.HasPrefix(next, text[:identityDigits]) {
				continue
			}
			if !yield(it) {
				return
			}
			it = it[:0]
		}
	}
}

// Compare compares each of the copies with the export, and each of their other tables with what it follows from.
func (s Scope) Compare(entries [][]byte, copies []Copy) (report Report) {
	for it := range items(entries) {
		source := s.Find(it[0][tableColumn])
		if source == nil {
			continue
		}
		for _, c := range copies {
			found, key := it.judge(source, c)
			for _, r := range it.rowsIn(c) {
				inRows := s.judgeRows(it, c, r)
				report.ofRows(source.Name, c, r).note(inRows, r.first()[keyColumn])
				// A live table that follows from the copy's lines is what users query, so it counts for the copy too.
				if r.kind() == table.Live && inRows.isWrong() && !found.isWrong() {
					found, key = inRows, r.first()[keyColumn]
				}
			}
			report.of(source.Name, c).note(found, key)
		}
	}
	return report
}

// finding is what a comparison finds for one item or change.
type finding int

const (
	absent finding = iota
	same
	present
	setAside
	missing
	extra
	different
)

func (f finding) isWrong() bool { return f >= missing }

// judge compares a copy's view of the item with the export's, and returns its key too.
func (it item) judge(source *Table, c Copy) (_ finding, key []byte) {
	exported, inLake, inCopy := it.in(Export), it.in(Lake), it.live(c)
	switch both := exported != nil && inCopy != nil; {
	case exported == nil && inCopy == nil:
		return absent, nil
	case both && string(exported[stateColumn]) == Volatile && string(inCopy[stateColumn]) != Invalid:
		return present, nil
	case both && equal(exported, inCopy):
		return same, nil
	case inLake != nil && source.compareTime(inLake[positionColumn]) > 0:
		return setAside, nil
	case both:
		return different, exported[keyColumn]
	case inCopy == nil:
		return missing, exported[keyColumn]
	}
	return extra, inCopy[keyColumn]
}

// live is [item.in] for an item that is not deleted.
func (it item) live(c Copy) *fields {
	if found := it.in(c); found != nil && !found.deletes() {
		return found
	}
	return nil
}

// judgeRows sets aside the rows that may be right after all, and those whose parent is what has to be repaired.
func (s Scope) judgeRows(it item, c Copy, r rows) finding {
	found := r.judge()
	mayBeLost := found == extra && r.kind() == table.History && r.isBefore(s.LostBefore)
	if found.isWrong() && (mayBeLost || it.in(late) != nil || !it.followsLake(c)) {
		return setAside
	}
	return found
}

// followsLake reports whether a copy has the item as the lake does.
func (it item) followsLake(c Copy) bool {
	inLake, inCopy := it.live(Lake), it.live(c)
	if inLake == nil || inCopy == nil {
		return inLake == inCopy
	}
	return equal(inLake, inCopy)
}

func equal(wanted, held *fields) bool {
	return string(wanted[stateColumn]) != Invalid && held.hasStateOf(wanted) &&
		hasOrders(held[ordersColumn], wanted[ordersColumn])
}
