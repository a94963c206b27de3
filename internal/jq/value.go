package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

var everything = &reads{whole: true}

// decoder builds gojq's values, with numbers left as their text.
type decoder struct {
	rawjson.Cursor
	values int
}

func decode(line []byte, wanted *reads) (any, error) {
	d := decoder{Cursor: rawjson.At(line)}
	return d.value(wanted)
}

func (d *decoder) value(wanted *reads) (any, error) {
	if d.values++; d.values > limits.DecodedValues {
		return nil, fmt.Errorf("the expression reads more than the limit of %d values", limits.DecodedValues)
	}
	switch {
	case d.Enter('{'):
		return d.object(wanted)
	case d.Enter('['):
		list := []any{}
		for d.More() {
			element, err := d.value(everything)
			if err != nil {
				return nil, err
			}
			list = append(list, element)
		}
		return list, nil
	}
	switch raw := d.Value(); {
	case rawjson.IsString(raw):
		text, err := rawjson.ExactText(raw)
		return string(text), err
	case rawjson.IsNull(raw):
		return nil, nil
	case raw[0] == 't' || raw[0] == 'f':
		return raw[0] == 't', nil
	default:
		return json.Number(raw), nil
	}
}

func (d *decoder) object(wanted *reads) (any, error) {
	object := map[string]any{}
	for d.More() {
		name, err := rawjson.ExactText(d.Name())
		field := everything
		if !wanted.whole {
			if field = wanted.fields[string(name)]; field == nil {
				d.Value()
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if object[string(name)], err = d.value(field); err != nil {
			return nil, err
		}
	}
	return object, nil
}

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
		if !utf8.ValidString(value) {
			return dst, fmt.Errorf("the result is %w", rawjson.ErrUTF8)
		}
		return rawjson.AppendString(dst, value), nil
	case json.Number:
		return appendDecimal(dst, value)
	case int:
		return strconv.AppendInt(dst, int64(value), 10), nil
	case bool:
		return strconv.AppendBool(dst, value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return dst, errors.New("the result is not a finite number")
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
		dst = append(dst, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if dst, err = encode(rawjson.Comma(dst), name, depth); err != nil {
				return dst, err
			}
			if dst, err = encode(append(dst, ':'), value[name], depth+1); err != nil {
				return dst, err
			}
		}
		return append(dst, '}'), nil
	}
	text, err := gojq.Marshal(value)
	return append(dst, text...), err
}

func appendDecimal(dst []byte, number json.Number) ([]byte, error) {
	start := len(dst)
	if dst = append(dst, number...); !rawjson.IsNumber(dst[start:]) {
		return dst, errors.New("the result is not a JSON number")
	}
	return dst, nil
}
