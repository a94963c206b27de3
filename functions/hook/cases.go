//go:build tailrace.test

package hook

import "github.com/tailrace-dev/tailrace/internal/cases/gotransform"

// tailrace test builds with this tag, and calls the transform from its own chain.
var serve = gotransform.Serve
