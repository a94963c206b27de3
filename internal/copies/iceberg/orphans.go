package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/storage"
)

// removeOrphans deletes the files of a group's tables that no reader can reach: those of expired snapshots and of
// commits that failed. Each table has its own record of that, so a sweep that runs out of time loses none of its work.
func (in *invocation) removeOrphans(ctx context.Context, g *group) error {
	for _, m := range g.tables() {
		last := in.checkpoint.prunedAt(m)
		if time.Since(last) < in.Limits.Retention {
			continue
		}
		began := time.Now()
		err := in.removeTableOrphans(ctx, m)
		const overdue = 3 // retention periods
		if errors.Is(err, copies.ErrUnfinished) && !last.IsZero() && time.Since(last) > overdue*in.Limits.Retention {
			return fmt.Errorf("no sweep has had time for the orphan files of %s since %s",
				m.Name, last.Format(time.RFC3339))
		}
		if err != nil {
			return err
		}
		in.checkpoint.notePruned(m, began)
	}
	return nil
}

// isYoung is true of a file whose commit may be yet to come.
func (in *invocation) isYoung(f storage.File) bool {
	return time.Since(f.Modified) < in.Limits.Retention
}

func (in *invocation) removeTableOrphans(ctx context.Context, m *sqlTable) error {
	if err := in.checkTime(); err != nil {
		return err
	}
	files, err := in.catalog.Storage.List(ctx, m.entry.Location()+"/")
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(files, in.isYoung)
	t, err := in.open(ctx, m)
	if err != nil {
		return err
	}
	if err := t.Reload(ctx); err != nil {
		return err
	}
	if err := untilNoConflict(ctx, func() error { return t.Expire(ctx) }); err != nil {
		return err
	}
	reachable, err := t.Reachable(ctx)
	if err != nil {
		return err
	}
	return in.remove(ctx, slices.DeleteFunc(old, func(f storage.File) bool { return reachable[f.Address] }))
}

// removeRetired deletes the folders of tables that were replaced or dropped.
func (in *invocation) removeRetired(ctx context.Context) error {
	if time.Since(in.checkpoint.RetiredRemoved) < in.Limits.Retention {
		return nil
	}
	began := time.Now()
	files, err := in.catalog.Storage.List(ctx, in.locations.Folder)
	if err != nil {
		return err
	}
	folders := map[string][]storage.File{}
	for _, f := range files {
		match := buildFolder.FindStringSubmatch(f.Address)
		if match != nil && strings.HasPrefix(match[2], in.databaseDigest()) { // and not another database's
			folders[match[1]] = append(folders[match[1]], f)
		}
	}
	entries, err := in.catalog.List(ctx)
	if err != nil {
		return err
	}
	for _, entry := range entries { // such as a table that serves readers until its rebuild is whole
		delete(folders, entry.Location())
	}
	for location, files := range folders {
		if in.inUse(location) || slices.ContainsFunc(files, in.isYoung) {
			continue
		}
		if err := in.remove(ctx, files); err != nil {
			return err
		}
	}
	in.checkpoint.RetiredRemoved = began
	return nil
}

func (in *invocation) remove(ctx context.Context, files []storage.File) error {
	var removing errgroup.Group
	removing.SetLimit(8)
	for _, f := range files {
		removing.Go(func() error {
			if err := in.checkTime(); err != nil {
				return err
			}
			return in.catalog.Storage.Remove(ctx, f.Address)
		})
	}
	return removing.Wait()
}
