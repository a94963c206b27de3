// Package erase has a pipeline's own functions remove a person from everything that it has stored.
//
// It first searches, and changes nothing. It then has the erasure remembered, and removes what that memory
// covers. So it can be stopped at any point, and the same command goes on from there.
package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/census"
	"github.com/tailrace-dev/tailrace/internal/erasure"
	"github.com/tailrace-dev/tailrace/internal/ops/deployed"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Options says whom to erase, and how.
type Options struct {
	Selectors erasure.Selectors
	// Remove is false to count only.
	Remove bool
	// Deleted vouches that items are gone from their table, though the lake has no delete for them.
	Deleted bool
	// AskTables also asks DynamoDB whether the items are gone.
	AskTables bool
	// Readers are the copies of the lake to reach.
	Readers  []deployed.Reader
	Parallel int
	// Progress hears how many objects of a stage are done. A stage without a total has only begun.
	Progress func(stage string, done, total int)
}

// Report is what an erasure found, or removed. It holds no personal data.
type Report struct {
	wiring.EraseDescription
	Places map[wiring.Place]*Found
	// Rows has those of each reader.
	Rows map[census.Copy]int
	// Living counts the items whose newest line is not a delete.
	Living    int
	PathsSeen bool
	// Removed says that the removal has run to its end.
	Removed bool
	// Unreached says what may still hold the person, though it is the pipeline's own.
	Unreached []string
}

// Found is what one place holds of the person.
type Found struct{ Objects, Records, Mentions int }

// ErrLiving refuses to erase an item that its table still has. Its next change would bring it back.
var ErrLiving = errors.New("still in the table")

// lineFolders can tell of an item's changes. A replay empties the first three into the last, so they go in that order.
var lineFolders = []wiring.Place{wiring.InErrors, wiring.InBatches, wiring.InQuarantine, wiring.InLake}

type job struct {
	Options
	pipeline *deployed.Pipeline
	request  wiring.EraseRequest
	report   *Report
}

// Run counts, and removes if it is asked to. With [ErrLiving] it returns the counts too.
func Run(ctx context.Context, p *deployed.Pipeline, options Options) (*Report, error) {
	if p.Eraser == "" {
		return nil, errors.New("the stack is from a release that cannot erase; deploy it again")
	}
	j := &job{Options: options, pipeline: p, report: &Report{}}
	j.request = wiring.EraseRequest{Step: wiring.Describe, Selectors: options.Selectors, Names: p.Names()}
	var err error
	j.report.EraseDescription, err = deployed.Call[wiring.EraseDescription](ctx, p, p.Eraser, j.request)
	if err != nil {
		return nil, err
	}
	if j.AskTables {
		if err := j.askTables(ctx); err != nil {
			return nil, err
		}
	}
	searched, err := j.search(ctx)
	if err != nil {
		return nil, err
	}
	isRefused := j.report.Living > 0 && !j.Deleted
	if j.Remove && !isRefused {
		return j.report, j.remove(ctx, searched)
	}
	if err := j.tellReaders(ctx, &j.report.Erasure); err != nil || !isRefused {
		return j.report, err
	}
	return j.report, ErrLiving
}

// search finds the items, and then all their lines, some of which may not hold the values.
func (j *job) search(ctx context.Context) (*pass, error) {
	j.request.Step = wiring.Search
	found := j.newPass("Searching")
	for again := false; ; again = true {
		if err := found.visit(ctx, lineFolders, nil); err != nil {
			return nil, err
		}
		if len(found.items) > wiring.MostErasedItems {
			return nil, fmt.Errorf("more than %d items match, which is too many for one erasure; "+
				"give fewer values, or add a second path", wiring.MostErasedItems)
		}
		j.request.Items = slices.Collect(maps.Keys(found.items))
		j.request.KeyNames = found.keyNames
		if !found.wider || again {
			break
		}
		found = j.newPass("Searching for the items' other changes")
	}
	if err := found.visit(ctx, []wiring.Place{wiring.InExports}, nil); err != nil {
		return nil, err
	}

	r := j.report
	r.Erasure.Items = j.request.Items
	if found.latest.After(r.Erasure.Time) {
		r.Erasure.Time = found.latest
	}
	for _, newest := range found.items {
		if !newest.Deleted {
			r.Living++
		}
	}
	r.PathsSeen = found.pathsSeen
	r.Places, r.Unreached = found.tally()
	return found, nil
}

func (j *job) remove(ctx context.Context, searched *pass) error {
	j.request.Step = wiring.Remember
	j.request.Time = j.report.Erasure.Time
	if _, err := deployed.Call[struct{}](ctx, j.pipeline, j.pipeline.Eraser, j.request); err != nil {
		return err
	}
	j.request.Step = wiring.Remove
	j.request.Items = nil
	removed := j.newPass("Removing")
	// A backfill empties the exports into the lake, so they come first too.
	places := slices.Concat([]wiring.Place{wiring.InExports}, lineFolders, []wiring.Place{wiring.InScratch})
	for _, place := range places {
		if err := removed.visit(ctx, []wiring.Place{place}, searched); err != nil {
			return err
		}
	}
	j.report.Places, j.report.Unreached = removed.tally()
	err := j.tellReaders(ctx, nil)
	j.report.Removed = err == nil
	return err
}

// tellReaders has each reader remove its rows, or count those of an erasure that is not stored. One that
// fails holds up no other.
func (j *job) tellReaders(ctx context.Context, count *erasure.Erasure) error {
	j.report.Rows = map[census.Copy]int{}
	for _, reader := range j.Readers {
		j.Progress(reader.Name(), 0, 0)
		request := wiring.ForgetRequest{Subject: j.report.Erasure.Subject, Count: count}
		for more := true; more; more = request.Resume != "" {
			event := wiring.ForgetEvent{Forget: &request}
			response, err := deployed.Call[wiring.ForgetResponse](ctx, j.pipeline, reader.Function, event)
			if err != nil {
				response.Unreached = []string{reader.Name() + ": " + err.Error()}
			}
			request.Resume = response.Resume
			if request.Resume == "" {
				j.report.Unreached = append(j.report.Unreached, response.Unreached...)
			}
			j.report.Rows[reader.Copy] += response.Rows
		}
	}
	return context.Cause(ctx)
}
