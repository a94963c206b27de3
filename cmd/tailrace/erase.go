package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/tailrace-dev/tailrace/internal/erasure"
	"github.com/tailrace-dev/tailrace/internal/ops/deployed"
	"github.com/tailrace-dev/tailrace/internal/ops/erase"
)

type eraseCommand struct {
	Selectors  []string `arg:"" name:"path=value" sep:"none" help:"The person, by clear values, such as email=ann@example.com. One path twice means either value, and different paths must all match."`
	Yes        bool     `help:"Remove what is found, for good. Default: only count it."`
	Deleted    bool     `help:"The items are gone from the table, although their deletes never reached the lake."`
	localFlags `embed:""`
}

// mostCalls is how many the erase function gets at once.
const mostCalls = 16

func (c *eraseCommand) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	selectors, err := erasure.Parse(c.Selectors)
	if err != nil {
		return err
	}
	options := erase.Options{Selectors: selectors, Remove: c.Yes, Deleted: c.Deleted}
	if c.Local == "" {
		p, err := c.find(ctx)
		if err != nil {
			return err
		}
		options.AskTables = true
		options.Parallel = min(mostCalls, p.Share(ctx))
		return c.erase(ctx, p, options, true)
	}
	rehearsal, stop, err := c.start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if c.Yes { // a folder that was moved or copied has tables that still point at the old place
		if err := rehearsal.Finish(); err != nil {
			notef("The tables could not be brought up to date first: %s", oneLine(err.Error()))
		}
	}
	options.Parallel = runtime.NumCPU()
	err = c.erase(rehearsal.Context(), rehearsal.Pipeline, options, rehearsal.HasDatabase())
	return cmp.Or(context.Cause(rehearsal.Context()), err)
}

func (c *eraseCommand) erase(ctx context.Context, p *deployed.Pipeline, options erase.Options, hasDatabase bool) error {
	options.Readers = p.Readers(hasDatabase)
	var bar progress
	options.Progress = func(stage string, done, total int) {
		if stage != bar.label || done == 0 {
			bar.stop()
			bar = startCount(stage)
		}
		bar.set(done, total)
	}
	report, err := erase.Run(ctx, p, options)
	bar.stop()
	isRefused := errors.Is(err, erase.ErrLiving) && report != nil
	if err != nil && !isRefused {
		if report != nil && c.Yes {
			notef("The erasure is not finished. The same command goes on with it.")
		}
		return err
	}
	r := receipt{report, c.Local != "", p.Load != "" && !hasDatabase, p.Inputs(), options.Readers}
	r.print(time.Now())
	switch {
	case isRefused:
		notef("Nothing was removed: the newest change to %s is not a delete. Delete the person from the table, "+
			"wait until that has reached the lake, and run this again. If the delete was missed, "+
			"run tailrace backfill, or give --deleted.", plural(report.Living, "item", "items"))
		if !c.Yes { // the count is what was asked for
			return nil
		}
		return errReported
	case !r.isWhole():
		return errReported
	case !c.Yes:
		fmt.Println("\nNothing was removed. Give --yes to remove it.")
	}
	return nil
}
