//go:build realparts

package realparts

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

const snapshotsAt record.Time = 1e15

// randomEntries has every outcome for a few tables' items.
func randomEntries(copies []comparison.Copy) (texts [][]byte) {
	dice := rand.New(rand.NewPCG(5, 6))
	child := comparison.NewFollower(comparison.Iceberg, table.Table{Name: "child", Kind: table.Unnested, Shape: line.Changes}, nil)
	identity := line.Identity{}.Set(0, nil, nil, nil)
	for n := range 3000 {
		for _, c := range append(copies, comparison.Export, comparison.Lake, comparison.Iceberg) {
			change := line.Change{
				Op: line.Update, Table: []byte([]string{"a", "it's", "other"}[n%3]), Key: fmt.Appendf(nil, `{"k":"é%d"}`, n),
				Item: []byte([]string{"[1,2]", "[1,2]", "[2,1]", "3"}[dice.IntN(4)]),
				Time: snapshotsAt + record.Time(dice.IntN(6)-4), ID: fmt.Append(nil, len(texts)),
			}
			if c == comparison.Lake && dice.IntN(4) == 0 {
				change.Op = line.Delete
			}
			entry := comparison.Entry{Copy: c}
			entry.Read(line.ReadHeader(change.Append(nil)))
			switch chance := dice.IntN(10); {
			case chance < 3:
				continue
			case chance == 3 && c == comparison.Export:
				entry.Set([]string{comparison.Invalid, comparison.Volatile}[dice.IntN(2)])
			case chance == 4 && c == comparison.Export: // its array is a set
				entry.Orders = nil
			}
			if c == comparison.Export {
				entry.Position = comparison.Place{File: n, Item: 1}.Append(nil)
			}
			texts = append(texts, entry.Append(nil))
			if c == comparison.Iceberg { // which Athena must not take for the item's
				texts = append(texts, child.Wanted(change.Table, change.Key, identity, change.Append(nil)).Append(nil))
			}
		}
	}
	return texts
}

func (a *athena) comparesAsGoDoes(t *testing.T) {
	copies := []comparison.Copy{comparison.Lake, comparison.Iceberg, comparison.Postgres}
	entries := randomEntries(copies)
	r := a.newRig(t)
	t.Setenv(wiring.EnvLakeBucket, r.Bucket)
	a.query(t, "CREATE SCHEMA hive.entries")
	hive := a.session("hive", "entries")
	r.Athena.Run = func(statement string) error {
		answer, err := hive.try(statement)
		r.Athena.Rows = append([][]string{{"header"}}, answer.Rows...)
		return err
	}
	tables := []comparison.Table{{Name: "a", Time: snapshotsAt}, {Name: "it's", Time: snapshotsAt - 1}}
	for folder, scope := range map[string]comparison.Scope{"some": {Tables: tables}, "all": {Tables: tables[:1], Everything: true}} {
		// Trino cannot read the S3 stand-in, so it is given the function's table by hand.
		files := filepath.Dir(Temp(t, "run", bytes.Join(entries, nil)))
		hive.query(t, fmt.Sprintf(
			"CREATE TABLE tailrace_verify_%s (line varchar) WITH (format = 'TEXTFILE', external_location = 'file://%s')", folder, files))
		response, err := r.Writer("athena: {}").Compare(t.Context(), comparison.Request{Folder: folder, Scope: scope, Query: copies})
		require.NoError(t, err)

		counts := func(report comparison.Report) (all []string) {
			for _, o := range slices.DeleteFunc(report, func(o comparison.Outcome) bool { return o.Name != "" }) {
				assert.Len(t, slices.Concat(o.Missing.Keys, o.Extra.Keys, o.Different.Keys), 30)
				assert.Positive(t, min(o.Equal, o.Present, o.SetAside))
				all = append(all, fmt.Sprintln(o.Table, o.Copy, o.Equal, o.Present, o.SetAside, o.Missing.Count, o.Extra.Count, o.Different.Count))
			}
			return all
		}
		assert.ElementsMatch(t, counts(scope.Compare(entries, copies)), counts(response.Report))
	}
}
