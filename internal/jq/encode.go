package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

var (
	errNotUTF8   = fmt.Errorf("the result is %w", rawjson.ErrUTF8)
	errNotFinite = errors.New("the result is not a finite number")
)

// encode appends a result. Unlike gojq's encoder it refuses what JSON cannot hold, rather than
// writing U+FFFD, null or the largest float in its place.
func encode(dst []byte, value any, depth int) (_ []byte, err error) {
	switch {
	case len(dst) > limits.Line:
		return dst, errOutput
	case depth >= limits.Nesting:
		return dst, rawjson.ErrNesting
	}
	switch value := value.(type) {
	case string:
		return appendText(dst, value)
	case json.Number:
		return appendDecimal(dst, value)
	case int:
		return strconv.AppendInt(dst, int64(value), 10), nil
	case bool:
		return strconv.AppendBool(dst, value), nil
	case float64:
		if isInfiniteOrNaN(value) {
			return dst, errNotFinite
		}
	case []any:
		dst = append(dst, '[')
		for _, element := range value {
			if dst, err = encode(rawjson.Comma(dst), element, depth+1); err != nil {
				return dst, err
			}
		}
		return append(dst, ']'), nil
	case map[string]any:
		return appendObject(dst, value, depth)
	case nil:
		return append(dst, "null"...), nil
	}
	text, err := gojq.Marshal(value)
	return append(dst, text...), err
}

func appendText(dst []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return dst, errNotUTF8
	}
	return rawjson.AppendString(dst, text), nil
}

func appendObject(dst []byte, object map[string]any, depth int) (_ []byte, err error) {
	names := make([]string, 0, 16) // which need not be allocated
	for name := range object {
		names = append(names, name)
	}
	slices.Sort(names)
	dst = append(dst, '{')
	for _, name := range names {
		if dst, err = appendText(rawjson.Comma(dst), name); err != nil {
			return dst, err
		}
		if dst, err = encode(append(dst, ':'), object[name], depth+1); err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

func appendDecimal(dst []byte, number json.Number) ([]byte, error) {
	start := len(dst)
	dst = append(dst, number...)
	if !rawjson.IsNumber(dst[start:]) {
		return dst, errors.New("the result is not a JSON number")
	}
	return dst, nil
}
