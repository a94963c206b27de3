package rawjson

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/go-faster/jx"
	"github.com/segmentio/asm/base64"
)

// Text returns the contents of a string, or nil for any other value. It copies only to unescape.
func Text(value []byte) []byte {
	if !IsString(value) {
		return nil
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	return AppendText(nil, value)
}

// unescaped gives the character for the letter after a backslash, or 0 for the u that digits follow.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// AppendText appends the contents of a string.
func AppendText(dst, value []byte) []byte {
	text := value[1 : len(value)-1]
	room := slices.Grow(dst, len(text))[:len(dst)+len(text)]
	end := len(dst)
	for pos := 0; pos < len(text); {
		// A whole word is copied, and what follows a backslash in it is then written over.
		if pos+wordSize <= len(text) {
			w := wordAt(text, pos)
			w.putAt(room, end)
			plain := w.find('\\').first()
			pos += plain
			end += plain
			if plain == wordSize {
				continue
			}
		}
		b := text[pos]
		pos++
		if b == '\\' {
			if pos == len(text) || unescaped[text[pos]] == 0 {
				dst, _ = jx.DecodeBytes(value).StrAppend(room[:len(dst)])
				return dst
			}
			b = unescaped[text[pos]]
			pos++
		}
		room[end] = b
		end++
	}
	return room[:end]
}

// ExactText is [Text] for a string that will be written again. JSON can spell half a surrogate
// pair, which UTF-8 cannot hold and which would come back as U+FFFD.
func ExactText(value []byte) ([]byte, error) {
	text := Text(value)
	if len(text)+2 == len(value) {
		return text, nil
	}
	if err := checkSurrogates(value, text); err != nil {
		return nil, err
	}
	return text, nil
}

// AppendExactText is [AppendText] with the check of [ExactText].
func AppendExactText(dst, value []byte) ([]byte, error) {
	start := len(dst)
	dst = AppendText(dst, value)
	return dst, checkSurrogates(value, dst[start:])
}

func checkSurrogates(value, text []byte) error {
	replacement := []byte("\uFFFD")
	if n := bytes.Count(text, replacement); n > 0 &&
		n > bytes.Count(value, replacement)+bytes.Count(bytes.ToLower(value), []byte(`\ufffd`)) {
		return errors.New("a string holds half of a surrogate pair")
	}
	return nil
}

// AppendString appends text as a JSON string, escaping only what JSON requires.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	for rest := []byte(text); ; {
		plain := plainLength(rest)
		dst = append(dst, rest[:plain]...)
		if plain == len(rest) {
			return append(dst, '"')
		}
		dst = appendEscape(dst, rest[plain])
		rest = rest[plain+1:]
	}
}

func appendEscape(dst []byte, special byte) []byte {
	switch special {
	case '"', '\\':
		return append(dst, '\\', special)
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	}
	return hex.AppendEncode(append(dst, `\u00`...), []byte{special})
}

// AppendBase64 appends data as a JSON string in base64.
func AppendBase64(dst, data []byte) []byte {
	n := base64.StdEncoding.EncodedLen(len(data))
	dst = append(slices.Grow(dst, n+2), '"')
	base64.StdEncoding.Encode(dst[len(dst):len(dst)+n], data)
	return append(dst[:len(dst)+n], '"')
}

// ErrBase64 reports a value that is not a string in base64.
var ErrBase64 = errors.New("not base64")

// DecodeBase64 decodes a JSON string into buf, which it overwrites and grows as needed.
func DecodeBase64(buf, value []byte) ([]byte, error) {
	if !IsString(value) {
		return buf[:0], ErrBase64
	}
	text := Text(value)
	// The vector decoder stores whole registers, so it needs room past the last byte.
	room := base64.StdEncoding.DecodedLen(len(text)) + 64
	buf = slices.Grow(buf[:0], room)[:room]
	n, err := base64.StdEncoding.Decode(buf, text)
	if err != nil {
		return buf[:0], ErrBase64
	}
	return buf[:n], nil
}
