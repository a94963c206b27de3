// Package sql writes the tables and views for Athena and PostgreSQL. PostgreSQL's view current applies the rule of
// [table.Fitter.Fit] in SQL, and a test holds the two together.
package sql

import (
	"strings"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/spec"
)

// ShapeOf returns the shape of a chain's lines.
func ShapeOf(chain spec.Chain) line.Shape { return chain.TableShape() }

// Name quotes an identifier for either engine.
func Name(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// indent lays out a nested query. A line end in a name would be indented too, so config refuses those.
func indent(sql string) string { return "  " + strings.ReplaceAll(sql, "\n", "\n  ") }
