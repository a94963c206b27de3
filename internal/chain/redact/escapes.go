package redact

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// unescape undoes JSON's escapes in any text. Unlike a JSON decoder it takes quotes and stray
// backslashes, and [relocate] can follow it back.
func unescape(escaped []byte) []byte { return appendUnescaped(make([]byte, 0, len(escaped)), escaped) }

func appendUnescaped(dst, escaped []byte) []byte {
	for {
		plain := bytes.IndexByte(escaped, '\\')
		if plain < 0 {
			return append(dst, escaped...)
		}
		r, size := readEscape(escaped[plain:])
		dst = utf8.AppendRune(append(dst, escaped[:plain]...), r)
		escaped = escaped[plain+size:]
	}
}

// relocate moves matches, in order, from their places in the unescaped text to those in escaped.
func relocate(matches []match, escaped []byte) {
	from, to := 0, 0
	advance := func(offset int) int {
		for from < offset {
			if escaped[to] != '\\' {
				from, to = from+1, to+1
				continue
			}
			r, size := readEscape(escaped[to:])
			from, to = from+utf8.RuneLen(r), to+size
		}
		return to
	}
	for i, m := range matches {
		matches[i].start = advance(m.start)
		matches[i].end = advance(m.end)
	}
}

// readEscape reads what follows a backslash. One that starts no escape stands for itself.
func readEscape(text []byte) (r rune, size int) {
	const unicodeSize = len(`\u0000`)
	first, ok := readUnicode(text)
	switch {
	case ok && !utf16.IsSurrogate(first):
		return first, unicodeSize
	case ok:
		second, _ := readUnicode(text[unicodeSize:])
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 2 * unicodeSize
		}
		return utf8.RuneError, unicodeSize
	case len(text) > 1:
		if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	return '\\', 1
}

func readUnicode(text []byte) (rune, bool) {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(code), err == nil
}
