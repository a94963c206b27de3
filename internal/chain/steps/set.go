package steps

import (
	"github.com/tailrace-dev/tailrace/internal/jq"
	"github.com/tailrace-dev/tailrace/internal/line"
)

// Set sets a field to the result of an expression, if it has one.
type Set struct {
	Path line.Path
	JQ   string
}

func (s Set) check(c Checker, name string) {
	c.Path(name, s.Path)
	c.Expression(name, s.JQ)
}

func (s Set) Effects() Effects { return Effects{Writes: []line.Path{s.Path}} }

func (s Set) compile(shape line.Shape) (action, error) {
	expression, err := jq.Compile(s.JQ)
	if err != nil {
		return action{}, err
	}
	return assign(s.Path, shape, expression.OneOf), nil
}
