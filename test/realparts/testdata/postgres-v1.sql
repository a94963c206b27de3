CREATE TABLE tailrace_lines (
  identity bytea PRIMARY KEY, position text COLLATE "C" NOT NULL, deleted boolean NOT NULL, nul_count integer NOT NULL, line jsonb NOT NULL
);
INSERT INTO tailrace_lines
SELECT sha256(convert_to('"t"{"k":"' || k || '"}', 'UTF8')), '2027-01-01T00:00:00.000000Z' || lpad('2', 40, '0') || '2', k = 'gone', 0,
  jsonb_build_object('key', jsonb_build_object('k', k), 'item', 'stored')
FROM unnest(ARRAY['kept', 'gone', 'moved']) AS k;
