// Package gotransform lets the command call a user's Go transform, which is a program of its own.
package gotransform

import (
	"encoding/gob"
	"encoding/json"
	"os"
	"time"

	"github.com/tailrace-dev/tailrace/internal/chain/steps"
)

// buildTag makes hook.Start call [Serve], and keeps all this out of a deployed function.
const buildTag = "tailrace.test"

// The pipes come after the standard three, so the transform may print what it likes.
const (
	linesFD = 3 + iota
	answersFD
)

type answer struct {
	Lines  []json.RawMessage
	Failed bool
	Reason string
}

// Serve answers each line that the command sends, and exits when the command has no more.
func Serve(transform steps.Transform) {
	lines := gob.NewDecoder(os.NewFile(linesFD, "lines"))
	answers := gob.NewEncoder(os.NewFile(answersFD, "answers"))
	var next answer // the first says only that the program has started
	for answers.Encode(next) == nil {
		var line []byte
		if lines.Decode(&line) != nil {
			break
		}
		results, err := transform.Call(line, time.Time{})
		next = answer{Lines: results}
		if err != nil {
			next = answer{Failed: true, Reason: err.Error()}
		}
	}
	os.Exit(0)
}
