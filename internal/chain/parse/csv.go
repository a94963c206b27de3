package parse

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

// csvRow reads one row of RFC 4180, whose columns the rule names.
type csvRow struct {
	names   []string
	columns []column

	text     bytes.Reader
	buffered *bufio.Reader
	reader   *csv.Reader
}

func newCSV(s Spec) (format, error) {
	if len(s.Names) == 0 {
		return format{}, mistakef("names", "is required for csv; list the columns in order, such as [day, total]")
	}
	c := &csvRow{names: s.Names}
	for _, name := range s.Names {
		c.columns = append(c.columns, s.column(name))
	}
	c.buffered = bufio.NewReader(&c.text)
	c.reader = csv.NewReader(c.buffered)
	c.reader.FieldsPerRecord = -1
	c.reader.ReuseRecord = true
	f := format{parse: c.parse, isHeader: c.isHeader, fields: s.Names, times: writtenTimes}
	return f, checkNames("names", s.Names)
}

var errCSVQuotes = errors.New("a quote is not closed, or stands inside a value that is not in quotes")

func (c *csvRow) read(text []byte) ([]string, error) {
	if len(text) > limits.ParsedFields && bytes.Count(text, []byte(",")) >= limits.ParsedFields {
		return nil, errFields
	}
	c.text.Reset(text)
	c.buffered.Reset(&c.text)
	values, err := c.reader.Read()
	switch {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, errCSVQuotes
	case c.buffered.Buffered()+c.text.Len() > 0:
		return nil, errTwoLines
	}
	return values, nil
}

func (c *csvRow) parse(o *object, text []byte) {
	values, err := c.read(text)
	if err == nil && len(values) != len(c.columns) {
		err = columnCount(len(values), len(c.columns))
	}
	if err != nil {
		o.fail(err)
		return
	}
	for i, value := range values {
		o.scratch = append(o.scratch[:0], value...)
		o.column(c.columns[i], o.scratch)
	}
}

func columnCount(got, want int) error {
	return fmt.Errorf("its number of columns is %d, not %d", got, want)
}

func (c *csvRow) isHeader(text []byte) bool {
	start := bytes.TrimPrefix(text, []byte(`"`))
	if first := c.names[0]; len(start) < len(first) || !bytes.EqualFold(start[:len(first)], []byte(first)) {
		return false
	}
	values, _ := c.read(text)
	return slices.EqualFunc(values, c.names, func(value, name string) bool {
		return strings.EqualFold(strings.TrimSpace(value), name)
	})
}
