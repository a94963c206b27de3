// Package steps checks a config's steps, says what they may do, and runs them on one line at a time.
// Each kind of step has a file, which holds all three.
package steps

import (
	"time"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Step is one operation on a line.
type Step struct {
	// Name is the step's place in the config, such as steps[1].where.
	Name string
	Kind
}

// Kind is what a step does.
type Kind interface {
	// Effects returns all that the step may do to a line. The checks for SQL rest on it.
	Effects() Effects
	// check reports the mistakes in a step of that name.
	check(c Checker, name string)
	// compile prepares a step that has passed its check. The shape is that of the source's lines.
	compile(shape line.Shape) (action, error)
}

var _ = []Kind{Where(""), Add{}, Set{}, Drop{}, Lookup{}, JQ(""), Transform(nil)}

// action is a compiled step, which does one of two things.
type action struct {
	edit   edit
	remake remake
}

// edit changes a line where it stands, and reports whether to keep it.
type edit func(in *rawjson.Object, deadline time.Time) (kept bool, err error)

// remake appends the lines that take the place of one.
type remake func(dst Lines, in []byte, deadline time.Time) (Lines, error)

// Effects is what a step may do to a line.
type Effects struct {
	// Writes and Removes are the paths that it may set, and those that it takes away.
	Writes, Removes []line.Path
	// SkipsChanges says that it may leave out some of an item's changes and keep others.
	SkipsChanges bool
	// Reshapes says that it may make any lines at all.
	Reshapes bool
}

// EffectsOf returns what the steps may do between them.
func EffectsOf(steps []Step) (all Effects) {
	for _, step := range steps {
		effects := step.Effects()
		all.Writes = append(all.Writes, effects.Writes...)
		all.Removes = append(all.Removes, effects.Removes...)
		all.SkipsChanges = all.SkipsChanges || effects.SkipsChanges
		all.Reshapes = all.Reshapes || effects.Reshapes
	}
	return all
}
