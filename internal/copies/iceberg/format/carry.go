package format

import (
	"context"
	"slices"
)

// A rewrite of a busy table takes longer than the gap between two merges, each of which deletes a few rows from every
// file. So a rewrite remembers where each row came from, and carries such deletes over to its own files.

// rowOrigin is a row's place in one of the files that a change rewrites.
type rowOrigin struct{ file, position uint32 }

// carryDeletes has the change delete from its new files the rows that were deleted from the old ones since it last
// looked. It reports whether there were any.
func (c *Change) carryDeletes(now map[string]*File) (carried bool) {
	deleted := make([]Positions, len(c.rewritten))
	for i, was := range c.rewritten {
		if f := now[was.Path()]; f != nil && f.Deleted() != c.removed[was.Path()].Deleted() {
			deleted[i] = f.deleted
			c.Remove(f)
			carried = true
		}
	}
	for _, f := range c.added {
		var rows Positions
		for position, origin := range f.origins {
			if deleted[origin.file].Has(origin.position) {
				rows.Add(uint32(position))
			}
		}
		c.Delete(f, rows)
	}
	return carried
}

// redoDeleteFiles plans the delete files again, for the table as it now is.
func (c *Change) redoDeleteFiles(ctx context.Context) error {
	c.added = slices.DeleteFunc(c.added, (*File).isDeleteFile)
	for path, f := range c.removed {
		if f.isDeleteFile() {
			delete(c.removed, path)
		}
	}
	c.deletedFrom = nil
	return c.replaceDeleteFiles(ctx)
}
