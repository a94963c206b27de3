package steps

import (
	"time"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Add sets a field to a constant.
type Add struct {
	Path line.Path
	JSON string
}

func (a Add) check(c Checker, name string) {
	c.Path(name, a.Path)
	if !c.Literal(name, a.JSON) {
		return
	}
	if err := rawjson.Check([]byte(a.JSON)); err != nil {
		c.Addf(name, "the value is %v", err)
	}
}

func (a Add) Effects() Effects { return Effects{Writes: []line.Path{a.Path}} }

func (a Add) compile(shape line.Shape) (action, error) {
	value := rawjson.AppendCompact(nil, []byte(a.JSON))
	return assign(a.Path, shape, func(*rawjson.Object, time.Time) ([]byte, error) { return value, nil }), nil
}
