package deployed

import (
	"slices"

	"github.com/tailrace-dev/tailrace/internal/census"
)

// Reader is a function that keeps a copy of the lake.
type Reader struct {
	Copy     census.Copy
	Function string
}

// Name is what the command calls the copy.
func (r Reader) Name() string {
	return map[census.Copy]string{census.Iceberg: "Iceberg tables", census.Postgres: "PostgreSQL"}[r.Copy]
}

// Readers returns the pipeline's. PostgreSQL's is left out without a database, as a local run may be.
func (p *Pipeline) Readers(hasDatabase bool) []Reader {
	readers := []Reader{{census.Iceberg, p.TableWriter}, {census.Postgres, p.Load}}
	return slices.DeleteFunc(readers, func(r Reader) bool {
		return r.Function == "" || r.Copy == census.Postgres && !hasDatabase
	})
}
