package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

const (
	viewType = "VIRTUAL_VIEW"
	// viewParameter marks the views that the writer has made. It has their name, or in an earlier release true.
	viewParameter = "tailrace_view"
)

// isOurView is false for one that a user has renamed.
func isOurView(e format.Entry) bool {
	return e.Parameters[viewParameter] == *e.Name || e.Parameters[viewParameter] != "" && table.Reserved(*e.Name)
}

func asConfigured(view sql.View) sql.View { return view }

// failingStandIn replaces a view while its tables are being built. It selects from a table that does not exist, so
// every query fails. A call of a failing function would not do, because a count or a filter lets the engine skip it.
func failingStandIn(view sql.View) sql.View {
	view.SQL = "SELECT * FROM " + sql.Name(table.OwnPrefix+"is_building_the_tables_so_try_again_later")
	return view
}

func all(format.Entry) bool           { return true }
func onlyMissing(e format.Entry) bool { return !e.Exists() }

// putViews writes the chosen views in a form, where they are not so already.
func (in *invocation) putViews(
	ctx context.Context, form func(sql.View) sql.View, chosen func(format.Entry) bool,
) error {
	views, err := in.versionViews(ctx, in.groups)
	errs := []error{err}
	for _, view := range slices.Concat(in.settings.Views, views) {
		errs = append(errs, untilNoConflict(ctx, func() error {
			entry, err := in.catalog.Get(ctx, view.Name)
			if err != nil || !chosen(entry) {
				return err
			}
			return in.putView(ctx, entry, form(view))
		}))
	}
	return errors.Join(errs...)
}

// versionViews returns one for each history that can be read, with the columns that it has now. If the user has
// something of that name already, it stays, and the history has no such view.
func (in *invocation) versionViews(ctx context.Context, groups []*group) (views []sql.View, failed error) {
	for _, g := range groups {
		entry := in.entries.Get(in.settings.Layout.VersionsName(g.Group))
		if g.live == nil || entry.Exists() && !isOurView(entry) {
			continue
		}
		history, err := in.open(ctx, g.changelog)
		if err != nil {
			failed = err
			continue
		}
		typed, err := typedColumns(g.changelog.Table, history)
		if err != nil {
			return nil, err
		}
		views = append(views, sql.Versions(in.settings.Layout, g.changelog.Table, typed))
	}
	return views, failed
}

// updateVersions gives the view of a group's versions any columns that its history has gained in this call.
func (in *invocation) updateVersions(ctx context.Context, g *group) error {
	views, err := in.versionViews(ctx, []*group{g})
	if err != nil || len(views) == 0 {
		return err
	}
	entry := in.entries.Get(views[0].Name)
	if !entry.Exists() || len(entry.StorageDescriptor.Columns) >= len(views[0].Columns) {
		return nil
	}
	if err := in.putView(ctx, entry, views[0]); !errors.Is(err, format.ErrConflict) { // another writer has done so
		return err
	}
	return nil
}

func (in *invocation) putView(ctx context.Context, entry format.Entry, view sql.View) error {
	text := view.OriginalText(in.locations.Database)
	if aws.ToString(entry.ViewOriginalText) == text {
		return nil
	}
	if entry.Exists() && aws.ToString(entry.TableType) != viewType {
		return fmt.Errorf("the database has a table %s, which is the name of a view; rename it or drop it", view.Name)
	}
	var columns []types.Column
	for _, column := range view.Columns {
		columns = append(columns, types.Column{Name: &column.Name, Type: aws.String(column.HiveType())})
	}
	entry = entry.With("presto_view", "true").With("comment", "Presto View").With(viewParameter, view.Name)
	entry.TableType = aws.String(viewType)
	entry.Owner = aws.String("tailrace") // without which Trino refuses a view
	entry.ViewOriginalText = &text
	entry.ViewExpandedText = aws.String("/* Presto View */")
	entry.StorageDescriptor = &types.StorageDescriptor{Columns: columns, SerdeInfo: &types.SerDeInfo{}}
	return in.catalog.Put(ctx, entry)
}
