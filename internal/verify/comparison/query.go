package comparison

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// comparison is [Scope.Compare] in Athena's SQL, for too many entries to compare a partition at a time. A test checks
// that the two agree. It leaves out the entries of rows.
const comparison = `WITH entries AS (
  SELECT f[1] AS identity, f[2] AS copy, f[3] AS place, f[4] AS state, f[5] AS orders, f[11] AS name, f[12] AS item_key
  FROM (SELECT split(line, chr(9), 12) AS f FROM %[1]s) WHERE f[8] = ''
), newest AS (
  SELECT identity, copy, min(name) AS name, max(place) AS place, max_by(item_key, place) AS item_key,
    IF(copy <> '` + string(Lake) + `' AND count(*) > 1, '` + Invalid + `', max_by(state, place)) AS state,
    max_by(orders, place) AS orders
  FROM entries GROUP BY identity, copy
), items AS (
  SELECT min_by(name, copy) AS name, max(place) FILTER (WHERE copy = '` + string(Lake) + `') AS place,
    map_agg(copy, ARRAY[state, orders, item_key]) FILTER (WHERE state <> '` + deleted + `') AS held
  FROM newest GROUP BY identity
), pairs AS (
  SELECT scope.name, copy, substr(place, 1, length(moment)) > moment AS changing,
    element_at(held, '` + string(Export) + `') AS e, element_at(held, copy) AS h
  FROM items JOIN (VALUES %[2]s) AS scope (name, moment) ON %[3]s
  CROSS JOIN UNNEST(ARRAY[%[4]s]) AS copies (copy)
)
SELECT name, copy, outcome, count(*), array_join(min(item_key, %[5]d), chr(9))
FROM (
  SELECT name, copy, coalesce(e[3], h[3]) AS item_key, CASE
    WHEN e[1] = '` + Volatile + `' AND h[1] <> '` + Invalid + `' THEN 'present'
    WHEN e[1] = h[1] AND e[1] <> '` + Invalid + `'
      AND cardinality(array_except(regexp_extract_all(e[2], '.{%[6]d}'), regexp_extract_all(h[2], '.{%[6]d}'))) = 0
      THEN 'equal'
    WHEN changing THEN 'set aside'
    WHEN h IS NULL THEN 'missing'
    WHEN e IS NULL THEN 'extra'
    ELSE 'different' END AS outcome
  FROM pairs WHERE e IS NOT NULL OR h IS NOT NULL
)
GROUP BY name, copy, outcome`

// Query compares the entries in a table with one column, line. Give its rows to [Report.AddRow].
func (s Scope) Query(table string, copies []Copy) string {
	var tables, names []string
	for _, t := range s.Tables {
		tables = append(tables, "("+literal(t.Name)+", "+literal(string(rawjson.Text(t.Time.AppendJSON(nil))))+")")
	}
	for _, c := range copies {
		names = append(names, literal(string(c)))
	}
	belongs := "items.name = scope.name"
	if s.Everything {
		belongs = "true"
	}
	return fmt.Sprintf(comparison, table, strings.Join(tables, ", "), belongs, strings.Join(names, ", "), maxKeys,
		markDigits)
}

func literal(text string) string { return "VARCHAR '" + strings.ReplaceAll(text, "'", "''") + "'" }

// AddRow adds one row of the result of [Scope.Query].
func (r *Report) AddRow(row []string) error {
	count, err := strconv.Atoi(row[3])
	found := Found{}
	for key := range strings.SplitSeq(row[4], "\t") {
		found.add([]byte(key))
	}
	found.Count = count
	switch o := r.of(row[0], Copy(row[1])); row[2] {
	case "equal":
		o.Equal = count
	case "present":
		o.Present = count
	case "set aside":
		o.SetAside = count
	case "missing":
		o.Missing = found
	case "extra":
		o.Extra = found
	default:
		o.Different = found
	}
	return err
}
