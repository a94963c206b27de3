package verify

import (
	"context"
	"errors"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Check returns [ErrIncomparable] for a pipeline that no export could be compared with.
func Check(ctx context.Context, p *deployed.Pipeline) error {
	_, err := begin(ctx, p, nil, Options{})
	return err
}

// Verdict is how the copies compare with the exports.
type Verdict struct {
	// Equal says that everything could be compared, and nothing differs.
	Equal   bool              `json:"equal"`
	Exports []Exported        `json:"exports"`
	Copies  comparison.Report `json:"copies"`
	// Omissions is what the SQL tables' columns leave out of the items.
	Omissions []copies.Omissions `json:"omissions,omitempty"`
	// UnreadableItems were refused before they had a key, and UnreadableObjects are in the lake.
	UnreadableItems   int `json:"unreadableItems"`
	UnreadableObjects int `json:"unreadableObjects"`
}

// IsWrong reports whether any copy of a table differs from its export.
func (v Verdict) IsWrong(table string) bool {
	return slices.ContainsFunc(v.Copies, func(o comparison.Outcome) bool { return o.Table == table && o.Wrong() > 0 })
}

// Exported describes an export.
type Exported struct {
	Table  string      `json:"table"`
	Export string      `json:"export"`
	Time   record.Time `json:"time"`
	Items  int         `json:"items"`
}

// Verify compares the exports, after redaction and the steps, with the lake and each reader's copy.
func Verify(
	ctx context.Context, p *deployed.Pipeline, exports []Export, readers []deployed.Reader, options Options,
) (v Verdict, err error) {
	s, err := begin(ctx, p, exports, options)
	if err != nil {
		return v, err
	}
	defer func() { err = errors.Join(err, s.cleanUp(ctx)) }()
	compared := []comparison.Copy{comparison.Lake}
	for _, reader := range readers {
		compared = append(compared, reader.Copy)
	}
	s.total.Report = s.scope.NewReport(compared)

	for _, e := range exports {
		if err := s.scanExport(ctx, e, comparison.Request{}); err != nil {
			return v, err
		}
	}
	v.UnreadableItems = s.total.Unreadable
	if err := each(ctx, s, "Reading the SQL copies", readers, s.scanCopy); err != nil {
		return v, err
	}
	if v.Omissions, err = s.omissions(ctx, readers); err != nil {
		return v, err
	}
	// The lake is read last, so that it has every change that a SQL copy has.
	lake, err := s.listLake(ctx)
	if err != nil {
		return v, err
	}
	if err := s.scanLake(ctx, lake); err != nil {
		return v, err
	}
	v.UnreadableObjects = s.total.Unreadable - v.UnreadableItems
	err = s.compare(ctx, compared)

	for i, e := range exports {
		v.Exports = append(v.Exports, Exported{s.scope.Tables[i].Name, e.Origin.Export, e.Origin.Time, e.Items})
	}
	v.Copies = s.total.Report
	differs := slices.ContainsFunc(v.Copies, func(o comparison.Outcome) bool {
		return o.Wrong() > 0 || o.Inconclusive()
	})
	lacksValues := slices.ContainsFunc(v.Omissions, copies.Omissions.LosesValues)
	v.Equal = err == nil && s.total.Unreadable == 0 && !differs && !lacksValues
	return v, err
}

// omissions leaves out the tables that are not being verified.
func (s *session) omissions(ctx context.Context, readers []deployed.Reader) (all []copies.Omissions, _ error) {
	for _, reader := range readers {
		found, err := s.pipeline.Omissions(ctx, reader)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return slices.DeleteFunc(all, func(o copies.Omissions) bool {
		return o.Source != "" && s.scope.Find([]byte(o.Source)) == nil
	}), nil
}

// AthenaBytes is about a hundred million entries. Above that, partitions get slow: each reads from every chunk.
const AthenaBytes = 16 << 30

func (s *session) compare(ctx context.Context, compared []comparison.Copy) error {
	size := partitionOf(s.total.Chunks, 0, comparison.Sections-1).Size()
	if s.pipeline.TableWriter != "" && s.AthenaBytes > 0 && size > s.AthenaBytes {
		return s.compareOnAthena(ctx, compared)
	}
	return s.eachPartition(ctx, "Comparing", func(ctx context.Context, partition *comparison.Partition) error {
		partition.Copies = compared
		_, err := s.call(ctx, s.pipeline.Backfill, comparison.Request{Compare: partition})
		return err
	})
}

func (s *session) compareOnAthena(ctx context.Context, compared []comparison.Copy) error {
	s.Stage("Comparing on Athena")
	p := s.pipeline
	// A call that was tried again has left chunks that would count twice.
	counted := map[string]bool{}
	for _, chunk := range s.total.Chunks {
		counted[chunk.Key] = true
	}
	objects, err := p.List(ctx, p.Lake, p.Prefix+wiring.LakeWork+s.folder+"/")
	for _, object := range objects {
		if !counted[object.Key] {
			err = errors.Join(err, p.Delete(ctx, object))
		}
		delete(counted, object.Key)
	}
	if err == nil && len(counted) > 0 {
		return errors.New(
			"some of this command's files were removed while it ran, as tailrace erase does; run it again")
	}
	for more := true; more && err == nil; {
		var response comparison.Response
		response, err = s.call(ctx, p.TableWriter, comparison.Request{Query: compared})
		more = response.Next != ""
	}
	return err
}
