package chain

import (
	"bytes"
	"errors"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// errSplitOnly refuses each part before any work is done on it, so that [Chain.Split] can collect the parts.
var errSplitOnly = errors.New("it was taken from its record")

// Split returns the parts of a record that each become one line. Replaying the parts gives the same lines and ids as
// processing the whole record would.
func (c *Chain) Split(r record.Record) []record.Record {
	var found parts
	if r.State == record.Raw {
		c.Run(r, record.Raw, &found)
	} else if lines, err := c.linesOf(r); err == nil {
		for document := range rawjson.Documents(lines) {
			part := r
			part.Data = bytes.Clone(document.Data)
			found = append(found, part)
		}
	}
	if len(found) == 0 {
		return []record.Record{r}
	}
	return found
}

// parts is an [Output] that keeps what is refused.
type parts []record.Record

func (*parts) Line([]byte) {}

func (*parts) Event([]byte) {}

func (p *parts) Refuse(refusal Refusal) {
	refusal.Data = bytes.Clone(refusal.Data)
	*p = append(*p, refusal.Record)
}
