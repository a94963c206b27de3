package main

import (
	"context"
	"os"

	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/human"
	"github.com/tailrace-dev/tailrace/internal/replay"
)

type replayCommand struct {
	DryRun     bool `help:"List what is waiting and what would become of it, and change nothing."`
	localFlags `embed:""`
}

func (c *replayCommand) Run(ctx context.Context) error {
	if c.Local != "" {
		return c.localReplay(ctx)
	}
	report, err := c.deployedReplay(ctx)
	if err != nil {
		return err
	}
	report.Print(os.Stdout, c.DryRun)
	return finishReplay(report, c.DryRun)
}

// finishReplay names the objects that failed, and returns an error if anything is still waiting.
func finishReplay(report *replay.Report, dryRun bool) error {
	for _, err := range report.Failed {
		notef("left as it is: %s", human.OneLine(err.Error()))
	}
	if len(report.Failed) > 0 || report.Quarantined+report.Returned > 0 && !dryRun {
		return errReported
	}
	return nil
}

func (c *replayCommand) deployedReplay(ctx context.Context) (*replay.Report, error) {
	p, err := c.find(ctx)
	if err != nil {
		return nil, err
	}
	counting := startCount("Objects")
	defer counting.stop()
	return replay.Run(ctx, p, c.DryRun, counting.set, func(o deployed.Object) error { return p.Delete(ctx, o) })
}

func (c *replayCommand) localReplay(ctx context.Context) error {
	rehearsal, stop, err := c.start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	report, err := rehearsal.Replay(c.DryRun)
	if err != nil {
		return err
	}
	tables, err := rehearsal.Tables()
	if err != nil {
		return err
	}
	report.Print(os.Stdout, c.DryRun)
	printTables(c.Local, tables)
	return finishReplay(report, c.DryRun)
}
