package format

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/tailrace-dev/tailrace/internal/table"
)

// Other engines may compact a table, roll it back or alter it. This file tells what they did from what the writer did.

const (
	// sequenceProperty is the sequence number of the writer's last snapshot. A rollback leaves properties as they are.
	sequenceProperty = "tailrace.sequence"
	// fieldsProperty has the field id of each of the writer's columns, by name.
	fieldsProperty = "tailrace.fields"
	// addedSummary is, in a snapshot's summary, the range of [table.Micros] in each file of new rows.
	addedSummary = "tailrace.added-micros"
)

// ownManifestList matches the writer's names. Other engines put the snapshot's id in theirs.
var ownManifestList = regexp.MustCompile(`/snap-[0-9a-f-]{36}\.avro$`)

func isOwn(s *icetable.Snapshot) bool { return ownManifestList.MatchString(s.ManifestList) }

func isCompaction(s *icetable.Snapshot) bool {
	return s.Summary != nil && s.Summary.Operation == icetable.OpReplace
}

// ancestors yields a snapshot and then its parents, as far as they have not expired.
func ancestors(metadata icetable.Metadata, s *icetable.Snapshot) iter.Seq[*icetable.Snapshot] {
	return func(yield func(*icetable.Snapshot) bool) {
		for s := s; s != nil && yield(s) && s.ParentSnapshotID != nil; {
			s = metadata.SnapshotByID(*s.ParentSnapshotID)
		}
	}
}

// commit is what one snapshot did to the writer's rows.
type commit struct {
	sequence int64
	// added covers the [table.Micros] of the rows that it brought.
	added []Range
}

// commits returns the current snapshot's and its ancestors', newest first.
func commits(metadata icetable.Metadata) (found []commit) {
	for s := range ancestors(metadata, metadata.CurrentSnapshot()) {
		c := commit{sequence: s.SequenceNumber}
		if isOwn(s) && !isCompaction(s) && json.Unmarshal([]byte(s.Summary.Properties[addedSummary]), &c.added) != nil {
			c.added = []Range{anyRange} // format 1 does not say
		}
		found = append(found, c)
	}
	return found
}

// sequenceOfRows returns the newest commit that can have brought any row of another engine's file. The file's
// own sequence number is that of the rewrite, which would make all its rows seem new.
func sequenceOfRows(f *File, commits []commit) int64 {
	sequence, micros := f.Sequence, f.Range(table.Micros)
	for _, c := range commits {
		if c.sequence > sequence {
			continue
		}
		if slices.ContainsFunc(c.added, micros.Overlaps) {
			break
		}
		sequence = c.sequence - 1
	}
	return max(sequence, 1)
}

// ErrRolledBack says that a table lacks the writer's last commit.
var ErrRolledBack = errors.New("has been rolled back; the next sweep undoes that, since the table must equal the lake")

// lastOwnSequence goes by the snapshots too, because format 1 has no such property.
func lastOwnSequence(metadata icetable.Metadata) int64 {
	last, _ := strconv.ParseInt(metadata.Properties()[sequenceProperty], 10, 64)
	for _, s := range metadata.Snapshots() {
		if isOwn(&s) {
			last = max(last, s.SequenceNumber)
		}
	}
	return last
}

func isRolledBack(metadata icetable.Metadata) bool {
	last := lastOwnSequence(metadata)
	for s := range ancestors(metadata, metadata.CurrentSnapshot()) {
		if s.SequenceNumber <= last {
			return s.SequenceNumber < last
		}
	}
	return last > 0 && metadata.CurrentSnapshot() == nil
}

// UndoRollback makes the writer's last snapshot the current one again. It refuses if that has expired, or if
// another engine has changed rows since the snapshot that the table was rolled back to.
func (c *Catalog) UndoRollback(ctx context.Context, entry Entry) error {
	metadata, err := c.readMetadata(ctx, entry)
	if err != nil || !isRolledBack(metadata) {
		return err
	}
	snapshots, last, current := metadata.Snapshots(), lastOwnSequence(metadata), metadata.CurrentSnapshot()
	i := slices.IndexFunc(snapshots, func(s icetable.Snapshot) bool { return s.SequenceNumber == last })
	if i < 0 || current == nil || !leadsBackTo(metadata, &snapshots[i], current) {
		return altered("%s has been rolled back, in a way that cannot be undone", *entry.Name)
	}
	forward := []icetable.Update{setCurrent(snapshots[i].SnapshotID)}
	metadata, err = icetable.UpdateTableMetadata(metadata, forward, entry.Parameters[metadataParameter])
	if err != nil {
		return err
	}
	return c.point(ctx, entry, metadata)
}

// leadsBackTo reports whether only the writer's commits and compactions lie between two snapshots.
func leadsBackTo(metadata icetable.Metadata, newer, older *icetable.Snapshot) bool {
	for s := range ancestors(metadata, newer) {
		if s.SnapshotID == older.SnapshotID {
			return true
		}
		if !isOwn(s) && !isCompaction(s) {
			break
		}
	}
	return false
}

func setCurrent(snapshotID int64) icetable.Update {
	return icetable.NewSetSnapshotRefUpdate(icetable.MainBranch, snapshotID, icetable.BranchRef, 0, 0, 0)
}

func ownFields(properties iceberg.Properties) map[string]int {
	ids := map[string]int{}
	_ = json.Unmarshal([]byte(properties[fieldsProperty]), &ids) // format 1 has none
	return ids
}

// Owns reports whether the writer has recorded a column as its own, which format 1 does not.
func (t *Table) Owns(column string) bool { return ownFields(t.metadata.Properties())[column] != 0 }

// withOwnFields returns the [fieldsProperty] once those columns of a schema are the writer's too.
func withOwnFields(properties iceberg.Properties, schema *iceberg.Schema, columns []table.Column) string {
	ids := ownFields(properties)
	for _, column := range columns {
		field, _ := schema.FindFieldByName(column.Name)
		ids[column.Name] = field.ID
	}
	text, _ := json.Marshal(ids)
	return string(text)
}

// checkUnaltered refuses a table that the writer could only go on with by losing rows or values.
func checkUnaltered(name string, metadata icetable.Metadata) error {
	if isRolledBack(metadata) {
		return fmt.Errorf("%s %w", name, ErrRolledBack)
	}
	schema := metadata.CurrentSchema()
	for column, id := range ownFields(metadata.Properties()) {
		if field, _ := schema.FindFieldByName(column); field.ID != id {
			return altered("%s: the column %s has been renamed or dropped", name, column)
		}
	}
	return nil
}
