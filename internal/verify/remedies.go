package verify

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/shell"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
)

// remedies says how to repair all that is wrong. localDir is the run's folder, or empty for a deployed pipeline.
func (v Verdict) remedies(localDir string) (remedies []string) {
	switch {
	case !slices.ContainsFunc(v.Copies, v.needsBackfill):
	case localDir == "":
		remedies = append(remedies, "To repair it from this export: tailrace backfill")
	default:
		remedies = append(remedies,
			fmt.Sprintf("To repair it: tailrace run --out %s with the same config and this export", localDir))
	}
	for _, o := range v.Copies {
		if v.strays(o) > 0 {
			remedies = append(remedies, "The lake does not have those extra rows, so no backfill removes them. "+
				strayRemedies[o.Copy])
		}
	}
	for _, o := range v.Tables {
		if isWrong(o) {
			remedies = append(remedies, rebuild(o, localDir))
		}
	}
	return slices.Compact(remedies)
}

var strayRemedies = map[comparison.Copy]string{
	comparison.Iceberg:  "Drop the live table in Athena, and it is made again from its history.",
	comparison.Postgres: "Delete them from tailrace_lines in PostgreSQL, and from the typed tables.",
}

// needsBackfill reports whether more is wrong in a copy than its strays and its live tables account for.
func (v Verdict) needsBackfill(o comparison.Outcome) bool {
	return o.Wrong() > v.strays(o)+v.inLiveTables(o).Wrong()
}

// strays counts the extra items of a copy that the lake does not have either, as after an insert by hand.
func (v Verdict) strays(o comparison.Outcome) int {
	inLake := slices.IndexFunc(v.Copies, func(other comparison.Outcome) bool {
		return other.Table == o.Table && other.Copy == comparison.Lake
	})
	return max(o.Extra.Count-v.inLiveTables(o).Extra.Count-v.Copies[inLake].Extra.Count, 0)
}

// inLiveTables adds up what is wrong in the live tables that count for a copy.
func (v Verdict) inLiveTables(o comparison.Outcome) (sum comparison.Outcome) {
	for _, live := range v.Tables {
		if live.Table == o.Table && live.Copy == o.Copy && live.Kind == table.Live {
			sum.Missing.Count += live.Missing.Count
			sum.Extra.Count += live.Extra.Count
			sum.Different.Count += live.Different.Count
		}
	}
	return sum
}

// rebuild says how to have a table built again. A backfill would not reach a history's rows, nor those without an item.
func rebuild(o comparison.Outcome, localDir string) string {
	if o.Copy == comparison.Postgres { // which keeps the views on it, and its grants
		return fmt.Sprintf("To have %s built again, run this in PostgreSQL, in its schema: "+
			"UPDATE tailrace_tables SET stale = true WHERE relation = '%s'::regclass", o.Name, sql.Name(o.Name))
	}
	source := "its parent"
	if o.Kind == table.History {
		source = "the lines that the lake still has"
	}
	if localDir == "" {
		return fmt.Sprintf("To have %s built again from %s, run this in Athena: DROP TABLE `%[1]s`", o.Name, source)
	}
	return fmt.Sprintf("To have %s built again from %s by the next run or verify: %s", o.Name, source,
		shell.Command("rm", filepath.Join(localDir, "catalog", url.PathEscape(o.Name)+".json")))
}
