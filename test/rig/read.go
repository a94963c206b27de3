package rig

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/storage"
	"github.com/tailrace-dev/tailrace/internal/lake/s3store"
	"github.com/tailrace-dev/tailrace/internal/local/iam"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// Catalog returns a reader's view of the database, with nothing cached.
func (r *Rig) Catalog() *format.Catalog {
	config := r.config(iam.Operator, http.DefaultClient)
	return format.NewCatalog(glue.NewFromConfig(config), Database, storage.For(r.Folder, s3store.New(config)))
}

// Entry returns what Glue has under a name.
func (r *Rig) Entry(name string) format.Entry {
	entry, err := r.Catalog().Get(r.t.Context(), name)
	require.NoError(r.t, err)
	return entry
}

// Names lists the database.
func (r *Rig) Names() []string {
	entries, err := r.Catalog().List(r.t.Context())
	require.NoError(r.t, err)
	return slices.Sorted(maps.Keys(entries))
}

// View returns a view's SQL, or "".
func (r *Rig) View(name string) string {
	encoded := strings.TrimSuffix(strings.TrimPrefix(aws.ToString(r.Entry(name).ViewOriginalText), "/* Presto View: "),
		" */")
	definition, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(r.t, err)
	return string(rawjson.Text(rawjson.Get(definition, "originalSql")))
}

// Open reads a table that must exist.
func (r *Rig) Open(name string) *format.Table {
	r.t.Helper()
	catalog, entry := r.Catalog(), r.Entry(name)
	require.True(r.t, entry.Exists(), "there is no table %s", name)
	t, err := catalog.Open(r.t.Context(), entry,
		func(ctx context.Context) (format.Entry, error) { return catalog.Get(ctx, name) })
	require.NoError(r.t, err)
	return t
}

// Null is how a row spells null.
const Null = "NULL"

// Rows returns some columns of a table's rows, joined by | and sorted.
func (r *Rig) Rows(name string, columns ...string) (rows []string) {
	r.t.Helper()
	types := map[string]string{}
	t := r.Open(name)
	for _, column := range r.Entry(name).StorageDescriptor.Columns {
		types[*column.Name] = *column.Type
	}
	require.NoError(r.t,
		t.Scan(r.t.Context(), format.Scan{Files: t.Files, Columns: columns}, func(row *format.Row) error {
			texts := make([]string, len(columns))
			for i, cell := range row.Cells {
				texts[i] = spell(cell, types[columns[i]])
			}
			rows = append(rows, strings.Join(texts, "|"))
			return nil
		}))
	slices.Sort(rows)
	return rows
}

func spell(cell table.Cell, kind string) string {
	if !cell.Valid {
		return Null
	}
	switch kind {
	case "string":
		return string(cell.Text)
	case "bigint":
		return fmt.Sprint(cell.Int)
	case "boolean":
		return fmt.Sprint(cell.Int != 0)
	case "double":
		return fmt.Sprint(cell.Float)
	case "date":
		return time.Unix(cell.Int*24*60*60, 0).UTC().Format(time.DateOnly)
	case "timestamp":
		return time.UnixMicro(cell.Int).UTC().Format(time.RFC3339Nano)
	}
	_, scale, _ := table.Type(kind).Decimal()
	digits := new(big.Int).Lsh(big.NewInt(cell.Decimal.High), 64)
	digits.Add(digits, new(big.Int).SetUint64(cell.Decimal.Low))
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return Plain(new(big.Rat).SetFrac(digits, unit).FloatString(scale))
}

// Plain returns a decimal without the zeros that end its fraction.
func Plain(decimal string) string {
	if !strings.Contains(decimal, ".") {
		return decimal
	}
	return strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
}
