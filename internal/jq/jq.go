// Package jq runs jq expressions on lines, with exact numbers, decoding only what each one reads.
package jq

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/itchyny/gojq"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

// Expr is a compiled expression. It is not safe for concurrent use.
type Expr struct {
	code  *gojq.Code
	reads *reads
	// path is set when the expression only names a field, whose bytes can then be copied.
	path   []string
	isPath bool
	// formula is set when the expression is only operators on fields and literals.
	formula   formula
	budget    budget
	out, only []byte
}

// Compile parses and checks an expression.
func Compile(source string) (*Expr, error) {
	query, err := gojq.Parse(source)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("%w at character %d of %q", err, syntax.Offset, source)
	} else if err != nil {
		return nil, err
	}
	if query.Term == nil && query.Left == nil {
		return nil, errors.New("the expression is empty")
	}
	e := &Expr{reads: &reads{}}
	e.path, e.isPath = pathOf(query)
	e.reads.query(query)
	e.formula = formulaOf(query)
	if e.code, err = compileExact(query); err != nil {
		return nil, fmt.Errorf("%w in %q", err, source)
	}
	return e, nil
}

// Reads returns the top-level fields that the expression may read; all is true if it may read any.
func (e *Expr) Reads() (fields []string, all bool) {
	return slices.Sorted(maps.Keys(e.reads.fields)), e.reads.whole
}

// Run calls yield with each result as compact JSON, valid during the call. Past the deadline, if
// one is given, only short runs succeed. The error may quote values from the line.
func (e *Expr) Run(line []byte, deadline time.Time, yield func(result []byte) error) error {
	if e.isPath {
		if value, ok := follow(line, e.path); ok {
			return yield(value)
		}
	} else if e.formula != nil {
		var err error
		if e.out, err = e.formula.appendResult(e.out[:0], line); err == nil {
			return yield(e.out)
		}
	}
	input, err := decode(line, e.reads)
	if err != nil {
		return err
	}
	e.budget = budget{deadline: deadline}
	results, size := e.code.RunWithContext(&e.budget, input), 0
	for {
		result, ok := results.Next()
		if !ok {
			return nil
		}
		if err, failed := result.(error); failed {
			if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
				return nil
			}
			if message := err.Error(); len(message) > 500 { // error(.) quotes the whole line
				return fmt.Errorf("%.500s", message)
			}
			return err
		}
		if e.out, err = encode(e.out[:0], result, 0); err != nil {
			return err
		}
		if size += len(e.out) + 1; size > limits.Line {
			return errOutput
		}
		if err := yield(e.out); err != nil {
			return err
		}
	}
}

// One returns the expression's only result, valid until the next call, or nil if it gives none.
func (e *Expr) One(line []byte, deadline time.Time) ([]byte, error) {
	e.only = e.only[:0]
	err := e.Run(line, deadline, func(result []byte) error {
		if len(e.only) > 0 {
			return errors.New("the expression gives several values; put it in [ ] to keep them all")
		}
		e.only = append(e.only, result...)
		return nil
	})
	if err != nil || len(e.only) == 0 {
		return nil, err
	}
	return e.only, nil
}
