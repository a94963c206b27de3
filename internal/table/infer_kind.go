package table

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// vote is what one value says of its column's type. Of two that are as common, the earlier one decides.
type vote int

const (
	forNumber vote = iota
	forBoolean
	forText
	forTime
	forJSON
	votes
)

// candidate is what is known of the values at one place in the lines.
type candidate struct {
	slot        *slot
	hasTimeName bool

	// votes leaves out the maps.
	votes [votes]int
	maps  int
	// numericTexts counts the texts that are exactly a number, and dates the times that are only a date.
	numericTexts, dates int
	numbers             numberSurvey

	// members are those of its maps, in the order in which they were first seen.
	members []*candidate
	byName  map[string]*candidate
	// names counts the members of all its maps, and dataNames those whose name looks like data.
	names, dataNames int
	// looksLikeData says so of its own name.
	looksLikeData bool
}

func newCandidate(s *slot) *candidate {
	name := s.path[len(s.path)-1]
	return &candidate{slot: s, hasTimeName: timeName.MatchString(name), looksLikeData: codeName.MatchString(name)}
}

// A number says little of itself, since 1800000000 may be an amount. So its name must end in a word for a time, in
// snake case or camel case, and perhaps a unit.
var timeName = regexp.MustCompile(lastWord("at|on|time|timestamp|ts|date|ttl|epoch|created|updated|modified|"+
	"expires|expiry|expiration|deadline|since|until") + `(?i:[-_ .]?(?:ms|millis|secs?|seconds|utc))?$`)

func lastWord(words string) string {
	capitalized := regexp.MustCompile(`\b[a-z]`).ReplaceAllStringFunc(words, strings.ToUpper)
	return `(?:(?:^|[-_ .])(?i:` + words + `)|[a-z\d](?:` + capitalized + `))`
}

// codeName matches such names as SKU-1001 and USER#ann. One may be a field, but a map of them has data for names.
var codeName = regexp.MustCompile(`\d{3}|#`)

func (c *candidate) add(value []byte) {
	switch kind := kindOf(value); {
	case rawjson.IsObject(value):
		c.addMap(value)
	case kind == nested:
		c.votes[forJSON]++
	case kind == truth:
		c.votes[forBoolean]++
	case kind == text:
		c.addText(value[1 : len(value)-1])
	case kind == numeric:
		c.addNumber(value)
	}
}

func (c *candidate) addNumber(value []byte) {
	c.numbers.add(value)
	if c.hasTimeName && !c.slot.isKey && isRecentTime(value) {
		c.votes[forTime]++
	} else {
		c.votes[forNumber]++
	}
}

// isRecentTime reports whether a number is the seconds or the milliseconds of a moment from 2000 to 2099.
func isRecentTime(value []byte) bool {
	moment, outcome := Fitter{kind: Timestamp}.Fit(value)
	return outcome == Fits && time.UnixMicro(moment.Int).UTC().Year()/100 == 20
}

func (c *candidate) addText(contents []byte) {
	if !c.slot.isKey && isWrittenTime(contents) {
		c.votes[forTime]++
		if len(contents) == len(time.DateOnly) {
			c.dates++
		}
		return
	}
	c.votes[forText]++
	if isJSONNumber(contents) {
		c.numericTexts++
		c.numbers.add(contents)
	}
}

// isJSONNumber is false for such text as 01234, which is a code.
func isJSONNumber(text []byte) bool { return rawjson.IsNumeric(text) && rawjson.IsNumber(text) }

func (c *candidate) addMap(object []byte) {
	c.maps++
	if c.slot.level >= deepestLevel {
		return
	}
	for name, value := range rawjson.Members(object) {
		if isHollow(value) {
			continue
		}
		c.names++
		member := c.member(name)
		if member == nil || member.looksLikeData {
			c.dataNames++
		}
		if member != nil {
			member.add(value)
		}
	}
}

// member returns nil for a name that is data, or that is one too many.
func (c *candidate) member(name []byte) *candidate {
	if known := c.byName[string(name)]; known != nil {
		return known
	}
	if len(c.members) > mostInMap || isData(string(name)) || !utf8.Valid(name) {
		return nil
	}
	if c.byName == nil {
		c.byName = map[string]*candidate{}
	}
	member := newCandidate(c.slot.member(string(name)))
	c.byName[string(name)] = member
	c.members = append(c.members, member)
	return member
}

func (c *candidate) seen() int {
	values := c.maps
	for _, count := range c.votes {
		values += count
	}
	return values
}

// isRecord reports whether most of its values are maps whose names are those of fields.
func (c *candidate) isRecord() bool {
	return c.maps >= slices.Max(c.votes[:]) && len(c.members) > 0 && len(c.members) <= mostInMap &&
		2*c.dataNames <= c.names
}

// kind is the type for the most common kind of value. Beside real numbers or times, text that is a number counts as
// one.
func (c *candidate) kind(withMaps bool) Type {
	counts := c.votes
	if withMaps {
		counts[forJSON] += c.maps
	}
	counted := forNumber
	if c.hasTimeName && counts[forTime] > counts[forNumber] {
		counted = forTime
	}
	if counts[counted] > 0 {
		counts[counted] += c.numericTexts
		counts[forText] -= c.numericTexts
	}
	switch winner := vote(slices.Index(counts[:], slices.Max(counts[:]))); {
	case winner == forText:
		return String
	case winner == forBoolean:
		return Boolean
	case winner == forJSON:
		return JSON
	case winner == forTime && c.dates == counts[forTime]:
		return Date
	case winner == forTime:
		return Timestamp
	}
	return c.numbers.kind()
}

// among returns the first of some columns that is for this place. A key attribute's may read it from the item.
func (c *candidate) among(columns []Column) (Column, bool) {
	i := slices.IndexFunc(columns, func(column Column) bool {
		return slices.Equal(column.Path, c.slot.path) ||
			c.slot.isKey && slices.Equal(column.Path, []string{line.Item, c.slot.path[1]})
	})
	if i < 0 {
		return Column{}, false
	}
	return columns[i], true
}
