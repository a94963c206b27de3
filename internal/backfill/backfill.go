// Package backfill makes the lake equal to a table: it exports the table, which uses no read capacity,
// has the backfill function write a snapshot line for each item that some copy lacks or has wrong, and deletes the
// items that are gone.
package backfill

import (
	"context"
	"errors"

	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Options configures [Run] and [ExportAndVerify].
type Options struct {
	// Tables names those of a list to do. Default: all.
	Tables []string
	// Fresh makes a new export even if there is one to resume.
	Fresh bool
	// AllowEmpty lets an export without items delete all that the lake has of its table.
	AllowEmpty bool
	// Waiting is called while DynamoDB exports.
	Waiting func()
	verify.Options
}

// Result is one table's outcome.
type Result struct {
	Input  wiring.Input
	Export verify.Export
	record.Counts
	// Resumed counts the files that earlier attempts had finished.
	Resumed int
	// Right and Changed count the items that needed no snapshot: every copy had them right, or the lake
	// had a later change.
	Right, Changed int
	// Erased counts the items that were left out because they are an erased person's.
	Erased int
	// Deleted counts the items that were gone. NotDeleted, if it is set, says why none was looked for.
	Deleted    int
	NotDeleted string
}

// choose returns the tables to do, and limits options.Parallel to the account's concurrency.
func choose(ctx context.Context, p *deployed.Pipeline, options *Options) (tables []*table, err error) {
	if p.Backfill == "" {
		return nil, errors.New("this is only for a pipeline from a table's stream to the lake")
	}
	inputs, err := p.Choose(options.Tables...)
	if err != nil {
		return nil, err
	}
	config, err := verify.ConfigDigest(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		tables = append(tables, newTable(p, input, config))
	}
	options.Parallel = min(options.Parallel, p.MaxParallel(ctx))
	return tables, nil
}

// Run starts a backfill of each table, or resumes its last one. One table's failure does not stop the others.
func Run(ctx context.Context, p *deployed.Pipeline, options Options) (results []Result, err error) {
	tables, err := choose(ctx, p, &options)
	if err != nil {
		return nil, err
	}
	// All are started first, because DynamoDB takes minutes over each and can do them at once.
	failures := make([]error, len(tables))
	for i, t := range tables {
		failures[i] = t.named(t.start(ctx, options.Fresh))
	}
	var jobs []*Job
	var exported []*table
	for i, t := range tables {
		if failures[i] != nil {
			continue
		}
		job, err := t.job(ctx, options.Waiting)
		failures[i] = t.named(err)
		if err == nil {
			jobs = append(jobs, job)
			exported = append(exported, t)
		}
	}
	if jobs != nil {
		failures = append(failures, RunJobs(ctx, p, jobs, p.Readers(true), options))
	}
	for i, job := range jobs {
		failures = append(failures, exported[i].named(job.Err))
		if job.Err == nil {
			results = append(results, job.Result)
		}
	}
	return results, errors.Join(failures...)
}

// ExportAndVerify exports each table anew and compares it with its copies. If a copy differs, the export is kept for
// the next backfill, which then need not wait or pay for another.
func ExportAndVerify(ctx context.Context, p *deployed.Pipeline, options Options) (v verify.Verdict, err error) {
	tables, err := choose(ctx, p, &options)
	if err != nil {
		return v, err
	}
	if err := verify.Check(ctx, p); err != nil {
		return v, err
	}
	for _, t := range tables {
		if t.keys, err = t.checkLive(ctx); err == nil {
			err = t.export(ctx)
		}
		if err != nil {
			return v, t.named(err)
		}
	}
	exports := make([]verify.Export, len(tables))
	for i, t := range tables {
		if exports[i], err = t.await(ctx, options.Waiting); err != nil {
			return v, t.named(err)
		}
	}
	v, err = verify.Verify(ctx, p, exports, p.Readers(true), options.Options)
	for i, t := range tables {
		if err == nil && v.IsWrong(v.Exports[i].Table) {
			err = t.save(ctx)
		}
	}
	return v, err
}
