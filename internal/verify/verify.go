package verify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/lake"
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
	// Tables has the SQL tables that follow from the lake or from a copy's items: histories, child tables, and
	// PostgreSQL's live tables. TablesSkipped says that there was too much to compare those.
	Tables        comparison.Report `json:"tables,omitempty"`
	TablesSkipped bool              `json:"tablesSkipped,omitempty"`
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
	if err := s.scanCopiesAndLake(ctx, readers); err != nil {
		return v, err
	}
	v.UnreadableObjects = s.total.Unreadable - v.UnreadableItems
	if v.UnreadableObjects > 0 { // which may have held any change
		s.scope.LostBefore = record.TimeOf(time.Now())
	}
	if v.Omissions, err = s.omissions(ctx, readers); err != nil {
		return v, err
	}
	v.TablesSkipped = s.needsAthena()
	err = s.compare(ctx, compared)

	for i, e := range exports {
		v.Exports = append(v.Exports, Exported{s.scope.Tables[i].Name, e.Origin.Export, e.Origin.Time, e.Items})
	}
	for _, o := range s.total.Report {
		if o.Name == "" {
			v.Copies = append(v.Copies, o)
		} else {
			v.Tables = append(v.Tables, o)
		}
	}
	slices.SortFunc(v.Tables, func(a, b comparison.Outcome) int {
		return cmp.Or(cmp.Compare(a.Copy, b.Copy), cmp.Compare(a.Name, b.Name))
	})
	differs := slices.ContainsFunc(s.total.Report, isWrong) ||
		slices.ContainsFunc(v.Copies, comparison.Outcome.Inconclusive)
	lacksValues := slices.ContainsFunc(v.Omissions, copies.Omissions.LosesValues)
	v.Equal = err == nil && s.total.Unreadable == 0 && !differs && !lacksValues
	return v, err
}

func isWrong(o comparison.Outcome) bool { return o.Wrong() > 0 }

// scanCopiesAndLake reads the lake last, so that it has every change that a SQL copy has. It lists it first too,
// because the copies must have all of that.
func (s *session) scanCopiesAndLake(ctx context.Context, readers []deployed.Reader) error {
	loaded, err := s.listLake(ctx)
	if err != nil {
		return err
	}
	err = each(ctx, s, "Reading the SQL copies", readers, func(ctx context.Context, reader deployed.Reader) error {
		return s.scanCopy(ctx, reader, comparison.RowsRequest{Histories: true})
	})
	if err != nil {
		return err
	}
	s.scope.Histories = s.total.Scope.Histories
	all, err := s.listLake(ctx)
	if err != nil {
		return err
	}
	if s.scope.LostBefore, err = s.lostBefore(ctx, all); err != nil {
		return err
	}
	late := slices.DeleteFunc(all, func(object lake.Object) bool {
		_, found := slices.BinarySearchFunc(loaded, object.Key, func(o lake.Object, key string) int {
			return cmp.Compare(o.Key, key)
		})
		return found
	})
	return s.scanLake(ctx, loaded, late)
}

// lostBefore returns the time before which the changes of a history may have expired from the lake, or zero. A change
// is older than its object, and objects expire in the order of their days.
func (s *session) lostBefore(ctx context.Context, objects []lake.Object) (record.Time, error) {
	if s.scope.Histories == nil {
		return 0, nil
	}
	if expires, err := s.lakeExpires(ctx); err != nil || !expires {
		return 0, err
	}
	oldest := time.Now()
	if len(objects) > 0 {
		oldest = lake.Arrival(objects[0].Key)
	}
	const margin = 2 // days: that of the oldest object, and one for which Firehose may have tried to write it
	return record.TimeOf(oldest.AddDate(0, 0, margin)), nil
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

func (s *session) needsAthena() bool {
	size := partitionOf(s.total.Chunks, 0, comparison.Sections-1).Size()
	return s.pipeline.TableWriter != "" && s.AthenaBytes > 0 && size > s.AthenaBytes
}

func (s *session) compare(ctx context.Context, compared []comparison.Copy) error {
	if s.needsAthena() {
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
