package local

import (
	"cmp"
	"context"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/replay"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Replay redelivers what the folder holds, and finishes the rehearsal. Unlike AWS's, this Firehose
// buffers in memory, so nothing is deleted until it has drained.
func (r *Rehearsal) Replay(dryRun bool) (*replay.Report, error) {
	defer r.options.Stages.End()
	if dryRun {
		r.tables = nil
	}
	var settled []deployed.Object
	report, err := replay.Run(r.ctx, r.Pipeline, dryRun, r.count("Objects"), func(o deployed.Object) error {
		settled = append(settled, o)
		return nil
	})
	if err == nil {
		err = r.Finish()
	}
	if err == nil {
		report.Returned = r.errorObjects()
	}
	for i := 0; err == nil && i < len(settled); i++ {
		err = r.Pipeline.Delete(r.ctx, settled[i])
	}
	return report, cmp.Or(context.Cause(r.ctx), err)
}

// errorObjects counts what Firehose has stored under errors/ in this rehearsal.
func (r *Rehearsal) errorObjects() (count int) {
	for o := range r.created {
		if o.Bucket == r.Pipeline.Lake && strings.HasPrefix(o.Key, r.Pipeline.Prefix+wiring.LakeErrors) {
			count++
		}
	}
	return count
}
