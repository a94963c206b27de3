package table

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Key chooses items by their key. All its parts must match.
type Key []KeyPart

// KeyPart is a condition on one key attribute.
type KeyPart struct {
	Attribute string  `json:"attribute"`
	Pattern   Pattern `json:"pattern"`
}

// Matches reports whether a line's key is chosen. A number is matched by its text.
func (k Key) Matches(key []byte) bool {
	// Each key is tried against every entity, and most fail this test, which needs no parsing.
	lacksPrefix := func(part KeyPart) bool { return !bytes.Contains(key, []byte(part.Pattern[0])) }
	if slices.ContainsFunc(k, lacksPrefix) && bytes.IndexByte(key, '\\') < 0 {
		return false
	}
	for _, part := range k {
		value := rawjson.Get(key, part.Attribute)
		if value == nil || !part.Pattern.matches(scalarText(value)) {
			return false
		}
	}
	return true
}

// Covers reports whether every key that the other chooses is chosen by this one too.
func (k Key) Covers(other Key) bool {
	for _, part := range k {
		i := slices.IndexFunc(other, func(p KeyPart) bool { return p.Attribute == part.Attribute })
		anything := Pattern{"", ""}
		if i >= 0 {
			anything = other[i].Pattern
		}
		// Only a star can stand for a byte that no text has.
		if !part.Pattern.matches([]byte(strings.Join(anything, "\xff"))) {
			return false
		}
	}
	return true
}

// Excludes reports whether the two choose no key in common, as far as the beginnings of their patterns show.
func (k Key) Excludes(other Key) bool {
	for _, part := range k {
		for _, rival := range other {
			a, b := part.Pattern[0], rival.Pattern[0]
			if part.Attribute == rival.Attribute && !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a) {
				return true
			}
		}
	}
	return false
}

// Pattern is the texts between the stars of a pattern such as ORDER#*. It has at least one.
type Pattern []string

// wildcard matches an escaped character, a star, or a name in braces.
var wildcard = regexp.MustCompile(`\\[*{]|\*|\{[^{}]+\}`)

// ParsePattern reads a pattern in which * is any text, and {name} is the same under a name. \* is a star, and \{ a
// brace. It returns the name of each wildcard too, which is empty for a star.
func ParsePattern(text string) (p Pattern, names []string) {
	literal, end := "", 0
	for _, match := range wildcard.FindAllStringIndex(text, -1) {
		literal += text[end:match[0]]
		end = match[1]
		if found := text[match[0]:end]; found[0] == '\\' {
			literal += found[1:]
			continue
		}
		p = append(p, literal)
		names = append(names, strings.Trim(text[match[0]:end], "*{}"))
		literal = ""
	}
	return append(p, literal+text[end:]), names
}

func (p Pattern) matches(text []byte) bool {
	if len(p) == 1 {
		return string(text) == p[0]
	}
	_, found := p.wildcard(text, len(p)-2)
	return found
}

// wildcard returns the text that one of the wildcards stands for. Each but the last takes as little as it can.
func (p Pattern) wildcard(text []byte, index int) (part []byte, found bool) {
	text, found = bytes.CutPrefix(text, []byte(p[0]))
	for i := 0; found && i <= index; i++ {
		if i == len(p)-2 {
			return bytes.CutSuffix(text, []byte(p[i+1]))
		}
		part, text, found = bytes.Cut(text, []byte(p[i+1]))
	}
	return part, found
}

// KeyCapture is one wildcard of a pattern, whose text is a column.
type KeyCapture struct {
	Pattern Pattern `json:"pattern"`
	Index   int     `json:"index"`
}

// of takes a key attribute that the pattern matches.
func (c KeyCapture) of(text []byte) []byte {
	part, _ := c.Pattern.wildcard(text, c.Index)
	return part
}
