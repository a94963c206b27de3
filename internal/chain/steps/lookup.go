package steps

import (
	"bytes"
	"errors"
	"time"

	"github.com/tailrace-dev/tailrace/internal/chain/lookup"
	"github.com/tailrace-dev/tailrace/internal/jq"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Lookup sets a field to the row of a file that an expression gives the key of, if there is one.
type Lookup struct {
	File, Key string
	Into      line.Path
}

func (l Lookup) check(c Checker, name string) {
	if l.File == "" {
		c.Addf(name+".file", "is required; name a CSV file or a MaxMind database")
	} else if c.Literal(name+".file", l.File) {
		if _, err := lookup.Open(l.File); err != nil {
			c.Addf(name+".file", "%v", err)
		}
	}
	if l.Key == "" {
		c.Addf(name+".key", "is required; give an expression such as .user_id")
	} else {
		c.Expression(name+".key", l.Key)
	}
	if l.Into == "" {
		c.Addf(name+".into", "is required; give the path that the row goes to, such as user")
	} else {
		c.Path(name+".into", l.Into)
	}
}

func (l Lookup) Effects() Effects { return Effects{Writes: []line.Path{l.Into}} }

var errKey = errors.New("the key must be text or a number")

func (l Lookup) compile(shape line.Shape) (action, error) {
	expression, err := jq.Compile(l.Key)
	if err != nil {
		return action{}, err
	}
	table, err := lookup.Open(l.File)
	if err != nil {
		return action{}, err
	}
	return assign(l.Into, shape, func(in *rawjson.Object, deadline time.Time) ([]byte, error) {
		key, err := expression.OneOf(in, deadline)
		switch {
		case err != nil || rawjson.IsNull(key):
			return nil, err
		case rawjson.IsString(key):
			key = bytes.TrimSpace(rawjson.Text(key)) // as the file's keys are
		case key[0] == '{' || key[0] == '[':
			return nil, errKey
		}
		return table.Row(key)
	}), nil
}
