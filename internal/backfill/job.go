package backfill

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Job is an export in the quarantine bucket, on its way to the lake.
type Job struct {
	Result
	// Done holds the files that are finished, by path, and Finished is called after each is added. A job that
	// cannot be resumed has neither.
	Done     map[string]record.Counts
	Finished func() error
	// Err is why the job has failed.
	Err error
}

// RunJobs makes the lake and the readers equal to exports of different tables. It returns what has failed apart from
// the jobs, each of which has its own Err and does not stop the others.
func RunJobs(
	ctx context.Context, p *deployed.Pipeline, jobs []*Job, readers []deployed.Reader, options Options,
) (err error) {
	var exports []verify.Export
	for _, j := range jobs {
		exports = append(exports, j.Export)
	}
	plan, err := verify.NewPlan(ctx, p, exports, readers, options.Options)
	w := writer{pipeline: p, plan: plan, Options: options}
	if err != nil {
		for _, j := range jobs {
			j.Err = err
			if errors.Is(err, verify.ErrIncomparable) {
				j.Err = w.writeFiles(ctx, j)
				j.NotDeleted = cmp.Or(j.whyNotDelete(options), err.Error())
			}
		}
		return nil
	}
	defer func() { err = errors.Join(err, plan.Close(ctx)) }()
	for i, j := range jobs {
		j.Err = plan.Failures[i]
		if j.Err == nil {
			j.Err = w.repair(ctx, j, plan.Repairs[i])
		}
	}
	w.deleteGone(ctx, jobs)
	if plan.Unread != nil {
		return fmt.Errorf("a row that is wrong only in SQL may be left, so backfill again later: %w", plan.Unread)
	}
	return nil
}

func (j *Job) whyNotDelete(options Options) string {
	switch {
	case j.NotDeleted != "":
		return j.NotDeleted
	case j.Quarantined > 0:
		return "some items were quarantined; fix the config, and backfill again"
	case j.Export.Items == 0 && !options.AllowEmpty:
		return "the export is empty; if the table really is, give --allow-empty"
	}
	return ""
}

// writer has the backfill function write the jobs' lines.
type writer struct {
	pipeline *deployed.Pipeline
	// plan is nil for a config whose lines cannot be compared with an export.
	plan *verify.Plan
	Options
}

func (w writer) repair(ctx context.Context, j *Job, repair comparison.Repair) error {
	j.Export.Origin.Revision = max(j.Export.Origin.Revision, repair.Revision)
	if w.plan.LakeIsEmpty { // whatever was done is lost
		clear(j.Done)
	}
	if !w.plan.LakeExpires {
		j.Right, j.Changed = repair.Right, repair.Changed
	}
	return w.writeFiles(ctx, j)
}

// deleteGone completes the jobs whose exports show all of their table.
func (w writer) deleteGone(ctx context.Context, jobs []*Job) {
	var complete []int
	for i, j := range jobs {
		j.NotDeleted = j.whyNotDelete(w.Options)
		if j.Err == nil && j.NotDeleted == "" {
			complete = append(complete, i)
		}
	}
	err := w.plan.DeleteGone(ctx, complete)
	for _, i := range complete {
		jobs[i].Deleted = w.plan.Repairs[i].Gone
		jobs[i].Err = err
		if err == nil {
			jobs[i].Err = recordBackfill(ctx, w.pipeline, jobs[i].Result)
		}
	}
}

// recordBackfill tells the guard that the lake has no gap in this stream's table before the export.
func recordBackfill(ctx context.Context, p *deployed.Pipeline, r Result) error {
	if p.Guard == "" {
		return nil
	}
	object := deployed.Object{Bucket: p.Lake, Key: p.Prefix + wiring.BackfilledKey(r.Input.Source)}
	text, _ := json.Marshal(r.Export.Origin.Time)
	return p.Write(ctx, object, text)
}

// requestFor returns the request that writes what a file has still to give, if it has anything.
func (w writer) requestFor(j *Job, file export.File, done bool) (request export.Request, needed bool) {
	request = j.Export.Request(file)
	if w.plan == nil {
		return request, !done
	}
	request.OmitErased = true
	if w.plan.LakeExpires && !done { // a line that is right today may be gone tomorrow
		return request, true
	}
	omitted := w.plan.Omit(&request)
	return request, file.Items > omitted
}

func (w writer) writeFiles(ctx context.Context, j *Job) error {
	earlier := maps.Clone(j.Done)
	j.Resumed = len(earlier)
	if w.plan == nil { // so it is not known what the lake has of those, beyond their counts
		for _, counts := range earlier {
			j.Add(counts)
		}
	}
	progress := w.Stage("Items")
	progress(0, j.Export.Items)
	items := 0
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(w.Parallel)
	for _, file := range j.Export.Files {
		if file.Items == 0 {
			continue
		}
		group.Go(func() (err error) {
			_, done := earlier[file.Path]
			request, needed := w.requestFor(j, file, done)
			var written export.Response
			if needed {
				if written, err = w.writeFile(ctx, request, file.Items); err != nil {
					return fmt.Errorf("%s: %w", request.Key, err)
				}
			}
			mutex.Lock()
			defer mutex.Unlock()
			j.Add(written.Counts)
			j.Erased += written.Erased
			items += file.Items
			progress(items, j.Export.Items)
			if done || j.Finished == nil {
				return nil
			}
			j.Done[file.Path] = written.Counts
			return j.Finished()
		})
	}
	return group.Wait()
}

// writeFile checks a file's count against the manifest's, and returns the sum of the responses.
func (w writer) writeFile(ctx context.Context, request export.Request, items int) (total export.Response, err error) {
	p := w.pipeline
	for {
		response, err := deployed.CallWithRetry[export.Response](ctx, p, p.Backfill,
			export.BackfillEvent{Backfill: &request, Names: p.Names()})
		if err != nil {
			return total, verify.ExplainMissing(ctx, p, request.Key, err)
		}
		total.Add(response.Counts)
		total.Erased += response.Erased
		request.Skip = response.Items
		switch {
		case !response.Done:
		case response.Items != items:
			return total, fmt.Errorf("holds %d items, but the manifest says %d", response.Items, items)
		default:
			return total, nil
		}
	}
}
