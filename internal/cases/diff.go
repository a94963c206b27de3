package cases

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Difference is one line that is not as expected.
type Difference struct {
	// Summary names the line, and Details has its fields that differ, or the whole of it.
	Summary string
	Details []string
}

// Differences has the first few, so that a change to every line of a large case fills neither memory nor the screen.
type Differences struct {
	First []Difference
	Count int
}

const mostDifferences = 10

// add calls describe only for a difference that is kept.
func (d *Differences) add(describe func() Difference) {
	d.Count++
	if len(d.First) < mostDifferences {
		d.First = append(d.First, describe())
	}
}

func (d *Differences) join(other Differences) {
	d.Count += other.Count
	d.First = append(d.First, other.First...)
	d.First = d.First[:min(len(d.First), mostDifferences)]
}

// addPaired separates the changed lines from those that were added or removed.
func (d *Differences) addPaired(expected, got []line) {
	for len(expected) > 0 || len(got) > 0 {
		switch {
		case len(got) == 0, len(expected) > len(got) && shared(expected[1], got[0]) > shared(expected[0], got[0]):
			d.add(func() Difference { return alone(expected[0], "is expected, and nothing gave it") })
			expected = expected[1:]
		case len(expected) == 0, len(got) > len(expected) && shared(expected[0], got[1]) > shared(expected[0], got[0]):
			d.add(func() Difference { return alone(got[0], "gave a line that is not expected") })
			got = got[1:]
		default:
			d.add(func() Difference { return changed(expected[0], got[0]) })
			expected = expected[1:]
			got = got[1:]
		}
	}
}

func alone(l line, what string) Difference {
	return Difference{l.place + " " + what, []string{l.shown()}}
}

// isSame takes the lines apart only if their bytes differ, which they seldom do.
func isSame(a, b line) bool {
	return bytes.Equal(a.text, b.text) || maps.Equal(fieldsOf(a), fieldsOf(b))
}

func changed(expected, got line) Difference {
	d := Difference{Summary: fmt.Sprintf("%s differs from what %s gave", expected.place, got.place)}
	before, after := fieldsOf(expected), fieldsOf(got)
	all := maps.Clone(before)
	maps.Copy(all, after)
	if len(all) == len(before)+len(after) { // no field in common, as when a line is now quarantined
		d.Details = []string{"expected " + expected.shown(), "got      " + got.shown()}
		return d
	}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if was, is := before[path], after[path]; was != is {
			was, is = fromDifference(was, is)
			d.Details = append(d.Details, fmt.Sprintf("%s: expected %s, got %s",
				strings.TrimPrefix(path, "."), truncate(cmp.Or(was, "nothing")), truncate(cmp.Or(is, "nothing"))))
		}
	}
	return d
}

// shared counts the fields that are equal in two lines.
func shared(a, b line) (count int) {
	others := fieldsOf(b)
	for path, value := range fieldsOf(a) {
		if others[path] == value {
			count++
		}
	}
	return count
}

// nextAgreement returns the places of the nearest two lines that are the same, or else the lengths.
func nextAgreement(expected, got []line) (int, int) {
	inExpected, inGot := map[string]int{}, map[string]int{}
	for depth := range max(len(expected), len(got)) {
		a, b := noteAt(inExpected, expected, depth), noteAt(inGot, got, depth)
		if a == b {
			return depth, depth
		}
		if j, ok := inGot[a]; ok {
			return depth, j
		}
		if i, ok := inExpected[b]; ok {
			return i, depth
		}
	}
	return len(expected), len(got)
}

// noteAt returns the canonical form of a line, or "" past the last, and notes where that form is first seen.
func noteAt(first map[string]int, lines []line, i int) string {
	if i >= len(lines) {
		return ""
	}
	form := fmt.Sprintf("%q", fieldsOf(lines[i])) // fmt sorts a map
	if _, seen := first[form]; !seen {
		first[form] = i
	}
	return form
}

// fields has the JSON of each leaf value, by its path.
type fields map[string]string

func fieldsOf(l line) fields {
	f := fields{}
	c := rawjson.At(l.text)
	f.add("", &c)
	return f
}

var plainName = regexp.MustCompile(`^"[\pL\pN_@$-]+"$`)

func (f fields) add(path string, c *rawjson.Cursor) {
	count := len(f)
	var value string
	switch {
	case c.Enter('{'):
		value = "{}"
		seen := map[string]int{}
		for c.More() {
			name := withoutEscapes(c.Name())
			if plainName.MatchString(name) {
				name = strings.Trim(name, `"`)
			}
			seen[name]++
			f.add(path+"."+name+strings.Repeat(" (again)", seen[name]-1), c)
		}
	case c.Enter('['):
		value = "[]"
		for i := 0; c.More(); i++ {
			f.add(path+"["+strconv.Itoa(i)+"]", c)
		}
	default:
		value = withoutEscapes(c.Value())
	}
	if len(f) == count {
		f[path] = value
	}
}

// withoutEscapes returns a value without the escapes that it does not need.
func withoutEscapes(value []byte) string {
	if !rawjson.IsString(value) {
		return string(value)
	}
	text, err := rawjson.ExactText(value)
	if err != nil {
		return string(value)
	}
	return string(rawjson.AppendString(nil, text))
}

// longest is the most characters of a line or a value that are shown.
const longest = 300

func (l line) shown() string { return truncate(string(rawjson.AppendCompact(nil, l.text))) }

func truncate(text string) string {
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
}

// fromDifference cuts a long beginning that two values share, so that [truncate] leaves the difference in sight.
func fromDifference(a, b string) (string, string) {
	const context = 20
	x, y := []rune(a), []rune(b)
	same := 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	if same < longest-context {
		return a, b
	}
	return "..." + string(x[same-context:]), "..." + string(y[same-context:])
}
