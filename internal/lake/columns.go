package lake

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// ColumnRecord is the inferred columns that any copy has chosen for a table. It holds names and types, and no value.
// Each version is an object of its own, which is never changed.
type ColumnRecord struct {
	Columns []table.Column `json:"columns"`

	folder  string
	version int
}

func (r ColumnRecord) key() string { return fmt.Sprintf("%s%06d.json", r.folder, r.version) }

// ReadColumns returns the newest version of a table's record.
func (l *Lake) ReadColumns(ctx context.Context, t table.Table) (record ColumnRecord, err error) {
	// A name that comes to stand for other lines, or for another list, begins anew.
	meaning := sha256.Sum256(fmt.Appendf(nil, "%d %q %q", t.Shape, t.Group.Name, t.List))
	record.folder = fmt.Sprintf("%s%s%s-%.4x/", l.prefix, wiring.LakeColumns, t.NameWithoutSuffix(), meaning)
	err = l.Client.Each(ctx, l.bucket, record.folder, func(object Object) {
		_, _ = fmt.Sscanf(object.Key[len(record.folder):], "%d.json", &record.version)
	})
	if err != nil || record.version == 0 {
		return record, err
	}
	text, err := l.Client.Read(ctx, l.bucket, record.key())
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(text, &record); err != nil {
		return record, fmt.Errorf("read %s: %w", record.key(), err)
	}
	return record, nil
}

// AddColumns stores the next version of a record. It returns [s3store.ErrChanged] if another writer has done so first.
func (l *Lake) AddColumns(ctx context.Context, record ColumnRecord, columns []table.Column) error {
	record.Columns = slices.Concat(record.Columns, columns)
	record.version++
	text, _ := json.Marshal(record)
	return l.Client.Create(ctx, l.bucket, record.key(), bytes.NewReader(text))
}
