-- PostgreSQL

CREATE SCHEMA IF NOT EXISTS "public";

CREATE TABLE IF NOT EXISTS "public".tailrace_lines (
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
CREATE TABLE IF NOT EXISTS "public".tailrace_objects (
  key      text COLLATE "C" PRIMARY KEY,
  etag     text NOT NULL,
  lines    bigint NOT NULL,
  finished boolean NOT NULL,
  -- Why the object cannot be read.
  error    text
);

-- One row, which says whose the lines are.
CREATE TABLE IF NOT EXISTS "public".tailrace_state (
  lake     text PRIMARY KEY,
  rows_by  text NOT NULL,
  -- Every object up to this key has been loaded.
  swept    text COLLATE "C" NOT NULL DEFAULT '',
  -- Markers after this identity may still hold their lines.
  clearing bytea
);

CREATE OR REPLACE FUNCTION "public".tailrace_timestamp(value text) RETURNS timestamptz LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN value::timestamptz;
EXCEPTION WHEN data_exception THEN
  RETURN NULL;
END $$;

CREATE INDEX IF NOT EXISTS tailrace_key_7546b8f956ee ON "public".tailrace_lines
  USING hash ((line->'key')) WHERE (line->'key') IS NOT NULL;

CREATE INDEX IF NOT EXISTS tailrace_key_f5f133baab34 ON "public".tailrace_lines
  USING spgist ((line->'key'->>E'pk')) WHERE (line->'key'->>E'pk') IS NOT NULL;

CREATE INDEX IF NOT EXISTS tailrace_key_6705444f6171 ON "public".tailrace_lines
  USING spgist ((line->'key'->>E'sk')) WHERE (line->'key'->>E'sk') IS NOT NULL;

CREATE OR REPLACE VIEW "public"."current" AS
SELECT
  line->'key' AS "key",
  line->'item' AS item,
  line->>'op' AS op,
  line->>'table' AS table_name,
  (line->>'time')::timestamptz AS changed_at,
  line->>'seq' AS seq,
  line->>'id' AS id,
  line,
  nul_count,
  NULL::text AS misfits
FROM "public".tailrace_lines
WHERE NOT deleted
  AND (line->>'table' = ANY (ARRAY[E'shop'])) IS NOT FALSE;
COMMENT ON VIEW "public"."current" IS 'tailrace 5c458620bb0a7171';

CREATE OR REPLACE VIEW "public"."orders" AS
SELECT
  line->'key' AS "key",
  line->'item' AS item,
  line->>'op' AS op,
  line->>'table' AS table_name,
  (line->>'time')::timestamptz AS changed_at,
  line->>'seq' AS seq,
  line->>'id' AS id,
  line,
  nul_count,
  NULLIF(array_to_string(ARRAY[
    CASE WHEN (line #>> ARRAY[E'item', E'total']) IS NOT NULL AND CASE WHEN jsonb_typeof((line #> ARRAY[E'item', E'total'])) = 'number' OR (line #>> ARRAY[E'item', E'total']) ~ E'^-?[0-9]{1,200}(?:\\.[0-9]{1,200})?(?:[eE][+-]?[0-9]{1,3})?$' THEN CASE WHEN (line #>> ARRAY[E'item', E'total'])::numeric = round((line #>> ARRAY[E'item', E'total'])::numeric, 2) AND (line #>> ARRAY[E'item', E'total'])::numeric BETWEEN -0999.99 AND 0999.99 THEN (line #>> ARRAY[E'item', E'total'])::numeric::numeric(5,2) END END IS NULL THEN 'total' END
  ], ','), '') AS misfits,
  CASE WHEN jsonb_typeof((line #> ARRAY[E'item', E'total'])) = 'number' OR (line #>> ARRAY[E'item', E'total']) ~ E'^-?[0-9]{1,200}(?:\\.[0-9]{1,200})?(?:[eE][+-]?[0-9]{1,3})?$' THEN CASE WHEN (line #>> ARRAY[E'item', E'total'])::numeric = round((line #>> ARRAY[E'item', E'total'])::numeric, 2) AND (line #>> ARRAY[E'item', E'total'])::numeric BETWEEN -0999.99 AND 0999.99 THEN (line #>> ARRAY[E'item', E'total'])::numeric::numeric(5,2) END END AS "total"
FROM "public".tailrace_lines
WHERE NOT deleted
  AND line->>'table' = E'shop'
  AND (line->'key'->>E'sk') LIKE E'ORDER#%';
COMMENT ON VIEW "public"."orders" IS 'tailrace 5c458620bb0a7171';

CREATE OR REPLACE VIEW "public"."shop" AS
SELECT
  line->'key' AS "key",
  line->'item' AS item,
  line->>'op' AS op,
  line->>'table' AS table_name,
  (line->>'time')::timestamptz AS changed_at,
  line->>'seq' AS seq,
  line->>'id' AS id,
  line,
  nul_count,
  NULL::text AS misfits
FROM "public".tailrace_lines
WHERE NOT deleted
  AND line->>'table' = E'shop'
  AND ((line->'key'->>E'sk') LIKE E'ORDER#%') IS NOT TRUE;
COMMENT ON VIEW "public"."shop" IS 'tailrace 5c458620bb0a7171';
