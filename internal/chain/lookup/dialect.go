package lookup

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// newReader reads a file as whichever spreadsheet saved it: in its encoding, with its line ends and separator.
func newReader(saved []byte) (*csv.Reader, error) {
	text, err := decode(saved)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if hint := separatorHint.FindStringSubmatch(text); hint != nil {
		return readerOf("\n"+text[len(hint[0]):], rune(hint[1][0])), nil // which keeps the lines' numbers
	}
	separator, err := separatorOf(text)
	return readerOf(text, separator), err
}

// separatorHint is a first line by which a file can tell Excel its separator.
var separatorHint = regexp.MustCompile(`^"?sep=([,;\t|])"?\r?\n`)

func decode(saved []byte) (string, error) {
	switch {
	case bytes.HasPrefix(saved, []byte("PK\x03\x04")), bytes.HasPrefix(saved, []byte("\xd0\xcf\x11\xe0")):
		return "", errors.New("is a workbook or an archive; save the sheet as CSV UTF-8")
	case bytes.HasPrefix(saved, []byte("\x1f\x8b")):
		return "", errors.New("is compressed; unpack it")
	case bytes.Contains(saved, []byte("\xab\xcd\xefMaxMind.com")):
		return "", errors.New("is a MaxMind database; end its name in .mmdb")
	}
	text := bytes.TrimPrefix(saved, []byte("\uFEFF"))
	if !utf8.Valid(text) {
		text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // only UTF-16 changes
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		// Which of the older encodings it is cannot be told, and a guess would change names silently.
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", fmt.Errorf("is not UTF-8 at line %d; save it as CSV UTF-8", number)
		}
	}
	return string(text), nil
}

func readerOf(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	// A file that is typed with a space after each comma shows it in its header.
	header, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	separators := strings.Count(header, string(separator))
	reader.TrimLeadingSpace = separator != '\t' && strings.Count(header, string(separator)+" ") == separators
	return reader
}

// separatorOf returns the separator that the header has. If it has several, the rows decide.
func separatorOf(text string) (rune, error) {
	var inHeader, inEveryRow []rune
	for _, separator := range ",;\t" {
		if header, err := readerOf(text, separator).Read(); err == nil && len(header) > 1 {
			inHeader = append(inHeader, separator)
		}
	}
	switch len(inHeader) {
	case 0:
		return ',', nil
	case 1:
		return inHeader[0], nil
	}
	for _, separator := range inHeader {
		if hasEqualRows(readerOf(text, separator)) {
			inEveryRow = append(inEveryRow, separator)
		}
	}
	if len(inEveryRow) != 1 {
		return 0, fmt.Errorf("could be parted by %q or by %q; add a first line such as sep=%c",
			inHeader[0], inHeader[1], inHeader[1])
	}
	return inEveryRow[0], nil
}

func hasEqualRows(reader *csv.Reader) bool {
	reader.FieldsPerRecord = 0
	for {
		if _, err := reader.Read(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
