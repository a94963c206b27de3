package lake

import "github.com/tailrace-dev/tailrace/internal/spec"

// View is what a SQL engine shows of a lake, beyond the tables and the columns that it infers. Its fields are Columns,
// Entities and Unnest, as in the config. Default: none of each.
type View = spec.View
