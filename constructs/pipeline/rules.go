package pipeline

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/constructs/internal/golambda"
	"github.com/tailrace-dev/tailrace/constructs/internal/outline"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// showRules lets cdk diff say which rule has changed, where it would show only the hash of the functions'
// code. They go in the template's own metadata, because a diff by change set hides that of a resource.
func (pl *Pipeline) showRules(p Props, chain config.Chain) {
	var rules outline.Outline
	name := pl.name()
	chain = chain.WithLookupFiles("", withContents)
	for _, source := range chain.Tables { // by name, so that one which joins the list shifts no other
		outline.Add(&rules, name+".tables."+cmp.Or(source.LineName(), "table"), source)
	}
	if pl.sqlFunctions() != nil {
		outline.Add(&rules, name+".columns", chain.AllColumns(p.Columns))
		outline.Add(&rules, name+".entities", p.Entities)
		outline.Add(&rules, name+".unnest", p.Unnest)
		outline.Add(&rules, name+".sql", tableVersions(pl.layout(p)))
	}
	chain.Tables = nil
	outline.Add(&rules, name, chain)

	stack, entries := awscdk.Stack_Of(pl), rules.Entries()
	for _, place := range slices.Sorted(maps.Keys(entries)) {
		stack.AddMetadata(&place, entries[place])
	}
}

// layout returns Athena's tables, or else PostgreSQL's.
func (pl *Pipeline) layout(p Props) table.Layout {
	if pl.Athena != nil {
		return pl.Athena.Chain.Layout(pl.Athena.View, p.Athena.PartitionBy)
	}
	return pl.Postgres.Chain.Layout(pl.Postgres.View, nil)
}

// tableVersions has an entry for each SQL table, which changes when a deployment would build that table again.
func tableVersions(layout table.Layout) map[string]string {
	versions := map[string]string{}
	for _, t := range layout.Tables() {
		text, _ := json.Marshal(struct {
			table.Definition
			List   []string
			Pinned []table.Column
		}{layout.DefinitionOf(t.Group), t.List, t.Pinned})
		const entry = "version %.4x (a change of version rebuilds it)"
		versions[t.NameWithoutSuffix()] = fmt.Sprintf(entry, sha256.Sum256(text))
	}
	return versions
}

// withContents names a lookup's file so that a change of its rows shows, and none of the rows do.
func withContents(l config.Lookup) string {
	file, _ := golambda.ReadLookup(l)
	return filepath.Base(l.File) + " " + outline.Digest(len(file.Data), file.Sum)
}
