package rawjson_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// split marks each refused part with a leading !.
func split(data string) (parts []string) {
	for document, err := range rawjson.Documents([]byte(data)) {
		if err != nil {
			parts = append(parts, "!"+string(document.Data))
		} else {
			parts = append(parts, string(document.Compact(new([]byte))))
		}
	}
	return parts
}

var framings = map[string]struct {
	data string
	want []string
}{
	"run together":            {`{"a":1}{"a":"}{"}`, []string{`{"a":1}`, `{"a":"}{"}`}},
	"CRLF and blank lines":    {"{\"a\":1}\r\n\r\n{\"a\":2}\r\n", []string{`{"a":1}`, `{"a":2}`}},
	"indented":                {"{\n  \"a\": [1, \"x, y\"]\n}", []string{`{"a":[1,"x, y"]}`}},
	"spaced on one line":      {`{"a b": "c d" , "e":"\" "}`, []string{`{"a b":"c d","e":"\" "}`}},
	"byte order mark":         {"\uFEFF{}", []string{`{}`}},
	"scalars":                 {"1 2\n\"x\"\nnull", []string{`1`, `2`, `"x"`, `null`}},
	"nothing":                 {" \n", nil},
	"bad line among good":     {"{\"a\":1}\nnot json\n{\"a\":2}\n", []string{`{"a":1}`, `!not json`, `{"a":2}`}},
	"cut-off line":            {"{\"a\":[\"x\n{\"b\":1}\n{\"c\":2}", []string{`!{"a":["x`, `{"b":1}`, `{"c":2}`}},
	"cut off before a value":  {"{\"a\":\n{\"b\":1}\n{\"c\":2}", []string{"!{\"a\":\n{\"b\":1}", `{"c":2}`}},
	"a list without commas":   {"[{}\n{}\n{}\n]\n{}", []string{"![{}\n{}\n{}\n]", `{}`}},
	"sentences":               {"Dear all,\n{}\n[main] at 10:\n{}", []string{`!Dear all,`, `{}`, `![main] at 10:`, `{}`}},
	"coloured text":           {"\x1b[0m [main]\n{}", []string{"!\x1b[0m [main]", `{}`}},
	"text that starts well":   {"404 not found\n[2027] started\n{}", []string{`!404 not found`, `![2027] started`, `{}`}},
	"invalid UTF-8":           {"{\"a\":\"\xe9\"}{}", []string{"!{\"a\":\"\xe9\"}", `{}`}},
	"insides stay inside":     {"{\n  \"card\":\n  {\"number\":1}\n  oops\n}\n{}", []string{"!{\n  \"card\":\n  {\"number\":1}\n  oops\n}", `{}`}},
	"unindented insides too":  {"{\"card\":\n{\"number\":1}\n,oops}", []string{"!{\"card\":\n{\"number\":1}\n,oops}"}},
	"a number of 1000 digits": {strings.Repeat("9", 1000), []string{strings.Repeat("9", 1000)}},
}

func TestDocuments(t *testing.T) {
	for name, c := range framings {
		assert.Equal(t, c.want, split(c.data), name)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	require.NoError(t, rawjson.Check(nested(limits.Nesting)))
	require.ErrorIs(t, rawjson.Check(nested(limits.Nesting+1)), rawjson.ErrNesting)

	text := func(size int) []byte { return []byte(`"` + strings.Repeat("x", size-2) + `"`) }
	require.NoError(t, rawjson.Check(text(limits.Line)))
	require.ErrorIs(t, rawjson.Check(text(limits.Line+1)), rawjson.ErrSize)

	assert.Len(t, split(strings.Repeat("{\"a\":1\n", 200_000)), limits.BadDocuments)
}

func TestSet(t *testing.T) {
	for _, c := range []struct{ object, path, want string }{
		{`{}`, "a", `{"a":7}`},
		{`{"b":1.10}`, "a", `{"b":1.10,"a":7}`},
		{`{"a":1,"b":2}`, "a", `{"a":7,"b":2}`},
		{`{"a":1,"a":2}`, "a", `{"a":7,"a":7}`},
		{`{"\u0061":1}`, "a", `{"\u0061":7}`},
		{`{"a\/b":1}`, "a/b", `{"a\/b":7}`},
		{`{"b":{"a":1}}`, "a", `{"b":{"a":1},"a":7}`},
		{`{"a":null}`, "a b c", `{"a":{"b":{"c":7}}}`},
		{`{}`, `q"`, `{"q\"":7}`},
	} {
		got, err := rawjson.NewField(strings.Fields(c.path)...).Set(nil, []byte(c.object), []byte("7"))
		require.NoError(t, err)
		assert.Equal(t, c.want, string(got))
	}
	_, err := rawjson.NewField("a", "b").Set(nil, []byte(`{"a":[]}`), []byte("7"))
	require.ErrorIs(t, err, rawjson.ErrNotObject)
}

func TestExactTextRefusesHalfASurrogate(t *testing.T) {
	_, err := rawjson.ExactText([]byte(`"a\ud800b"`))
	require.Error(t, err)
	text, err := rawjson.ExactText([]byte(`"\ud83d\ude00\uFFFD` + "\uFFFD\""))
	require.NoError(t, err)
	assert.Equal(t, "😀\uFFFD\uFFFD", string(text))
}

// FuzzDocuments holds the package against encoding/json.
func FuzzDocuments(f *testing.F) {
	for _, c := range framings {
		f.Add([]byte(c.data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		require.Equal(t, json.Valid(data) && utf8.Valid(data), rawjson.Check(data) == nil)
		if length, whole := rawjson.ValidPrefix(data); !whole {
			again, _ := rawjson.ValidPrefix(data[:length])
			require.Equal(t, length, again, "a fault was found in what had passed")
		}
		var rejoined []byte
		for document, err := range rawjson.Documents(data) {
			if rejoined = append(rejoined, document.Data...); err == nil {
				var want bytes.Buffer
				require.NoError(t, json.Compact(&want, document.Data))
				require.Equal(t, want.String(), string(document.Compact(new([]byte))))
				c := rawjson.At(document.Data)
				require.Equal(t, document.Data, c.Value())
			}
		}
		squeeze := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "").Replace
		require.Equal(t, squeeze(strings.TrimPrefix(string(data), "\uFEFF")), squeeze(string(rejoined)), "a byte was lost")

		// The cursor must end on anything.
		rawjson.Get(data, "a", "b")
		rawjson.Text(data)
		require.LessOrEqual(t, len(slices.Collect(rawjson.Elements(data))), len(data))
	})
}

// Strings are read a word at a time, so each thing that needs care is tried at each place in one.
func TestStringsOfEveryLength(t *testing.T) {
	for _, odd := range []string{``, `\"`, `\\`, `\\\"`, `\n\/\b\f\r\t`, `\u001f`, `\ud83d\ude00`, `水ܢ`, `#]!`, `\"a\"#\"#`, `\"\\]\"`} {
		for before := range 60 {
			for after := range 18 {
				value := []byte(`"` + strings.Repeat("x", before) + odd + strings.Repeat("y", after) + `"`)
				var want, back string
				require.NoError(t, json.Unmarshal(value, &want))
				require.Equal(t, "kept"+want, string(rawjson.AppendText([]byte("kept"), value)))
				require.NoError(t, json.Unmarshal(rawjson.AppendString(nil, want), &back))
				require.Equal(t, want, back)
				object := slices.Concat([]byte(`{"a":0,`), value, []byte(":"), value, []byte("}"))
				require.Equal(t, string(value), string(rawjson.Get(object, want)))
				for _, end := range []string{`\"`, `\\`, `\x`, `"`, "\\\t", "\t"} {
					longer := slices.Concat(value[:len(value)-1], []byte(end+`"        `))
					require.Equal(t, json.Valid(longer), rawjson.Check(longer) == nil, "%s", longer)
				}
			}
		}
	}
}

func FuzzScalars(f *testing.F) {
	for _, seed := range []string{"-0.5e+10", "01", "1.", "+1", "", "é\x00\"\\", strings.Repeat("QUJD", 40) + "QQ=="} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		isNumber := json.Valid(data) && len(bytes.Trim(data, "+-.0123456789eE")) == 0
		require.Equal(t, isNumber, rawjson.IsNumber(data))

		back, err := rawjson.DecodeBase64(nil, rawjson.AppendBase64(nil, data))
		require.NoError(t, err)
		require.Equal(t, string(data), string(back))
		if !utf8.Valid(data) {
			return
		}
		quoted := rawjson.AppendString(nil, data)
		var text string
		require.NoError(t, json.Unmarshal(quoted, &text))
		require.Equal(t, string(data), text)
		require.Equal(t, text, string(rawjson.Text(quoted)))

		want, wantErr := base64.StdEncoding.DecodeString(text)
		got, err := rawjson.DecodeBase64(nil, quoted)
		require.Equal(t, wantErr == nil, err == nil)
		if err == nil {
			require.Equal(t, string(want), string(got))
		}
	})
}

func TestCutByteIsBytesCut(t *testing.T) {
	for before := range 50 {
		for _, end := range []string{"", " ", " !a b", " ! more than a word"} {
			text := []byte(strings.Repeat("!\xa0", 25)[:before] + end)
			assert.Equal(t, fmt.Sprint(bytes.Cut(text, []byte(" "))), fmt.Sprint(rawjson.CutByte(text, ' ')))
		}
	}
}
