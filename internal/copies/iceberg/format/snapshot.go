package format

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/tailrace-dev/tailrace/internal/table"
)

// attempt commits the change on top of the table as it was last read.
func (c *Change) attempt(ctx context.Context) error {
	t := c.table
	if err := t.checkFence(); err != nil {
		return err
	}
	metadata, err := c.evolve()
	if err != nil {
		return err
	}
	var updates []icetable.Update
	if len(c.properties) > 0 {
		updates = append(updates, icetable.NewSetPropertiesUpdate(c.properties))
	}
	if expired := t.expiredSnapshots(); len(expired) > 0 {
		updates = append(updates, icetable.NewRemoveSnapshotsUpdate(expired, false))
	}
	if len(c.added)+len(c.removed) > 0 || c.rewriteManifests {
		snapshot, err := c.writeSnapshot(ctx, metadata)
		if err != nil {
			return err
		}
		sequence := iceberg.Properties{sequenceProperty: strconv.FormatInt(snapshot.SequenceNumber, 10)}
		updates = append(updates, icetable.NewAddSnapshotUpdate(snapshot), setCurrent(snapshot.SnapshotID),
			icetable.NewSetPropertiesUpdate(sequence))
	}
	if metadata, err = icetable.UpdateTableMetadata(metadata, updates, t.Metadata()); err != nil {
		return err
	}
	return t.catalog.point(ctx, t.entry, metadata)
}

// evolve returns the table's metadata with the change's schema and specs, whose ids the snapshot needs.
func (c *Change) evolve() (icetable.Metadata, error) {
	metadata, err := withSchemaIDs(c.table.metadata)
	if err != nil {
		return nil, err
	}
	var updates []icetable.Update
	if c.schema != c.base {
		schema := iceberg.NewSchema(0, c.schema.Fields()...) // the library numbers it in place
		updates = append(updates, icetable.NewAddSchemaUpdate(schema), icetable.NewSetCurrentSchemaUpdate(-1))
	}
	lacksSpec := func(f *File) bool { return metadata.PartitionSpecByID(int(f.data.SpecID())) == nil }
	if slices.ContainsFunc(c.added, lacksSpec) {
		updates = append(updates, icetable.NewAddPartitionSpecUpdate(iceberg.UnpartitionedSpec, false))
	}
	if c.setsOrder {
		order, err := c.sortOrderUpdates(metadata)
		if err != nil {
			return nil, err
		}
		updates = append(updates, order...)
	}
	if len(c.unusedSpecs) > 0 {
		updates = append(updates, icetable.NewRemoveSpecUpdate(c.unusedSpecs))
	}
	if updates == nil {
		return metadata, nil
	}
	return icetable.UpdateTableMetadata(metadata, updates, "")
}

func (c *Change) writeSnapshot(ctx context.Context, metadata icetable.Metadata) (*icetable.Snapshot, error) {
	t := c.table
	snapshot := &icetable.Snapshot{
		SnapshotID:     rand.Int64(),
		SequenceNumber: t.Sequence() + 1,
		TimestampMs:    max(time.Now().UnixMilli(), metadata.LastUpdatedMillis()),
		ManifestList:   t.Location() + metadataFolder + "snap-" + uuid.NewString() + ".avro",
		Summary:        c.summary(),
		SchemaID:       &metadata.CurrentSchema().ID,
	}
	if parent := t.metadata.CurrentSnapshot(); parent != nil {
		snapshot.ParentSnapshotID = &parent.SnapshotID
	}
	manifests, err := c.writeManifests(ctx, metadata, snapshot.SnapshotID)
	if err != nil {
		return nil, err
	}
	var list bytes.Buffer
	err = iceberg.WriteManifestList(
		2, &list, snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber, 0, manifests)
	if err != nil {
		return nil, err
	}
	return snapshot, t.catalog.write(ctx, snapshot.ManifestList, list.Bytes())
}

// summary has the totals that engines plan by.
func (c *Change) summary() *icetable.Summary {
	totals := map[string]int64{
		"total-data-files": 0, "total-records": 0, "total-files-size": 0,
		"total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0,
	}
	count := func(prefix string, f *File) {
		files, rows := "-data-files", "-records"
		if f.data.ContentType() != iceberg.EntryContentData {
			files, rows = "-delete-files", "-position-deletes"
		}
		totals[prefix+files]++
		totals[prefix+rows] += f.Rows()
		totals[prefix+"-files-size"] += f.Size()
	}
	for _, files := range [][]*File{c.table.Files, c.table.DeleteFiles, c.added} {
		for _, f := range files {
			if c.removed[f.Path()] == nil {
				count("total", f)
			}
		}
	}
	for _, f := range c.added {
		count("added", f)
	}
	summary := &icetable.Summary{Operation: c.operation(), Properties: iceberg.Properties{}}
	summary.Properties[addedSummary] = c.addedMicros()
	for name, total := range totals {
		summary.Properties[name] = strconv.FormatInt(total, 10)
	}
	return summary
}

func (c *Change) addedMicros() string {
	ranges := []Range{}
	for _, f := range c.added {
		if f.data.ContentType() == iceberg.EntryContentData && f.Sequence == 0 {
			ranges = append(ranges, f.Range(table.Micros))
		}
	}
	text, _ := json.Marshal(ranges)
	return string(text)
}

func (c *Change) operation() icetable.Operation {
	switch {
	case c.replace:
		return icetable.OpReplace
	case len(c.removed)+len(c.deleted) == 0:
		return icetable.OpAppend
	}
	return icetable.OpOverwrite
}
