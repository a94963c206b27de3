package backfill

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/tailrace-dev/tailrace/internal/human"
)

// Print writes the result for people.
func (r Result) Print(w io.Writer) {
	origin := r.Export.Origin
	fmt.Fprintf(w, "The export of %s at %s has %s, as its manifest says.\n",
		cmp.Or(origin.Name, origin.Table), origin.Time.Std().Format(time.RFC3339),
		human.Plural(r.Export.Items, "item", "items"))
	fmt.Fprintf(w, "%s in the lake; %s filtered; %s quarantined\n",
		human.Plural(r.Lines, "line", "lines"), human.Number(r.Filtered), human.Number(r.Quarantined))
	fmt.Fprintln(w, r.Omitted())
	fmt.Fprintln(w, r.Deletions())
	if r.Resumed > 0 {
		fmt.Fprintf(w, "An earlier run had done %s. For a new export, use --fresh.\n",
			human.Plural(r.Resumed, "file", "files"))
	}
}

// Omitted says in one sentence how many items needed no snapshot.
func (r Result) Omitted() string {
	text := human.Plural(r.Right, "item was", "items were") + " already right"
	if r.Changed > 0 {
		text += "; " + human.Plural(r.Changed, "has", "have") + " a later change"
	}
	if r.Erased > 0 {
		text += "; " + human.Plural(r.Erased, "has", "have") + " been erased"
	}
	return text + "."
}

// Deletions says in one sentence what was deleted, or why nothing was.
func (r Result) Deletions() string {
	if r.NotDeleted != "" {
		return "Nothing was deleted, because " + r.NotDeleted + "."
	}
	return fmt.Sprintf("Deleted %s that the export lacks.", human.Plural(r.Deleted, "item", "items"))
}
