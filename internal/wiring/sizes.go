package wiring

import (
	"github.com/tailrace-dev/tailrace/internal/spec"
)

// The sizes that the constructs deploy by default, and at which test/bench times the functions.
const (
	// DefaultMemoryMB is that of forward and transform.
	DefaultMemoryMB = 512
	// DefaultBatchSize is the most records in one call of forward.
	DefaultBatchSize = 10_000
)

// TransformBufferMB is how much Firehose gathers for one call of transform. Records may be compressed, and
// the response holds 4.5 MB of lines, so it is small. After forward it is the least that Firehose takes.
func TransformBufferMB(chain spec.Chain) float64 {
	if chain.Source == spec.FromProducers {
		return 0.25
	}
	return 0.2
}
