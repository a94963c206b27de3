package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
)

// Plan is what a backfill has to write, found by comparing its exports with the lake and the SQL copies.
type Plan struct {
	// Repairs and Failures have one for each export. Nothing may be written of an export with a failure.
	Repairs  []comparison.Repair
	Failures []error
	// LakeIsEmpty says that there was nothing to compare with, and LakeExpires that a lifecycle rule removes its lines.
	LakeIsEmpty, LakeExpires bool
	// Unread says why some SQL copies were left out, so that what is wrong only there is not in the plan.
	Unread error

	session *session
	// places are the chunks of the items that need no snapshot, and omitted counts those by their file's number.
	places  []comparison.Chunk
	omitted map[int]int
}

// NewPlan compares exports of different tables, or returns [ErrIncomparable]. Unless it fails, Close must follow.
func NewPlan(
	ctx context.Context, p *deployed.Pipeline, exports []Export, readers []deployed.Reader, options Options,
) (*Plan, error) {
	s, err := begin(ctx, p, exports, options)
	if err != nil {
		return nil, err
	}
	plan := &Plan{
		Repairs: make([]comparison.Repair, len(exports)), Failures: make([]error, len(exports)),
		session: s, omitted: map[int]int{},
	}
	if err := plan.compare(ctx, exports, readers); err != nil {
		return nil, errors.Join(err, plan.Close(ctx))
	}
	return plan, nil
}

// Close removes the chunks.
func (p *Plan) Close(ctx context.Context) error { return p.session.cleanUp(ctx) }

func (p *Plan) compare(ctx context.Context, exports []Export, readers []deployed.Reader) error {
	s := p.session
	lake, err := s.listLake(ctx)
	if err != nil {
		return err
	}
	p.LakeIsEmpty = len(lake) == 0
	for i, e := range exports {
		p.Failures[i] = s.scanExport(ctx, e, comparison.Request{KeysOnly: p.LakeIsEmpty})
	}
	var compared []comparison.Copy
	if !p.LakeIsEmpty {
		if compared, err = p.scanCopies(ctx, readers); err != nil {
			return err
		}
	}
	err = s.eachPartition(ctx, "Comparing", func(ctx context.Context, partition *comparison.Partition) error {
		partition.Copies = compared
		response, err := s.ask(ctx, s.pipeline.Backfill, comparison.Request{Plan: partition})
		p.add(response)
		return err
	})
	for i, repair := range p.Repairs {
		if repair.Repeated != nil && p.Failures[i] == nil {
			p.Failures[i] = fmt.Errorf("the export has the key %s more than once, so nothing was written or deleted; "+
				"check that source.dynamodb names the table's partitionKey and sortKey, "+
				"and that redact keeps keys apart", repair.Repeated)
		}
	}
	return err
}

// scanCopies reads the SQL copies and then the lake, and returns the copies that could be read. One that is down must
// not keep the lake and the other from being repaired.
func (p *Plan) scanCopies(ctx context.Context, readers []deployed.Reader) (compared []comparison.Copy, err error) {
	s := p.session
	if p.LakeExpires, err = s.lakeExpires(ctx); err != nil {
		return nil, err
	}
	err = each(ctx, s, "Reading the SQL copies", readers, func(ctx context.Context, reader deployed.Reader) error {
		err := s.scanCopy(ctx, reader, comparison.RowsRequest{})
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if err == nil {
			compared = append(compared, reader.Copy)
		}
		p.Unread = errors.Join(p.Unread, err)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	lake, err := s.listLake(ctx)
	if err != nil {
		return nil, err
	}
	return compared, s.scanLake(ctx, lake, nil)
}

func (p *Plan) add(response comparison.Response) {
	p.session.mutex.Lock()
	defer p.session.mutex.Unlock()
	p.places = append(p.places, response.Chunks...)
	for i, repair := range response.Repairs {
		p.Repairs[i].Add(repair)
	}
	for file, count := range response.Omitted {
		p.omitted[file] += count
	}
}

// Omit has a request leave out the items of its file that need no snapshot, and returns how many those are.
func (p *Plan) Omit(request *export.Request) int {
	request.Number = p.session.fileNumbers[request.Key]
	section := comparison.Place{File: request.Number}.Section()
	request.Omit = partitionOf(p.places, section, section).Ranges
	return p.omitted[request.Number]
}

// DeleteGone writes the delete lines of the exports with those indexes. It may be called once.
func (p *Plan) DeleteGone(ctx context.Context, indexes []int) error {
	s := p.session
	all := s.scope.Tables
	s.scope.Tables = nil
	for i, table := range all {
		if p.Repairs[i].Gone > 0 && slices.Contains(indexes, i) {
			table.Revision = max(table.Revision, p.Repairs[i].Revision)
			s.scope.Tables = append(s.scope.Tables, table)
		}
	}
	if s.scope.Tables == nil {
		return nil
	}
	deleteIn := func(ctx context.Context, partition *comparison.Partition) error {
		_, err := s.ask(ctx, s.pipeline.Backfill, comparison.Request{Delete: partition})
		return err
	}
	return s.eachPartition(ctx, "Deleting what is gone", deleteIn)
}
