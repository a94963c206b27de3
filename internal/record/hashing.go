package record

import "slices"

// Hashing says what a line's redaction hashed, so that replay can apply the rules that were added
// since and hash nothing twice. A nil Hashing means that it is not known: anything may have been.
type Hashing struct {
	Paths        []string `json:"paths,omitempty"`
	Patterns     bool     `json:"patterns,omitempty"`
	PartitionKey bool     `json:"partitionKey,omitempty"`
	// Parsed is the fields that were parsed before that, and must not be again. A whole line is "".
	Parsed []string `json:"parsed,omitempty"`
}

// MayHaveHashed reports whether the value at a path may be a hash. overlaps compares that path with another.
func (h *Hashing) MayHaveHashed(overlaps func(path string) bool) bool {
	return h == nil || h.Patterns || slices.ContainsFunc(h.Paths, overlaps)
}

// MayHaveHashedAny reports whether the line may hold any hash.
func (h *Hashing) MayHaveHashedAny() bool {
	return h == nil || h.Patterns || h.PartitionKey || len(h.Paths) > 0
}

// MayHaveHashedPartitionKey reports whether a Kinesis line's key may be a hash.
func (h *Hashing) MayHaveHashedPartitionKey() bool { return h == nil || h.Patterns || h.PartitionKey }

// ParsedFields returns Parsed. Only the first release left no Hashing on a redacted line, and it parsed nothing.
func (h *Hashing) ParsedFields() []string {
	if h == nil {
		return nil
	}
	return h.Parsed
}

// Then returns what a line has had once it has been through next as well.
func (h *Hashing) Then(next *Hashing) *Hashing {
	if h == nil {
		return nil
	}
	return &Hashing{
		Paths:        union(h.Paths, next.Paths),
		Patterns:     h.Patterns || next.Patterns,
		PartitionKey: h.PartitionKey || next.PartitionKey,
		Parsed:       union(h.Parsed, next.Parsed),
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
