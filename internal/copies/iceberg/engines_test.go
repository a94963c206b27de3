package iceberg_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/test/rig"
)

// These tests change the tables as another engine would. The second tier has Trino do the same.

func rollBack(r *rig.Rig, name string, commits int) {
	r.EditMetadata(name, func(m *rig.Metadata) {
		m.SetCurrentSnapshot(m.Snapshots[len(m.Snapshots)-1-commits].ID)
	})
}

func TestARollbackLosesNoUpdateAndRevivesNoItem(t *testing.T) {
	for _, names := range [][]string{{"items"}, {"items_history"}, {"items", "items_history"}} {
		r, w, _ := twoWriters(t)
		w.Take(r.Put(put(1, "changed", `"n":1`), put(2, "gone", `"n":2`)))
		w.Take(r.Put(put(3, "changed", `"n":3`), remove(4, "gone")))
		for _, name := range names {
			rollBack(r, name, 1)
		}
		_, err := w.Describe(t.Context(), true)
		require.ErrorContains(t, err, "has been rolled back")

		w.Sweep()
		assert.Equal(t, []string{"changed|3", "first|0"}, r.Rows("items", "pk", "n"), names)
		assert.Len(t, r.Rows("items_history", "_id"), 5, names)
	}
}

func TestARollbackThatCannotBeUndoneFailsUntilTheTableIsDropped(t *testing.T) {
	r, w, _ := twoWriters(t)
	w.Take(r.Put(put(1, "a", `"n":1`)))
	rollBack(r, "items", 1)
	r.EditMetadata("items", func(m *rig.Metadata) { m.Snapshots = m.Snapshots[:len(m.Snapshots)-1] })
	_, err := w.Call(rig.Sweep)
	require.ErrorContains(t, err, "items has been rolled back")
	require.ErrorContains(t, err, "drop the table")

	require.NoError(t, r.Catalog().Delete(t.Context(), "items"))
	w.Sweep()
	assert.Equal(t, []string{"a", "first"}, r.Rows("items", "pk"))
}

func TestAColumnThatIsRenamedOrDroppedNeverComesBackNull(t *testing.T) {
	isN := func(f rig.Field) bool { return f.Name == "n" }
	alterations := map[string]func([]rig.Field) []rig.Field{
		"dropped": func(fields []rig.Field) []rig.Field { return slices.DeleteFunc(fields, isN) },
		"renamed": func(fields []rig.Field) []rig.Field {
			fields[slices.IndexFunc(fields, isN)].Name = "amount"
			return fields
		},
		"dropped and added": func(fields []rig.Field) []rig.Field {
			fields[slices.IndexFunc(fields, isN)].ID = 99
			return fields
		},
	}
	for alteration, alter := range alterations {
		for _, name := range []string{"items", "items_history"} {
			t.Run(alteration+" in "+name, func(t *testing.T) {
				r, w, _ := twoWriters(t)
				r.EditMetadata(name, func(m *rig.Metadata) { m.AddSchema(alter(m.Fields())) })
				r.Put(put(1, "a", `"n":"1"`))
				_, err := w.Call(rig.Sweep)
				require.ErrorContains(t, err, "the column n has been renamed or dropped")

				require.NoError(t, r.Catalog().Delete(t.Context(), name))
				w.Sweep()
				assert.Equal(t, []string{"a|1", "first|0"}, r.Rows("items", "pk", "n"))
				assert.Contains(t, typed(w, "items"), "n decimal(38,9)")
			})
		}
	}
}

func TestATableThatIsRenamedIsKeptAndItsNameIsFilledAgain(t *testing.T) {
	for _, name := range []string{"items", "items_history"} {
		t.Run(name, func(t *testing.T) {
			r, w, _ := twoWriters(t)
			r.Rename(name, "kept")
			r.Put(remove(1, "first"), put(2, "a", `"n":2`))
			w.Sweep()
			w.Compact()
			assert.Equal(t, []string{"first"}, r.Rows("kept", "pk"))
			assert.Equal(t, []string{"a"}, r.Rows("items", "pk"))
			assert.Len(t, r.Rows("items_history", "_id"), 3)
			assert.NotEqual(t, r.Entry("kept").Location(), r.Entry(name).Location(), "dropping one would empty both")
		})
	}
}

func TestAViewThatIsRenamedIsKept(t *testing.T) {
	r, w, _ := twoWriters(t)
	r.Rename("all_rows", "mine")
	w.Sweep()
	assert.Equal(t, []string{"all_rows", "items", "items_history", "items_versions", "mine"}, r.Names())
}
