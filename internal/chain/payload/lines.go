package payload

import (
	"bytes"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// addLines adds a part for each line that is not blank.
func (u *Unpacker) addLines(part *Part, data []byte) error {
	first := len(u.parts)
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		if len(rawjson.TrimSpace(line)) == 0 {
			continue
		}
		part.document.Data = TrimLineEnd(line)
		part.Index = int32(len(u.parts) - first)
		if err := u.add(part); err != nil {
			return err
		}
	}
	if len(u.parts) == first+1 {
		u.parts[first].Index = -1
	}
	return nil
}

// IsPlainLines reports whether each of the lines would give the same part alone as among the others.
func IsPlainLines(lines []byte) bool {
	return compressionOf(lines) == "" && !mayHoldBatch(lines, true) && !bytes.Contains(lines, []byte("\uFEFF"))
}

// TrimLineEnd returns text without one trailing line end.
func TrimLineEnd(text []byte) []byte {
	if text, ended := bytes.CutSuffix(text, []byte("\n")); ended {
		return bytes.TrimSuffix(text, []byte("\r"))
	}
	return text
}
