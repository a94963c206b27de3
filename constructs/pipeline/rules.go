package pipeline

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/constructs/internal/golambda"
	"github.com/tailrace-dev/tailrace/constructs/internal/outline"
)

// showRules lets cdk diff say which rule has changed, where it would show only the hash of the functions'
// code. They go in the template's own metadata, because a diff by change set hides that of a resource.
func (pl *Pipeline) showRules(p Props, chain config.Chain) {
	var rules outline.Outline
	name := pl.name()
	chain = chain.WithLookupFiles("", withContents)
	for _, table := range chain.Tables { // by name, so that one which joins the list shifts no other
		outline.Add(&rules, name+".tables."+cmp.Or(table.LineName(), "table"), table)
	}
	if pl.sqlFunctions() != nil {
		outline.Add(&rules, name+".columns", chain.AllColumns(p.Columns))
		outline.Add(&rules, name+".entities", p.Entities)
		outline.Add(&rules, name+".unnest", p.Unnest)
	}
	chain.Tables = nil
	outline.Add(&rules, name, chain)

	stack, entries := awscdk.Stack_Of(pl), rules.Entries()
	for _, place := range slices.Sorted(maps.Keys(entries)) {
		stack.AddMetadata(&place, entries[place])
	}
}

// withContents names a lookup's file so that a change of its rows shows, and none of the rows do.
func withContents(l config.Lookup) string {
	file, _ := golambda.ReadLookup(l)
	return filepath.Base(l.File) + " " + outline.Digest(len(file.Data), file.Sum)
}
