package wiring

import (
	"github.com/tailrace-dev/tailrace/internal/record"
)

// Request is what the command asks of a deployed function. It carries pointers, never data, so
// that records stay in the account and no payload limit applies to them.
type Request struct {
	Replay   *ReplayRequest   `json:"tailraceReplay,omitempty"`
	Backfill *BackfillRequest `json:"tailraceBackfill,omitempty"`
	Census   *CensusRequest   `json:"tailraceCensus,omitempty"`
	// Names is [Manifest.Names].
	Names map[string]string `json:"tailraceNames,omitempty"`
}

// RequestMark is how each member of a [Request] begins.
const RequestMark = `"tailrace`

// ReplayRequest asks for one failure object to be redelivered.
type ReplayRequest struct {
	Bucket string `json:"bucket"`
	Key    string `json:"key"`
	DryRun bool   `json:"dryRun,omitempty"`
}

// ReplayResponse says what became, or would become, of the object's entries.
type ReplayResponse struct {
	Entries int `json:"entries"`
	Counts
	// Reasons counts why the entries were set aside, and Remaining why some still cannot go on.
	Reasons   map[string]int `json:"reasons,omitempty"`
	Remaining map[string]int `json:"remaining,omitempty"`
	// Settled says that every entry is now delivered, filtered or in a new quarantine object, so this one can go.
	Settled bool `json:"settled"`
}

// BackfillRequest asks for one file of an export to be written to the lake.
type BackfillRequest struct {
	Key    string        `json:"key"`
	Origin record.Origin `json:"origin"`
	// Skip is how many items earlier calls got through.
	Skip int `json:"skip,omitempty"`
}

// BackfillResponse says how far the file got.
type BackfillResponse struct {
	// Items counts the skipped ones too.
	Items int `json:"items"`
	Counts
	// Objects are the keys in the lake that this call has written.
	Objects []string `json:"objects,omitempty"`
	// Done is false if the function ran short of time.
	Done bool `json:"done"`
}

// Counts is what became of some records.
type Counts struct {
	Lines int `json:"lines"`
	// Events were handed to Firehose, which has still to get them into Splunk.
	Events      int `json:"events,omitempty"`
	Filtered    int `json:"filtered"`
	Quarantined int `json:"quarantined"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Lines += other.Lines
	c.Events += other.Events
	c.Filtered += other.Filtered
	c.Quarantined += other.Quarantined
}
