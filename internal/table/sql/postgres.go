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

// CurrentName is the name of the view of every live line.
const CurrentName = "current"

// Postgres is the schema that load keeps.
type Postgres struct {
	Shape  line.Shape
	Layout table.Layout
	// These names are quoted, and qualified by the first. Table has the lines, and Timestamp is a function.
	Schema, Table, Objects, State, Catalog, Current, Timestamp string
	// Storage makes what is missing and never changes what is there. View follows it, and makes Current.
	Storage, View string
	// Typed are the tables that load makes from the lines.
	Typed []TypedTable
	// NamesChosen says that the config gives the typed tables their names.
	NamesChosen bool
	// Mark is the comment on Current, which changes with Storage and View. Version changes with Typed too.
	Mark, Version string
}

const postgresStorage = `CREATE TABLE IF NOT EXISTS %s (
  -- A DynamoDB key can be longer than an index entry, so rows are found by its SHA-256.
  identity  bytea PRIMARY KEY,
  -- A line's time, seq and id, of which the greatest wins. A line that has none has its place in the lake.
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
  ADD COLUMN IF NOT EXISTS has_id_rows  boolean NOT NULL DEFAULT true,
  -- The last _loaded_at. Each transaction begins by raising it, so they run one at a time.
  ADD COLUMN IF NOT EXISTS loaded_at    timestamp,
  -- It rises with each change to the typed tables or their columns.
  ADD COLUMN IF NOT EXISTS revision     bigint NOT NULL DEFAULT 0,
  -- The tables that are being built have the lines up to this identity.
  ADD COLUMN IF NOT EXISTS built_to     bytea NOT NULL DEFAULT '',
  -- The comment that was last put on the view current. Another shows that an earlier release has been loading.
  ADD COLUMN IF NOT EXISTS version      text NOT NULL DEFAULT '';

-- The typed tables. Loading keeps all that are listed here, whatever its own config is.
CREATE TABLE IF NOT EXISTS %[4]s (
  relation   regclass PRIMARY KEY,
  -- building, published or retired. A table is filled under another name, and gets its own once it is whole.
  status     text NOT NULL,
  -- It may lack lines, and is to be built again.
  stale      boolean NOT NULL DEFAULT false,
  definition json NOT NULL,
  inferred   json,
  -- What its columns have ever left out.
  omissions  json NOT NULL DEFAULT '{}'
);

CREATE OR REPLACE FUNCTION %[5]s(value text) RETURNS timestamptz LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN value::timestamptz;
EXCEPTION WHEN data_exception THEN
  RETURN NULL;
END $$;
`

// NewPostgres writes the schema. The view's columns are those of [spec.Chain.AllColumns].
func NewPostgres(schema string, chain spec.Chain, view spec.View) Postgres {
	schema = Name(cmp.Or(schema, DefaultSchema))
	p := Postgres{
		Shape:     chain.TableShape(),
		Layout:    chain.Layout(view, nil),
		Schema:    schema,
		Table:     schema + ".tailrace_lines",
		Objects:   schema + ".tailrace_objects",
		State:     schema + ".tailrace_state",
		Catalog:   schema + ".tailrace_tables",
		Current:   schema + "." + Name(CurrentName),
		Timestamp: schema + ".tailrace_timestamp",

		NamesChosen: chain.Listed || len(view.Entities) > 0,
	}
	p.Storage = fmt.Sprintf(postgresStorage, p.Table, p.Objects, p.State, p.Catalog, p.Timestamp)
	p.View = p.current(chain.ShownTables(), view.Columns)
	p.Typed = typedTables(p.Layout, chain.KeyAttributesOf)
	made := p.Storage + p.View
	p.Mark = markOf(made)
	p.View += "COMMENT ON VIEW " + p.Current + " IS " + literal(p.Mark) + ";\n"
	for _, t := range p.Typed {
		made += t.JSON()
	}
	p.Version = markOf(made)
	return p
}

func markOf(made string) string { return fmt.Sprintf("%s%.8x", ViewMark, sha256.Sum256([]byte(made))) }

// Qualified returns the quoted name of something in the schema.
func (p Postgres) Qualified(name string) string { return p.Schema + "." + Name(name) }

// Script returns the statements that load runs. Those for the typed tables are comments, because load uses only
// the tables that it has filled itself.
func (p Postgres) Script() string {
	typed := "The function makes the tables below, and adds a column for each attribute that it meets.\n"
	for _, t := range p.Typed {
		name := p.Qualified(t.Name)
		typed += "\n" + t.Create(name, Collations[0])
		for _, column := range t.Columns() {
			typed += t.Index(name, "", column)
		}
	}
	comment := "-- " + strings.ReplaceAll(strings.TrimSpace(typed), "\n", "\n-- ")
	return "CREATE SCHEMA IF NOT EXISTS " + p.Schema + ";\n\n" + p.Storage + "\n" + p.View +
		"\n" + strings.ReplaceAll(comment, "-- \n", "--\n") + "\n"
}

// escaped is a literal that means the same whatever standard_conforming_strings says.
func escaped(text string) string { return "E" + literal(strings.ReplaceAll(text, `\`, `\\`)) }

// field is one of a line's fields as jsonb, and fieldText the same as text.
func field(name string) string     { return "line->" + literal(name) }
func fieldText(name string) string { return "line->>" + literal(name) }
