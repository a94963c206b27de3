package rawjson

import (
	"bytes"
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
	return unescape(value)
}

func unescape(value []byte) []byte {
	text, _ := jx.DecodeBytes(value).StrAppend(make([]byte, 0, len(value)))
	return text
}

// ExactText is [Text] for a string that will be written again. JSON can spell half a surrogate
// pair, which UTF-8 cannot hold and which would come back as U+FFFD.
func ExactText(value []byte) ([]byte, error) {
	text := Text(value)
	if len(text)+2 == len(value) {
		return text, nil
	}
	replacement := []byte("\uFFFD")
	if n := bytes.Count(text, replacement); n > 0 &&
		n > bytes.Count(value, replacement)+bytes.Count(bytes.ToLower(value), []byte(`\ufffd`)) {
		return nil, errors.New("a string holds half of a surrogate pair")
	}
	return text, nil
}

// AppendString appends text as a JSON string, escaping only what JSON requires.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	w := jx.Writer{Buf: dst}
	switch text := any(text).(type) {
	case string:
		w.Str(text)
	case []byte:
		w.ByteStr(text)
	}
	return w.Buf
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
