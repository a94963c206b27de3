package iceberg

import (
	"context"
	"errors"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"
)

// A small commit mostly waits for its requests, so several groups are at work at once. A large one needs the function's
// memory and storage, and takes the place of several.
const (
	workers = 8
	// rowsPerWorker is how many rows a commit can have and count as one.
	rowsPerWorker = 25_000
)

// eachGroup does some work on every group, even if it fails on one. It begins at any group, so that no group is
// always the one for which the time runs out.
func (in *invocation) eachGroup(work func(index int, g *group) error) error {
	errs := make([]error, len(in.groups))
	var working errgroup.Group
	working.SetLimit(workers)
	first := rand.IntN(len(in.groups))
	for n := range in.groups {
		i := (first + n) % len(in.groups)
		working.Go(func() error {
			errs[i] = work(i, in.groups[i])
			return nil
		})
	}
	_ = working.Wait()
	return errors.Join(errs...)
}

// withRoomFor waits until the other groups leave room for work on that many rows.
func (in *invocation) withRoomFor(ctx context.Context, rows int64, work func() error) error {
	weight := min(1+rows/rowsPerWorker, workers)
	if err := in.room.Acquire(ctx, weight); err != nil {
		return err
	}
	defer in.room.Release(weight)
	return work()
}
