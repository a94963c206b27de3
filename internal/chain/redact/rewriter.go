package redact

import (
	"fmt"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Rewriter replaces the values that redaction would find at a path. It is not safe for concurrent use.
type Rewriter struct {
	walker  walker
	path    line.Path
	rewrite func(dst, value []byte) ([]byte, error)
}

// NewRewriter compiles a path. rewrite appends what a value becomes, and gets a list's elements one by one.
func NewRewriter(path line.Path, rewrite func(dst, value []byte) ([]byte, error)) *Rewriter {
	r := &Rewriter{walker: walker{loose: true}, path: path, rewrite: rewrite}
	r.walker.root.add([]line.Path{path}, hashValue)
	r.walker.replace = r.replace
	return r
}

// Append appends a compact value with the path's values replaced. For an item, key is its key. An
// attribute of that is an error, because the key itself would keep its form.
func (r *Rewriter) Append(dst, value, key []byte) ([]byte, error) {
	for name := range rawjson.Members(key) {
		if r.path.Overlaps(line.Path(name)) {
			return dst, fmt.Errorf("%q is a key attribute, and must stay as it is", name)
		}
	}
	return r.walker.walk(dst, value, nil)
}

// Matched reports whether the path has met a value yet.
func (r *Rewriter) Matched() bool { return r.walker.root.used(r.path) }

func (r *Rewriter) replace(dst, value []byte) []byte {
	c := rawjson.At(value)
	return r.replaceNext(dst, &c)
}

func (r *Rewriter) replaceNext(dst []byte, c *rawjson.Cursor) []byte {
	if c.Enter('[') {
		dst = append(dst, '[')
		for c.More() {
			dst = r.replaceNext(rawjson.Comma(dst), c)
		}
		return append(dst, ']')
	}
	r.walker.edits++
	dst, err := r.rewrite(dst, c.Value())
	if err != nil {
		r.walker.err = err
	}
	return dst
}
