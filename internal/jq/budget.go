package jq

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

var (
	errTime = fmt.Errorf("the expression ran past the limit of %v for one line", limits.ExpressionTime)
	// ErrDeadline refuses a line because earlier ones have used up the invocation.
	ErrDeadline = errors.New("the function ran short of time; the steps are too slow for this batch")
	errMemory   = fmt.Errorf("the expression used more than the limit of %d MiB of memory", limits.ExpressionMemory>>20)
	errOutput   = fmt.Errorf("the expression made more than the limit of %d MiB", limits.Line>>20)
)

// budget is the context of one run. gojq asks for Done before every instruction, so counting those
// calls bounds a run without the timer that would cost more than most expressions do.
type budget struct {
	deadline time.Time
	ticks    uint
	started  time.Time
	heap     uint64
	err      error
}

// checkEvery is more instructions than an ordinary expression takes in all.
const checkEvery = 256

var closed = func() chan struct{} { c := make(chan struct{}); close(c); return c }()

func (b *budget) Done() <-chan struct{} {
	if b.ticks++; b.ticks%checkEvery == 0 && b.err == nil {
		b.err = b.check()
	}
	if b.err != nil {
		return closed
	}
	return nil
}

func (b *budget) check() error {
	const shortRun = 16 * checkEvery
	now := time.Now()
	switch {
	case b.started.IsZero():
		b.started, b.heap = now, heapBytes()
	case now.Sub(b.started) > limits.ExpressionTime:
		return errTime
	case b.ticks > shortRun && !b.deadline.IsZero() && now.After(b.deadline):
		return ErrDeadline
	case heapBytes() > b.heap+2*limits.ExpressionMemory:
		// Much of that may be garbage. The margin keeps these collections rare.
		if runtime.GC(); heapBytes() > b.heap+limits.ExpressionMemory {
			return errMemory
		}
	}
	return nil
}

func (b *budget) Err() error                { return b.err }
func (*budget) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*budget) Value(any) any               { return nil }

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
