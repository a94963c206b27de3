package sink

import (
	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/record"
)

// Direct is the output of one call from the command. It writes lines straight to the lake, events to Splunk's
// stream, and refused records to quarantine.
type Direct interface {
	chain.Output
	// NameAfter is [Lake.NameAfter].
	NameAfter(source []byte)
	// Failed reports whether a write has failed, after which there is no point in going on.
	Failed() bool
	// Flush writes all that is buffered. If it returns nil, every record is stored.
	Flush() error
	// Counts says what has been written so far.
	Counts() record.Counts
	// Report logs the call and its metrics.
	Report(job string, records int, counts record.Counts)
}
