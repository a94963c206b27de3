package rawjson_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// without removes a name from an object by writing all of it anew.
func without(object []byte, name string) []byte {
	kept := []byte("{")
	c := rawjson.At(object)
	for c.Enter('{'); c.More(); {
		quoted := c.Name()
		value := c.Value()
		if string(rawjson.Text(quoted)) != name {
			kept = slices.Concat(rawjson.Comma(kept), quoted, []byte(":"), value)
		}
	}
	return append(kept, '}')
}

func TestAnObjectAgreesWithEditsOfItsBytes(t *testing.T) {
	names := []string{"a", "b", "", `q"`, "a/b", "a long name"}
	spellings := []string{`"a"`, `"\u0061"`, `"b"`, `""`, `"q\""`, `"a\/b"`, `"a long name"`}
	values := []string{`1`, `null`, `"x,\"}"`, `{}`, `{"a":{"b":2}}`, `[{"a":1}]`}
	dice := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[dice.IntN(len(from))] }
	var object rawjson.Object
	for range 3000 {
		var members []string
		for range dice.IntN(5) {
			members = append(members, pick(spellings)+":"+pick(values))
		}
		original := "{" + strings.Join(members, ",") + "}"
		given := append(make([]byte, 0, 500), original...)
		want := []byte(original)
		object.Reset(given)
		for range 6 {
			switch name := pick(names); dice.IntN(3) {
			case 0:
				require.Equal(t, string(rawjson.Get(want, name)), string(object.Get(name)), "%q of %s", name, want)
			case 1:
				named := func(other []byte) bool { return string(other) == name }
				object.Rewrite(named, func(dst, _, _ []byte) []byte { return dst })
				want = without(want, name)
			default:
				field := rawjson.NewField([]string{name, pick(names)}[:1+dice.IntN(2)]...)
				value := []byte(pick(values))
				edited, err := field.Set(nil, want, value)
				require.Equal(t, err, object.Set(field, value))
				if err == nil {
					want = edited
				}
			}
			if string(want) != string(object.Bytes()) {
				require.Failf(t, "the object differs", "%s became %s, not %s", original, object.Bytes(), want)
			}
		}
		require.Equal(t, original, string(given))
	}
}
