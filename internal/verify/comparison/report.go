package comparison

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/table"
)

// Report has an outcome for each table and copy.
type Report []Outcome

// Outcome is how one copy of one table compares with the export, or one of that copy's SQL tables with what it follows
// from. Each item counts once, and in a history each change.
type Outcome struct {
	Table string `json:"table"`
	Copy  Copy   `json:"copy"`
	// Name and Kind are the SQL table's.
	Name  string     `json:"name,omitempty"`
	Kind  table.Kind `json:"kind,omitempty"`
	Equal int        `json:"equal"`
	// Present items exist in both, but their values are [Volatile] and were not compared.
	Present int `json:"presentOnly"`
	// SetAside items differ, but have changed shortly before the export or after it. Rows are set aside as
	// [Scope.judgeRows] says.
	SetAside  int   `json:"setAside"`
	Missing   Found `json:"missing"`
	Extra     Found `json:"extra"`
	Different Found `json:"different"`
}

// Wrong counts the items that are missing, extra or different.
func (o Outcome) Wrong() int { return o.Missing.Count + o.Extra.Count + o.Different.Count }

func (o *Outcome) note(found finding, key []byte) {
	switch found {
	case absent:
	case same:
		o.Equal++
	case present:
		o.Present++
	case setAside:
		o.SetAside++
	case missing:
		o.Missing.add(key)
	case extra:
		o.Extra.add(key)
	case different:
		o.Different.add(key)
	}
}

// Found counts some items, and names a few by their keys after redaction.
type Found struct {
	Count int               `json:"count"`
	Keys  []json.RawMessage `json:"keys,omitempty"`
}

const maxKeys = 10

func (f *Found) add(key []byte) {
	f.Count++
	if len(f.Keys) < maxKeys && json.Valid(key) { // a row that was edited by hand may have no key
		f.Keys = append(f.Keys, bytes.Clone(key))
	}
}

func (f *Found) merge(other Found) {
	f.Count += other.Count
	f.Keys = append(f.Keys, other.Keys...)
	slices.SortFunc(f.Keys, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	f.Keys = f.Keys[:min(len(f.Keys), maxKeys)]
}

func (r *Report) of(source string, c Copy) *Outcome { return r.find(Outcome{Table: source, Copy: c}) }

func (r *Report) ofRows(source string, c Copy, rows rows) *Outcome {
	return r.find(Outcome{Table: source, Copy: c, Name: string(rows.first()[nameColumn]), Kind: rows.kind()})
}

// find returns the outcome that is of the same as another, and adds an empty one if there is none.
func (r *Report) find(like Outcome) *Outcome {
	for i := range *r {
		if o := &(*r)[i]; o.Table == like.Table && o.Copy == like.Copy && o.Name == like.Name {
			return o
		}
	}
	*r = append(*r, Outcome{Table: like.Table, Copy: like.Copy, Name: like.Name, Kind: like.Kind})
	return &(*r)[len(*r)-1]
}

// NewReport returns an empty outcome for each table and copy.
func (s Scope) NewReport(copies []Copy) (report Report) {
	for _, source := range s.Tables {
		for _, c := range copies {
			report.of(source.Name, c)
		}
	}
	return report
}

// Merge adds the report on other items.
func (r *Report) Merge(other Report) {
	for _, theirs := range other {
		ours := r.find(theirs)
		ours.Equal += theirs.Equal
		ours.Present += theirs.Present
		ours.SetAside += theirs.SetAside
		ours.Missing.merge(theirs.Missing)
		ours.Extra.merge(theirs.Extra)
		ours.Different.merge(theirs.Different)
	}
}

// Inconclusive reports whether every item was set aside, as happens with an export that is too old.
func (o Outcome) Inconclusive() bool { return o.SetAside > 0 && o.Equal+o.Present+o.Wrong() == 0 }
