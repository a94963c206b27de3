package steps

import (
	"bytes"
	"time"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

type producer func(in []byte, deadline time.Time, yield func(result []byte) error) error

// reshape makes a line of each result. Where the lines have ids of ours and one becomes several,
// each that keeps the id gains an index.
func reshape(shape line.Shape, produce producer) action {
	var results Lines
	idField := rawjson.NewField(line.ID)
	return action{remake: func(dst Lines, in []byte, deadline time.Time) (Lines, error) {
		start := len(dst)
		count := 0
		err := produce(in, deadline, func(result []byte) error {
			if !rawjson.IsNull(result) {
				dst = append(rawjson.AppendObject(dst, result), '\n')
				count++
			}
			return nil
		})
		if err != nil || count < 2 || shape == line.Plain {
			return dst, err
		}
		id := rawjson.Get(in, line.ID)
		if !rawjson.IsString(id) || rawjson.Get(in, line.Seq) == nil {
			return dst, nil // an earlier step has put the user's own id there
		}
		results = append(results[:0], dst[start:]...)
		dst = dst[:start]
		index := 0
		for result := range Each(results) {
			if bytes.Equal(rawjson.Get(result, line.ID), id) {
				indexed := rawjson.AppendString(nil, line.IndexedID(string(rawjson.Text(id)), index))
				dst, _ = idField.Set(dst, result, indexed)
			} else {
				dst = append(dst, result...)
			}
			dst = append(dst, '\n')
			index++
		}
		return dst, nil
	}}
}
