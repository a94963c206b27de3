package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/lake"
	"github.com/tailrace-dev/tailrace/internal/lake/s3store"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// scanExport has chunks made of every file. Each request is a copy of the template.
func (s *session) scanExport(ctx context.Context, e Export, template comparison.Request) error {
	files := slices.DeleteFunc(slices.Clone(e.Files), func(file export.File) bool { return file.Items == 0 })
	return each(ctx, s, "Reading the export", files, func(ctx context.Context, file export.File) error {
		part := e.Request(file)
		part.Number = s.fileNumbers[part.Key]
		request := template
		request.File = &part
		for {
			response, err := s.call(ctx, s.pipeline.Backfill, request)
			part.Skip = response.Read
			switch {
			case err != nil:
				return fmt.Errorf("%s: %w", part.Key, ExplainMissing(ctx, s.pipeline, part.Key, err))
			case response.Next != "":
			case response.Read != file.Items:
				return fmt.Errorf("%s holds %d items, but the manifest says %d", part.Key, response.Read, file.Items)
			default:
				return nil
			}
		}
	})
}

var errMissing = errors.New("the file is gone, because tailrace erase deleted it or it has expired; " +
	"export the table again with --fresh")

// ExplainMissing replaces the error of an export's file that no longer exists. The function may not list exports, so S3
// tells it only that access is denied.
func ExplainMissing(ctx context.Context, p *deployed.Pipeline, key string, cause error) error {
	if objects, err := p.List(ctx, p.Quarantine, key); err == nil && len(objects) == 0 {
		return errMissing
	}
	return cause
}

// scanCopy first has the copy load all of the lake, so that a late row is not taken for a wrong one.
func (s *session) scanCopy(ctx context.Context, reader deployed.Reader, rows comparison.RowsRequest) error {
	err := s.sweep(ctx, reader)
	for more := true; more && err == nil; more = rows.After != "" {
		var response comparison.Response
		response, err = s.call(ctx, reader.Function, comparison.Request{Rows: &rows})
		rows.After = response.Next
	}
	if err != nil {
		return fmt.Errorf("read the %s copy: %w", reader.Copy, err)
	}
	return nil
}

func (s *session) sweep(ctx context.Context, reader deployed.Reader) error {
	for {
		event := copies.QueueEvent{Sweep: true, ByHand: true}
		response, err := deployed.CallWithRetry[copies.QueueResponse](ctx, s.pipeline, reader.Function, event)
		if err != nil || !response.Unfinished {
			return err
		}
	}
}

// One call reads at most this much of the lake.
const (
	taskBytes   = 32 << 20
	taskObjects = 500
)

// listLake returns the lake's objects, in the order of their keys.
func (s *session) listLake(ctx context.Context) (objects []lake.Object, err error) {
	p := s.pipeline
	err = p.Walk(ctx, p.Lake, p.Prefix+wiring.LakeData, func(key string, size int64) {
		objects = append(objects, lake.Object{Key: key, Size: size})
	})
	return objects, err
}

// lakeExpires reports whether a lifecycle rule deletes or archives the lake's lines. If the bucket does not say, only
// a lake with a SQL copy is taken to keep them, as it must.
func (s *session) lakeExpires(ctx context.Context) (bool, error) {
	p := s.pipeline
	expiries, err := s3store.New(p.AWS).Expiries(ctx, p.Lake)
	if errors.Is(err, fs.ErrPermission) {
		return len(p.Readers(true)) == 0, nil
	}
	reachesLines := func(e s3store.Expiry) bool { return e.Reaches(p.Prefix + wiring.LakeData) }
	return slices.ContainsFunc(expiries, reachesLines), err
}

// scanLake has chunks made of the objects that the copies had loaded, and of those that came late.
func (s *session) scanLake(ctx context.Context, loaded, late []lake.Object) error {
	requests := slices.Concat(lakeRequests(loaded, false), lakeRequests(late, true))
	return each(ctx, s, "Reading the lake", requests, func(ctx context.Context, request comparison.Request) error {
		for len(request.Objects) > 0 {
			response, err := s.call(ctx, s.pipeline.Backfill, request)
			if err != nil {
				return err
			}
			request.Objects = request.Objects[response.Read:]
		}
		return nil
	})
}

func lakeRequests(objects []lake.Object, late bool) (requests []comparison.Request) {
	for len(objects) > 0 {
		request := comparison.Request{Late: late}
		for size := int64(0); len(objects) > 0 && size < taskBytes && len(request.Objects) < taskObjects; {
			request.Objects = append(request.Objects, objects[0].Key)
			size += objects[0].Size
			objects = objects[1:]
		}
		requests = append(requests, request)
	}
	return requests
}

// A partition must fit in memory. It is at least one section, which limits the size of a comparison.
const (
	partitionBytes    = 32 << 20
	maxPartitionBytes = 3 * partitionBytes
)

// eachPartition divides the chunks into partitions, and visits them in parallel.
func (s *session) eachPartition(
	ctx context.Context, label string, visit func(context.Context, *comparison.Partition) error,
) error {
	chunks := s.total.Chunks
	var spans [][2]int
	for first, last := 0, 0; last < comparison.Sections; last++ {
		size := partitionOf(chunks, first, last).Size()
		if size > maxPartitionBytes {
			return errors.New("there is more than can be compared, which is about two billion lines and rows")
		}
		if size >= partitionBytes || size > 0 && last == comparison.Sections-1 {
			spans = append(spans, [2]int{first, last})
			first = last + 1
		}
	}
	return each(ctx, s, label, spans, func(ctx context.Context, span [2]int) error {
		return visit(ctx, partitionOf(chunks, span[0], span[1]))
	})
}

// partitionOf returns the sections from first to last of every chunk.
func partitionOf(chunks []comparison.Chunk, first, last int) *comparison.Partition {
	var ranges []export.Range
	for _, chunk := range chunks {
		r := export.Range{Key: chunk.Key, End: chunk.Ends[last]}
		if first > 0 {
			r.Start = chunk.Ends[first-1]
		}
		if r.End > r.Start {
			ranges = append(ranges, r)
		}
	}
	return &comparison.Partition{Ranges: ranges}
}
