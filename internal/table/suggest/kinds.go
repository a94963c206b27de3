package suggest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// A table that holds several kinds of item labels its keys: USER#1, ORDER#2#ITEM#3, or only PROFILE.
var (
	// firstLabel is a word before a separator. Without one, only capitals tell a label from a value.
	firstLabel = regexp.MustCompile(`^[#$_]?(?:[A-Za-z][A-Za-z_-]{0,30}[#|:]|[A-Z][A-Z_]{2,30}$)`)
	// nextLabel is a value and the word in capitals after it.
	nextLabel = regexp.MustCompile(`^[^#|]*([#|][A-Z][A-Z_]{2,30}(?:[#|]|$))`)
	word      = regexp.MustCompile(`[A-Za-z][A-Za-z_-]*`)
)

const anything = "*"

// patternOf returns a key value's first labels, with a star for the rest.
func patternOf(value string, labels int) string {
	pattern := firstLabel.FindString(value)
	if pattern == "" {
		return anything
	}
	rest := value[len(pattern):]
	for range labels - 1 {
		if match := nextLabel.FindStringSubmatch(rest); match != nil {
			pattern += anything + match[1]
			rest = rest[len(match[0]):]
		}
	}
	if strings.ContainsAny(pattern[len(pattern)-1:], "#|:") {
		pattern += anything
	}
	return pattern
}

// kind is the items whose keys have the same labels.
type kind struct {
	// key has a pattern for each key attribute that has a label.
	key map[string]string
	// attributes has the names that its items have, up to [mostAttributes].
	attributes map[string]bool
}

// mostAttributes bounds memory where names are data.
const mostAttributes = 2000

// mostKinds is where labels are taken to be data, such as a country's or a share's code.
const mostKinds = 30

// sorting is a table's items by so many of their keys' labels.
type sorting struct {
	labels int
	kinds  map[string]*kind
}

func (s *sorting) see(key, item []byte) {
	if len(s.kinds) > mostKinds {
		return
	}
	var signature string
	patterns := map[string]string{}
	for name, value := range rawjson.Members(key) {
		if pattern := patternOf(string(rawjson.Text(value)), s.labels); pattern != anything {
			patterns[string(name)] = pattern
			signature += string(name) + "\n" + pattern + "\n"
		}
	}
	if s.kinds[signature] == nil {
		s.kinds[signature] = &kind{key: patterns, attributes: map[string]bool{}}
	}
	attributes := s.kinds[signature].attributes
	for name, value := range rawjson.Members(item) {
		if !rawjson.IsNull(value) && len(attributes) < mostAttributes {
			attributes[string(name)] = true
		}
	}
}

// sortings go from the finest to the coarsest.
type sortings []*sorting

func (s *sortings) see(key, item []byte) {
	if *s == nil {
		*s = sortings{{3, map[string]*kind{}}, {1, map[string]*kind{}}}
	}
	for _, sorting := range *s {
		sorting.see(key, item)
	}
}

// entities returns those of the finest sorting that seems to have some.
func (s sortings) entities() []*kind {
	for _, sorting := range s {
		if kinds := sorting.entities(); kinds != nil {
			return slices.DeleteFunc(kinds, func(k *kind) bool { return len(k.key) == 0 })
		}
	}
	return nil
}

// entities returns the kinds, with the narrowest first, or none if they do not seem to be entities.
func (s *sorting) entities() (kinds []*kind) {
	for _, signature := range slices.Sorted(maps.Keys(s.kinds)) {
		kinds = append(kinds, s.kinds[signature])
	}
	differs := func(k *kind) bool { return !maps.Equal(k.attributes, kinds[0].attributes) }
	if len(kinds) > mostKinds || !slices.ContainsFunc(kinds, differs) {
		return nil
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return cmp.Compare(b.narrowness(), a.narrowness()) })
	return kinds
}

// narrowness is greater for a key that another's patterns cover.
func (k *kind) narrowness() (length int) {
	for _, pattern := range k.key {
		length += len(pattern)
	}
	return length
}

// labels returns the last label of each key attribute, but for those that all the kinds share, if others are left.
func (k *kind) labels(kinds []*kind) []string {
	var own, shared []string
	for _, name := range slices.Sorted(maps.Keys(k.key)) {
		words := word.FindAllString(k.key[name], -1)
		label := table.Name(words[len(words)-1])
		differs := func(other *kind) bool { return len(other.key) > 0 && other.key[name] != k.key[name] }
		if slices.ContainsFunc(kinds, differs) {
			own = append(own, label)
		} else {
			shared = append(shared, label)
		}
	}
	if own == nil {
		own = shared
	}
	return slices.Compact(own)
}

// name is in the plural, because user and order are words of SQL's.
func (k *kind) name(kinds []*kind) string {
	name := strings.Join(k.labels(kinds), "_")
	if strings.HasSuffix(name, "s") || strings.HasSuffix(name, "data") {
		return name
	}
	return name + "s"
}

// labelled matches a label, and the value after it.
var labelled = regexp.MustCompile(`[A-Za-z][A-Za-z_-]*[#|:]\*`)

// capturingKey returns the key with a column for the value after each label, unless an attribute has that name already.
func (k *kind) capturingKey() map[string]string {
	taken := map[string]bool{}
	for attribute := range k.attributes {
		taken[table.Name(attribute)] = true
	}
	key := map[string]string{}
	for _, attribute := range slices.Sorted(maps.Keys(k.key)) {
		key[attribute] = labelled.ReplaceAllStringFunc(k.key[attribute], func(found string) string {
			name := table.Name(word.FindString(found)) + "_id"
			if taken[name] {
				return found
			}
			taken[name] = true
			return strings.TrimSuffix(found, anything) + "{" + name + "}"
		})
	}
	return key
}
