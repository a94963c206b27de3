package copies

import (
	"time"

	"github.com/tailrace-dev/tailrace/internal/table"
)

// RowsReport is the load function's answer to [DescribeEvent].
type RowsReport struct {
	// Tables is empty if there are too many rows to count at once. Estimate is then the planner's.
	Tables   []RowCount `json:"tables"`
	Estimate int64      `json:"estimate,omitempty"`
	// Typed has the config's tables that readers have, as far as there was time to count their rows.
	Typed []TableReport `json:"typed,omitempty"`
	// Building names the tables that are being built or rebuilt, and Taken those that cannot be made, because
	// something else has the name.
	Building []string `json:"building,omitempty"`
	Taken    []string `json:"taken,omitempty"`
	// Omissions has the tables whose columns leave something out.
	Omissions []Omissions `json:"omissions,omitempty"`
}

// RowCount describes one source table's rows in the view current.
type RowCount struct {
	Table   string `json:"table"`
	Rows    int64  `json:"rows"`
	Misfits int64  `json:"misfits"`
	// Newest is the greatest time on a row's line, if lines have one.
	Newest *time.Time `json:"newest,omitempty"`
}

// Engine is where a SQL table is, as the command prints it.
type Engine string

// The engines.
const (
	InAthena   Engine = "Athena"
	InPostgres Engine = "PostgreSQL"
)

// Omissions is what the columns of one SQL table leave out.
type Omissions struct {
	Engine Engine `json:"engine"`
	// Table is the SQL table or view, and Source the source table, if the config names it.
	Table  string `json:"table"`
	Source string `json:"source,omitempty"`
	// Past says that it is a history, and that the live table has all its values.
	Past bool `json:"past,omitempty"`
	// ColumnsKey says where in the config its columns are named.
	ColumnsKey string `json:"columnsKey"`
	table.Omissions
}

// LosesValues reports whether a query of today's rows would silently miss values.
func (o Omissions) LosesValues() bool { return len(o.Columns) > 0 && !o.Past }

// DescribeEvent asks a copy for its report: a [TablesReport] or a [RowsReport]. It changes nothing.
var DescribeEvent = map[string]any{"describe": true}

// DescribeFullyEvent is [DescribeEvent] from a command that waits however long the counting takes.
var DescribeFullyEvent = map[string]any{"describe": true, "explain": true}

// TablesReport describes the layout's tables, in its order.
type TablesReport struct {
	Tables []TableReport `json:"tables"`
	// Omissions has the tables whose columns leave something out.
	Omissions []Omissions `json:"omissions,omitempty"`
}

// TableReport describes one table.
type TableReport struct {
	Name string     `json:"name"`
	Kind table.Kind `json:"kind"`
	// Building says that readers do not have this table yet. The rest then describes the build.
	Building bool `json:"building,omitempty"`
	// Build changes whenever it is built again.
	Build string `json:"build,omitempty"`
	// Folder is NAME below [wiring.EnvTablesURL].
	Folder  string         `json:"folder,omitempty"`
	Rows    int64          `json:"rows"`
	Columns []table.Column `json:"columns"`
	// Upgrading says that an earlier release wrote some of its files, which each sweep goes on rewriting.
	Upgrading bool `json:"upgrading,omitempty"`
	// Misfits counts the rows with a null for a value: those that a live table has now, or that another ever had.
	Misfits int64 `json:"misfits,omitempty"`
	// Committed is when its rows last changed.
	Committed time.Time `json:"committed,omitzero"`
}
