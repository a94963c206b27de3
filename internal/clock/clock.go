// Package clock is the time that can end up in a line: that of a record which has none, and jq's now.
// Deadlines do not use it.
package clock

import "time"

var now = time.Now

// Now returns the present, or the time at which the clock was stopped.
func Now() time.Time { return now() }

// Stop makes the whole process read one time, in UTC as Lambda does. Call it before any record is read.
func Stop(at time.Time) {
	now = func() time.Time { return at }
	time.Local = time.UTC
}
