package sql

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// DefaultSchema holds the table and the views where no schema is given.
const DefaultSchema = "public"

// ViewMark begins the comment on a view that is ours to replace.
const ViewMark = "tailrace "

// Postgres is the schema that load keeps.
type Postgres struct {
	Shape  line.Shape
	Layout table.Layout
	// These names are quoted, and qualified by the first. Timestamp is a function.
	Schema, Table, Objects, State, Timestamp string
	// Storage makes what is missing and never changes what is there. Indexes and Views follow it.
	Storage string
	Indexes []Object
	// Views begins with current.
	Views []Object
	// Version changes with any of the three.
	Version string
}

// Object is a view or an index, and the statement that makes it unless it is there as it should be.
type Object struct{ Name, Create string }

const postgresStorage = `CREATE TABLE IF NOT EXISTS %s (
  -- A DynamoDB key can be longer than an index entry, so rows are found by its SHA-256.
  identity  bytea PRIMARY KEY,
  -- A line's time, seq and id. The greatest wins.
  position  text COLLATE "C" NOT NULL,
  -- A delete stays as a marker with an empty line, so that an older change cannot bring the item back.
  deleted   boolean NOT NULL,
  nul_count integer NOT NULL,
  line      jsonb NOT NULL
);

-- How far each of the lake's recent objects has been loaded.
CREATE TABLE IF NOT EXISTS %s (
  key      text COLLATE "C" PRIMARY KEY,
  etag     text NOT NULL,
  lines    bigint NOT NULL,
  finished boolean NOT NULL,
  -- Why the object cannot be read.
  error    text
);

-- One row, which says whose the lines are.
CREATE TABLE IF NOT EXISTS %s (
  lake     text PRIMARY KEY,
  rows_by  text NOT NULL,
  -- Every object up to this key has been loaded.
  swept    text COLLATE "C" NOT NULL DEFAULT '',
  -- Markers after this identity may still hold their lines.
  clearing bytea
);

ALTER TABLE %[3]s
  -- An earlier release may have dropped rows, which the next sweep is to read again.
  ADD COLUMN IF NOT EXISTS needs_reload boolean NOT NULL DEFAULT true,
  -- It may have stored Kinesis lines under the digest of their id alone.
  ADD COLUMN IF NOT EXISTS has_id_rows  boolean NOT NULL DEFAULT true;

CREATE OR REPLACE FUNCTION %[4]s(value text) RETURNS timestamptz LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN value::timestamptz;
EXCEPTION WHEN data_exception THEN
  RETURN NULL;
END $$;
`

// NewPostgres writes the schema. The columns are those of [spec.Chain.AllColumns].
func NewPostgres(
	schema string, chain spec.Chain, columns []spec.Column, entities spec.Entities, unnests spec.Unnests,
) Postgres {
	schema = Name(cmp.Or(schema, DefaultSchema))
	p := Postgres{
		Shape:     chain.TableShape(),
		Layout:    chain.WithUnnests(chain.Layout(columns, entities, nil), unnests),
		Schema:    schema,
		Table:     schema + ".tailrace_lines",
		Objects:   schema + ".tailrace_objects",
		State:     schema + ".tailrace_state",
		Timestamp: schema + ".tailrace_timestamp",
	}
	p.Storage = fmt.Sprintf(postgresStorage, p.Table, p.Objects, p.State, p.Timestamp)
	p.Views = []Object{p.current(chain.ShownTables(), columns)}
	if p.Shape == line.Changes && (chain.Listed || len(entities) > 0) {
		for _, group := range p.Layout.Groups {
			p.Views = append(p.Views, p.groupView(p.Layout, group))
		}
		p.Indexes = p.keyIndexes(p.Layout, chain.KeyAttributes())
	}
	p.Version = fmt.Sprintf("%s%.8x", ViewMark, sha256.Sum256([]byte(p.Storage+created(p.Indexes)+created(p.Views))))
	return p
}

func created(objects []Object) string {
	var statements strings.Builder
	for _, object := range objects {
		statements.WriteString("\n" + object.Create)
	}
	return statements.String()
}

// ViewOf returns the name of the view that has a group's rows.
func (p Postgres) ViewOf(group table.Group) string {
	if len(p.Views) == 1 {
		return p.Views[0].Name
	}
	return group.Name
}

// Qualified returns the quoted name of something in the schema.
func (p Postgres) Qualified(name string) string { return p.Schema + "." + Name(name) }

// Mark returns the statement that marks a view as ours, and with this version.
func (p Postgres) Mark(view Object) string {
	return "COMMENT ON VIEW " + p.Qualified(view.Name) + " IS " + literal(p.Version) + ";\n"
}

// Script returns the statements that load runs.
func (p Postgres) Script() string {
	script := "CREATE SCHEMA IF NOT EXISTS " + p.Schema + ";\n\n" + p.Storage + created(p.Indexes)
	for _, view := range p.Views {
		script += "\n" + view.Create + p.Mark(view)
	}
	return script
}

// escaped is a literal that means the same whatever standard_conforming_strings says.
func escaped(text string) string { return "E" + literal(strings.ReplaceAll(text, `\`, `\\`)) }

// field is one of a line's fields as jsonb, and fieldText the same as text.
func field(name string) string     { return "line->" + literal(name) }
func fieldText(name string) string { return "line->>" + literal(name) }

// keyAttribute is a key attribute's text, in the words that both a query of a view and an index use.
func keyAttribute(name string) string { return "(" + field(line.Key) + "->>" + escaped(name) + ")" }
