package comparison

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/record"
)

const snapshots record.Time = 1e15

var scope = Scope{Tables: []Table{{Name: "t", Time: snapshots}}}

// entryOf takes an item, or "" for a delete, that many microseconds after the snapshots.
func entryOf(c Copy, table, item string, after record.Time) *Entry {
	change := line.Change{
		Op: line.Update, Table: []byte(table), Key: []byte("{}"), Item: []byte(item), Time: snapshots + after, ID: []byte("1"),
	}
	if item == "" {
		change.Op = line.Delete
	}
	e := &Entry{Copy: c}
	e.Read(line.ReadHeader(change.Append(nil)))
	return e
}

func texts(entries ...*Entry) (all [][]byte) {
	for _, e := range entries {
		all = append(all, e.Append(nil))
	}
	return all
}

func outcomeOf(c Copy, entries ...*Entry) string {
	o := scope.Compare(texts(entries...), []Copy{c})[0]
	for name, count := range map[string]int{
		"equal": o.Equal, "present": o.Present, "set aside": o.SetAside,
		"missing": o.Missing.Count, "extra": o.Extra.Count, "different": o.Different.Count,
	} {
		if count > 0 {
			return name
		}
	}
	return "nothing"
}

func TestItemsAreEqualIfTheyMeanTheSame(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{`{"a":1,"b":{"c":2,"d":3}}`, `{"b":{"d":3,"c":2},"a":1}`, "equal"},
		{`[1e3,0.10,-0,12E-1]`, `[1000.0,0.1,0,1.2]`, "equal"},
		{`{"\u00e9":"\/\u0000\ud800"}`, `{"é":"/\ufffd\ufffd"}`, "equal"},
		{`{"a":1,"b":2}`, `{"a":2,"b":1}`, "different"},
		{`1`, `"1"`, "different"},
		{`1`, `-1`, "different"},
		{`10`, `1`, "different"},
		{`0.01`, `0.1`, "different"},
		{`12345678901234567890123456789012345678`, `12345678901234567890123456789012345679`, "different"},
		{`{}`, `[]`, "different"},
		{`{"a":null}`, `{}`, "different"},
		{`["a","b"]`, `["b","a"]`, "different"},
		{`[{},[]]`, `[[],{}]`, "different"},
		{`[[1,2],[2,1]]`, `[[2,1],[1,2]]`, "different"},
	} {
		got := outcomeOf(Lake, entryOf(Export, "t", c.a, 0), entryOf(Lake, "t", c.b, -1))
		assert.Equal(t, c.want, got, "%s and %s", c.a, c.b)
	}
}

func TestASetHasNoOrderAndAListBesideItHas(t *testing.T) {
	exported := entryOf(Export, "t", `{"set":[1,2,3],"list":[1,2]}`, 0)
	exported.Intersect(&entryOf(Export, "t", `{"set":[3,2,1],"list":[1,2]}`, 0).Fingerprint)
	for item, want := range map[string]string{
		`{"set":[2,1,3],"list":[1,2]}`: "equal",
		`{"set":[1,2,3],"list":[2,1]}`: "different",
		`{"set":[1,2,4],"list":[1,2]}`: "different",
	} {
		assert.Equal(t, want, outcomeOf(Lake, exported, entryOf(Lake, "t", item, -1)), item)
	}
}

func TestOnlyAChangeInTheLakeSetsAnItemAside(t *testing.T) {
	at := func(c Copy, item string, after record.Time) *Entry { return entryOf(c, "t", item, after) }
	exported := at(Export, "1", 0)
	assert.Equal(t, "equal", outcomeOf(Lake, at(Lake, "1", -1), exported, at(Lake, "2", -2)))
	assert.Equal(t, "missing", outcomeOf(Lake, exported, at(Lake, "1", -2), at(Lake, "", -1)))
	assert.Equal(t, "extra", outcomeOf(Lake, at(Lake, "1", 0)))
	assert.Equal(t, "set aside", outcomeOf(Lake, at(Lake, "1", 1)))
	assert.Equal(t, "set aside", outcomeOf(Iceberg, exported, at(Lake, "", 1)))
	assert.Equal(t, "different", outcomeOf(Postgres, exported, at(Lake, "1", -1), at(Postgres, "2", 1)))
	assert.Equal(t, "different", outcomeOf(Iceberg, exported, at(Iceberg, "1", 0), at(Iceberg, "1", 0)), "it is there twice")
}
