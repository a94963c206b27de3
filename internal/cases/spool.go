package cases

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
)

// spool holds lines in a temporary file. Its first error stays in err.
type spool struct {
	file   *os.File
	buffer *bufio.Writer
	err    error
}

func newSpool() *spool {
	file, err := os.CreateTemp("", "tailrace-case-")
	return &spool{file: file, buffer: bufio.NewWriterSize(file, 64<<10), err: err}
}

func (s *spool) add(text []byte) {
	_, _ = s.buffer.Write(text) // the flush reports it
	_ = s.buffer.WriteByte('\n')
}

func (s *spool) contents() io.Reader {
	s.err = cmp.Or(s.err, s.buffer.Flush())
	return io.NewSectionReader(s.file, 0, math.MaxInt64)
}

// lines yields each line, which is valid until the next.
func (s *spool) lines(yield func([]byte) bool) {
	scanner := bufio.NewScanner(s.contents())
	scanner.Buffer(make([]byte, 64<<10), math.MaxInt)
	for scanner.Scan() {
		if !yield(scanner.Bytes()) {
			return
		}
	}
	s.err = cmp.Or(s.err, scanner.Err())
}

// copyTo writes over a file, and so keeps its mode and any link to it.
func (s *spool) copyTo(path string) error {
	contents := s.contents()
	if s.err != nil {
		return s.err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	return errors.Join(err, file.Close())
}

func (s *spool) remove() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
