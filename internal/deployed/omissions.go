package deployed

import (
	"fmt"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/human"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/table/suggest"
)

// OmissionRows says what the SQL tables' columns leave out, each with the line of config that fixes it.
func OmissionRows(all []copies.Omissions) (rows []string) {
	for _, o := range all {
		where := fmt.Sprintf("In %s, %s", o.Engine, o.Table)
		for _, c := range o.Columns {
			remedy := "change its line to"
			if c.Inferred {
				remedy = "add this to " + o.ColumnsKey
			}
			rows = append(rows, fmt.Sprintf("%s.%s %s. To hold them, %s:", where, c.Name, losses(c), remedy),
				"  - "+suggest.Line(c.Widened(), o.ColumnsKey))
		}
		if o.BeyondLimit > 0 {
			rows = append(rows, fmt.Sprintf("%s has no column for %s, because it has %d inferred ones. "+
				"Add those that you need to %s:", where, values(o.BeyondLimit), table.MostInferred, o.ColumnsKey))
		}
		for _, column := range o.Wanted {
			rows = append(rows, "  - "+suggest.Line(column, o.ColumnsKey))
		}
		if o.UnderDataNames > 0 {
			rows = append(rows, fmt.Sprintf("%s has no column for %s under names that look like data, "+
				"such as dates and ids. See %s.", where, values(o.UnderDataNames), table.Item))
		}
	}
	return rows
}

// UnreadyTableRows names the tables that PostgreSQL does not have as the config gives them, and says why.
func UnreadyTableRows(report copies.RowsReport) (rows []string) {
	for _, name := range report.Building {
		rows = append(rows, fmt.Sprintf("In %s, the table %s is still being built.", copies.InPostgres, name))
	}
	for _, name := range report.Taken {
		rows = append(rows, fmt.Sprintf("In %s, the table %s is not made, because something else has that name. "+
			"Rename that to get it.", copies.InPostgres, name))
	}
	return rows
}

func values(count int64) string { return human.Plural(int(count), "value", "values") }

func losses(c table.LossyColumn) string {
	var parts []string
	if c.Nulls > 0 {
		parts = append(parts, "is null for "+values(c.Nulls))
	}
	if c.Rounded > 0 {
		parts = append(parts, "is too coarse for "+values(c.Rounded))
	}
	return strings.Join(parts, " and ")
}
