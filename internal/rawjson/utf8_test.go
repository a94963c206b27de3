package rawjson_test

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// The vector validator works in blocks, so each kind of fault must be found at any place in a text of any length.
func TestTextIsCheckedAsTheStandardLibraryWould(t *testing.T) {
	sound := []string{"a", "abcdefgh", "é", "水", "😀", "\uD7FF", "\U0010FFFF"}
	faults := []string{"", "\x80", "\xc0\x80", "\xc3", "\xe6\xb0", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf0\x9f\x98",
		"\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xff"}
	dice := rand.New(rand.NewPCG(1, 0))
	appendSound := func(text []byte) []byte {
		kinds := 1 + dice.IntN(len(sound))
		for range dice.IntN(40) {
			text = append(text, sound[dice.IntN(kinds)]...)
		}
		return text
	}
	for range 100_000 {
		text := appendSound(append(appendSound(nil), faults[dice.IntN(len(faults))]...))
		text = text[:len(text)-dice.IntN(min(len(text), 1)+1)]
		if err := rawjson.CheckText(text); (err == nil) != utf8.Valid(text) {
			t.Fatalf("%q: %v", text, err)
		}
	}
}
