package jq

import (
	"slices"

	"github.com/itchyny/gojq"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// reads is the tree of fields that an expression may look at. Whatever the analysis does not
// understand reads its whole input, so it can only err towards decoding too much.
type reads struct {
	whole  bool
	fields []field
	// each is what is read of every element or member, as by .[] and map.
	each *reads
}

type field struct {
	name string
	*reads
}

// onlyByName reports whether all that is read of an object is its fields.
func (r *reads) onlyByName() bool { return !r.whole && r.each == nil }

// member returns what is read of an object's member, given its quoted name, or nil for nothing.
func (r *reads) member(quoted []byte) *reads {
	if !r.onlyByName() {
		return r.element()
	}
	name := rawjson.Text(quoted)
	for _, f := range r.fields {
		if f.name == string(name) {
			return f.reads
		}
	}
	return nil
}

// element returns what is read of a list's element. A name that is asked of a list is an error, which quotes it.
func (r *reads) element() *reads {
	if r.whole || r.each == nil || r.fields != nil {
		return everything
	}
	return r.each
}

func (r *reads) atEach() *reads {
	if r.each == nil {
		r.each = &reads{}
	}
	return r.each
}

// along follows the constant names and the [] that a term starts with, and says whether they are all of it.
func (r *reads) along(t *gojq.Term) (_ *reads, all bool) {
	suffixes := t.SuffixList
	if t.Index != nil {
		suffixes = append([]*gojq.Suffix{{Index: t.Index}}, suffixes...)
	}
	for _, suffix := range suffixes {
		if name, ok := constantName(suffix.Index); ok {
			r = r.at(name)
		} else if suffix.Iter {
			r = r.atEach()
		} else {
			return r, false
		}
	}
	return r, true
}

func (r *reads) at(name string) *reads {
	if i := slices.IndexFunc(r.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return r.fields[i].reads
	}
	added := field{name, &reads{}}
	r.fields = append(r.fields, added)
	return added.reads
}

// query notes what q reads of the value r stands for, when all of q's output is used.
func (r *reads) query(q *gojq.Query) {
	switch {
	case q == nil:
	case len(q.FuncDefs) > 0 || len(q.Imports) > 0:
		r.whole = true
	case q.Term != nil:
		r.term(q.Term)
	case q.Op == gojq.OpPipe:
		r.pipe(q)
	case q.Op >= gojq.OpComma && q.Op <= gojq.OpAlt:
		r.query(q.Left)
		r.query(q.Right)
	default: // an assignment, whose output is its whole input
		r.whole = true
	}
}

func (r *reads) pipe(q *gojq.Query) {
	switch left := q.Left.Term; {
	case len(q.Patterns) > 0: // a binding passes its own input on
		r.query(q.Left)
		r.query(q.Right)
	case left == nil || len(q.Left.FuncDefs) > 0:
		r.query(q.Left)
	case left.Type == gojq.TermTypeIdentity || left.Type == gojq.TermTypeIndex:
		if end, all := r.along(left); all {
			end.query(q.Right)
		} else {
			r.term(left)
		}
	case calls(left, "select") && len(left.SuffixList) == 0:
		r.query(left.Func.Args[0])
		r.query(q.Right)
	default:
		r.query(q.Left)
	}
}

func (r *reads) term(t *gojq.Term) {
	r.index(t.Index)
	for _, suffix := range t.SuffixList {
		r.index(suffix.Index)
	}
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
	case gojq.TermTypeIdentity, gojq.TermTypeIndex:
		end, _ := r.along(t)
		end.whole = true
	case gojq.TermTypeString:
		r.text(t.Str)
	case gojq.TermTypeUnary:
		r.term(t.Unary.Term)
	case gojq.TermTypeQuery:
		r.query(t.Query)
	case gojq.TermTypeArray:
		r.query(t.Array.Query)
	case gojq.TermTypeTry:
		r.query(t.Try.Body)
	case gojq.TermTypeObject:
		r.object(t.Object)
	case gojq.TermTypeIf:
		r.query(t.If.Cond)
		r.query(t.If.Then)
		for _, branch := range t.If.Elif {
			r.query(branch.Cond)
			r.query(branch.Then)
		}
		r.query(t.If.Else)
		r.whole = r.whole || t.If.Else == nil
	case gojq.TermTypeFunc:
		if name := t.Func.Name; calls(t, "map") {
			r.atEach().query(t.Func.Args[0])
		} else if name[0] != '$' && name != "empty" && name != "now" {
			r.whole = true
		}
	default:
		r.whole = true
	}
}

func (r *reads) object(object *gojq.Object) {
	for _, member := range object.KeyVals {
		r.text(member.KeyString)
		r.query(member.KeyQuery)
		switch {
		case member.Val != nil:
			r.query(member.Val)
		case member.Key == "":
			r.whole = true
		case member.Key[0] != '$': // {name} is short for {name: .name}
			r.at(member.Key).whole = true
		}
	}
}

func (r *reads) index(index *gojq.Index) {
	if index != nil {
		r.text(index.Str)
		r.query(index.Start)
		r.query(index.End)
	}
}

func (r *reads) text(text *gojq.String) {
	if text != nil {
		for _, part := range text.Queries {
			r.query(part)
		}
	}
}
