// Package hook runs a transform that you write in Go.
//
// Put a main package in your module that calls [Start], and name it in the pipeline's GoTransform
// (goTransform in YAML). The pipeline builds its functions from that package. Framing, redaction,
// quarantine, the size limits and replay stay as they are.
package hook

import (
	"context"
	"encoding/json"

	"github.com/tailrace-dev/tailrace/internal/chain/steps"
)

// Transform turns one line into none, one or several. The line is a compact JSON object that has
// been redacted and has been through the steps, and it is yours to keep or change. A result may be
// any JSON: null gives no line, and anything else that is not an object becomes {"value":..}.
//
// An error, a panic, invalid JSON or a call that outlasts ctx (two seconds) quarantines that line
// alone. The error's text is stored with the line and is never logged. A late call is abandoned, not
// stopped, so return when ctx ends.
//
// A line can come again after a retry, and replay's dry run calls the function too, so it should
// have no side effects. Decode numbers into [json.Number] or [json.RawMessage] to keep them exact.
type Transform func(ctx context.Context, line json.RawMessage) ([]json.RawMessage, error)

// Start serves the Lambda function, or tailrace test, with your transform. It never returns.
func Start(transform Transform) { serve(steps.Transform(transform)) }
