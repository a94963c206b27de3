package logs

import (
	"fmt"
	"slices"
	"strings"
)

// object is a JSON object in the making: its members, as text.
type object []string

// literal is JSON text, such as a number with its digits.
type literal string

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// quote suits the text that is generated here, which has no control character.
func quote(text string) string { return `"` + escaper.Replace(text) + `"` }

// with returns a copy that has further members, given as names and values in turn.
func (o object) with(pairs ...any) object {
	o = slices.Clip(o)
	for pair := range slices.Chunk(pairs, 2) {
		value, isText := pair[1].(string)
		if isText {
			value = quote(value)
		} else {
			value = fmt.Sprint(pair[1])
		}
		o = append(o, `"`+pair[0].(string)+`":`+value)
	}
	return o
}

// withPresent is with for a log's fields, in which a dash stands for none.
func (o object) withPresent(pairs ...any) object {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "-" {
			o = o.with(pair...)
		}
	}
	return o
}

func (o object) String() string { return "{" + strings.Join(o, ",") + "}" }

func objectOf(pairs ...any) object { return object{}.with(pairs...) }

func listOf(elements []string) literal { return literal("[" + strings.Join(elements, ",") + "]") }

// decimal writes a count of hundredths or thousandths, with no zero at its end.
func decimal(count, per int) literal { return literal(fmt.Sprint(float64(count) / float64(per))) }
