package steps

import (
	"github.com/tailrace-dev/tailrace/internal/jq"
	"github.com/tailrace-dev/tailrace/internal/line"
)

// JQ replaces the line with each result of this expression.
type JQ string

func (j JQ) check(c Checker, name string) { c.Expression(name, string(j)) }

func (JQ) Effects() Effects { return Effects{Reshapes: true} }

func (j JQ) compile(shape line.Shape) (action, error) {
	expression, err := jq.CompileStrict(string(j))
	if err != nil {
		return action{}, err
	}
	return reshape(shape, expression.Run), nil
}
