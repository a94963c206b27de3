package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/backfill"
	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/input"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// rootCause returns the error that aborted the rehearsal, if there is one, and otherwise err.
func (r *Rehearsal) rootCause(err error) error { return cmp.Or(context.Cause(r.ctx), err) }

// ExpectWhole has Finish delete the items that whole exports, which have been fed, show to be gone.
// Only a table's newest export counts.
func (r *Rehearsal) ExpectWhole(whole []input.Export, allowEmpty bool) {
	r.whole = whole
	r.allowEmpty = allowEmpty
}

// backfill takes the exports that have been fed into the lake, the oldest first, and all tables' at once where it can.
func (r *Rehearsal) backfill() error {
	defer r.exports.remove()
	exports, err := r.exports.close(r.whole)
	if err != nil || len(exports) == 0 || r.Pipeline.Backfill == "" {
		return err
	}
	defer r.removeWorkFolders()
	revision, err := r.nextRevision()
	if err != nil {
		return err
	}
	slices.SortStableFunc(exports, func(a, b verify.Export) int { return cmp.Compare(a.Origin.Time, b.Origin.Time) })
	var jobs []*backfill.Job
	for _, e := range exports {
		e.Origin.Revision = revision
		job := &backfill.Job{Result: backfill.Result{Input: r.inputOf(e.Origin.Table), Export: e}}
		if slices.ContainsFunc(jobs, func(other *backfill.Job) bool { return other.Input == job.Input }) {
			if err := r.runJobs(jobs); err != nil {
				return err
			}
			jobs = nil
		}
		jobs = append(jobs, job)
	}
	return r.runJobs(jobs)
}

func (r *Rehearsal) runJobs(jobs []*backfill.Job) error {
	for _, job := range jobs {
		job.NotDeleted = r.whyNotDelete(job.Export.Origin)
	}
	options := backfill.Options{AllowEmpty: r.allowEmpty, Options: verifyOptions(r.count)}
	err := backfill.RunJobs(r.ctx, r.Pipeline, jobs, r.Pipeline.Readers(r.HasDatabase()), options)
	for _, job := range jobs {
		err = cmp.Or(job.Err, err)
		r.Backfilled = append(r.Backfilled, job.Result)
	}
	return err
}

func (r *Rehearsal) whyNotDelete(origin record.Origin) string {
	i := slices.IndexFunc(r.whole, func(e input.Export) bool { return e.Export == origin.Export })
	isNewer := func(e input.Export) bool { return e.Table == origin.Table && e.Time > origin.Time }
	switch {
	case i < 0:
		return "the input is only a part of the export"
	case r.whole[i].Foreign:
		return "the config is of another table; if this is its export, name that with --table"
	case slices.ContainsFunc(r.whole, isNewer):
		return "the input has a newer export"
	}
	return ""
}

// inputOf returns the stream of the table that an export is of.
func (r *Rehearsal) inputOf(table string) wiring.Input {
	for _, in := range r.Pipeline.Tables {
		if in.Table == table || in.OwnName() == table {
			return in
		}
	}
	return r.Pipeline.Input
}

func verifyOptions(stage func(label string) deployed.Progress) verify.Options {
	return verify.Options{Parallel: runtime.NumCPU(), Stage: stage}
}

// removeWorkFolders removes the folders that a comparison has left empty, which a bucket would not have.
func (r *Rehearsal) removeWorkFolders() {
	work := filepath.Join(r.options.Dir, LakeFolder, r.Pipeline.Prefix, wiring.LakeWork)
	folders, _ := filepath.Glob(filepath.Join(work, "*"))
	for _, folder := range append(folders, work, filepath.Dir(work)) {
		_ = os.Remove(folder) // one that holds anything stays
	}
}

// Verify compares the whole exports in some files with the lake and its readers.
func (r *Rehearsal) Verify(
	files *input.Reader, names []string, stage func(label string) deployed.Progress,
) (v verify.Verdict, err error) {
	if r.Pipeline.Backfill == "" {
		return v, errors.New("this is only for a pipeline from a table's stream to the lake")
	}
	defer r.exports.remove()
	defer r.removeWorkFolders()
	end := r.wait("Reading the exports")
	exports, err := r.exports.addWhole(files, names)
	end()
	if err != nil {
		return v, err
	}
	v, err = verify.Verify(r.ctx, r.Pipeline, exports, r.Pipeline.Readers(r.HasDatabase()), verifyOptions(stage))
	return v, r.rootCause(err)
}

// addWhole refuses anything but whole exports, since a part would make every other item look extra.
func (s *staging) addWhole(files *input.Reader, names []string) ([]verify.Export, error) {
	errPart := errors.New("this is not a whole export; give the folder that holds " + export.SummaryFile)
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || !info.IsDir() && info.Name() != export.SummaryFile {
			return nil, fmt.Errorf("%s: %w", name, errPart)
		}
	}
	for item := range files.Files(names...) {
		if item.Err == nil && item.Format != record.ExportItem {
			item.Err = errPart
		}
		if item.Err == nil {
			item.Err = s.add(item.Record)
		}
		if item.Err != nil {
			return nil, fmt.Errorf("%s: %w", item.Place(), item.Err)
		}
	}
	return s.close(files.Whole)
}
