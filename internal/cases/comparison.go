package cases

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// window is the most lines of each side that are held, and so how far a difference is followed to where they agree.
const window = 10_000

// comparison holds the lines that a case gives against one of its expected files, as they come. It ignores spacing,
// escapes and the order of members. Numbers are compared by their digits.
type comparison struct {
	path string
	file *expectedFile
	// update has the lines for the file's next version, if it is to have one.
	update *spool

	// expected and got are the lines that are not yet accounted for. With diverged, their first ones differ.
	expected, got []line
	diverged      bool
	found         Differences
}

func (c Case) compare(name string, update bool) *comparison {
	path := filepath.Join(c.Dir, name)
	started := &comparison{path: path, file: openExpected(path)}
	if update {
		started.update = newSpool()
	}
	return started
}

func (c *comparison) close() {
	c.file.close()
	if c.update != nil {
		c.update.remove()
	}
}

// add keeps nothing of the line's text. A nil comparison ignores it.
func (c *comparison) add(got line) {
	if c == nil {
		return
	}
	if c.update != nil {
		c.update.add(got.text)
	}
	if c.file.err != nil {
		return
	}
	c.got = append(c.got, line{bytes.Clone(got.text), got.place})
	c.readUpTo(len(c.got))
	c.skipSame()
	if len(c.got) >= window {
		c.takeDifferent()
	}
}

func (c *comparison) readUpTo(count int) {
	for len(c.expected) < count {
		next, ok := c.file.next()
		if !ok {
			return
		}
		c.expected = append(c.expected, next)
	}
}

func (c *comparison) skipSame() {
	for !c.diverged && len(c.expected) > 0 && len(c.got) > 0 {
		c.diverged = !isSame(c.expected[0], c.got[0])
		if !c.diverged {
			c.expected = c.expected[1:]
			c.got = c.got[1:]
		}
	}
}

// takeDifferent notes the differences up to where the two sides agree again.
func (c *comparison) takeDifferent() {
	i, j := nextAgreement(c.expected, c.got)
	c.found.addPaired(c.expected[:i], c.got[:j])
	c.expected = c.expected[i:]
	c.got = c.got[j:]
	c.diverged = false
	c.skipSame()
}

// finish adds the differences to the result. An update then writes the file, if it has any or cannot be read.
func (c *comparison) finish(r *Result) error {
	for c.readUpTo(window); len(c.expected)+len(c.got) > 0; c.readUpTo(window) {
		c.takeDifferent()
	}
	name := filepath.Base(c.path)
	switch err := c.file.err; {
	case err == nil:
		r.Differences.join(c.found)
		if c.found.Count == 0 || c.update == nil {
			return nil
		}
	case c.update != nil:
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no %s; write it with tailrace test --update, and read it", name)
	default:
		return err
	}
	r.Written = append(r.Written, name)
	return c.update.copyTo(c.path)
}
