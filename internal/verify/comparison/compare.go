package comparison

import (
	"bytes"
	"iter"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/record"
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

// compareTime compares the time of a line at that position with the snapshots'.
func (t *Table) compareTime(position []byte) int {
	var buffer [32]byte
	time := bytes.Trim(t.Time.AppendJSON(buffer[:0]), `"`)
	return bytes.Compare(position[:min(len(position), len(time))], time)
}

// item is every copy's newest entry for one item.
type item []fields

// in returns a copy's entry, or nil. An item that a copy has twice is invalid.
func (it item) in(c Copy) (found *fields) {
	for i := range it {
		if string(it[i][copyColumn]) != string(c) {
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
		if string(it[i][copyColumn]) == string(c) {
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

// Compare compares each of the copies with the export.
func (s Scope) Compare(entries [][]byte, copies []Copy) (report Report) {
	for it := range items(entries) {
		table := s.Find(it[0][tableColumn])
		if table == nil {
			continue
		}
		exported, inLake := it.in(Export), it.in(Lake)
		changing := inLake != nil && table.compareTime(inLake[positionColumn]) > 0
		for _, c := range copies {
			report.of(table.Name, c).note(exported, it.in(c), changing)
		}
	}
	return report
}

func (o *Outcome) note(exported, held *fields, changing bool) {
	if held != nil && held.deletes() {
		held = nil
	}
	switch both := exported != nil && held != nil; {
	case exported == nil && held == nil:
	case both && string(exported[stateColumn]) == Volatile && string(held[stateColumn]) != Invalid:
		o.Present++
	case both && equal(exported, held):
		o.Equal++
	case changing:
		o.SetAside++
	case both:
		o.Different.add(exported[keyColumn])
	case held == nil:
		o.Missing.add(exported[keyColumn])
	default:
		o.Extra.add(held[keyColumn])
	}
}

func equal(exported, held *fields) bool {
	return string(exported[stateColumn]) != Invalid && bytes.Equal(exported[stateColumn], held[stateColumn]) &&
		hasOrders(held[ordersColumn], exported[ordersColumn])
}
