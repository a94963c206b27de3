package logs

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
)

const tableRows = 10_000

func lookup() []Row {
	users := table{
		names: []string{"id", "plan", "country", "zip"},
		key:   func(i int) string { return fmt.Sprint("u", i) },
		cells: func(dice *rand.Rand) []string {
			zip := fmt.Sprintf("%05d", dice.IntN(1e5))
			return []string{pick(dice, "free", "pro"), pick(dice, "US", "DE", "JP"), zip}
		},
	}
	shops := table{
		names: []string{"id", "name", "street", "city", "owner", "motto"},
		key:   func(i int) string { return fmt.Sprintf("店舗-%08x-%d", i*7919, i) },
		cells: func(dice *rand.Rand) (cells []string) {
			for range 5 {
				cells = append(cells, sentence(dice, foreignWords, 2)+", "+pick(dice, plainWords...))
			}
			return cells
		},
	}
	return []Row{
		users.row("Lookup", eventColumns, func(dice *rand.Rand) object { return usualEvent(dice).object }),
		shops.row("Lookup, wide†", wideColumns(), wideEvent),
	}
}

// table describes a CSV file: its header, and how to make a row's first cell and its others.
type table struct {
	names []string
	key   func(i int) string
	cells func(*rand.Rand) []string
}

// row looks up events, of which one in eleven has no row in the table.
func (t table) row(name, columns string, event func(*rand.Rand) object) Row {
	dice := rand.New(rand.NewPCG(16, 0))
	records := [][]string{t.names}
	var found []object
	var index object // jq and jaq cannot read CSV, so they get an object to index
	for i := range tableRows {
		cells := t.cells(dice)
		records = append(records, append([]string{t.key(i)}, cells...))
		var o object
		for j, cell := range cells {
			o = o.with(t.names[1+j], cell)
		}
		found = append(found, o)
		index = append(index, objectOf(t.key(i), o)...)
	}
	var file strings.Builder
	_ = csv.NewWriter(&file).WriteAll(records) // a Builder does not fail

	return Row{
		Name:   name,
		Mark:   2,
		Config: direct + "steps: [lookup: {file: table.csv, key: .ref, into: found}]",
		Files:  map[string]string{"table.csv": file.String(), "table.json": index.String()},
		Peers: withFilter(map[Peer]Program{DuckDB: t.query(columns)}, nil,
			"--slurpfile", "table", "table.json", ".found = $table[0][.ref]"),
		next: func(dice *rand.Rand) (line, want string) {
			i := dice.IntN(tableRows + tableRows/10)
			o := event(dice).with("ref", t.key(i))
			if i >= tableRows {
				return o.String(), o.String()
			}
			return o.String(), o.with("found", found[i]).String()
		},
	}
}

func (t table) query(columns string) Program {
	join := query(fmt.Sprintf(`SELECT e.*, t.found FROM %s e LEFT JOIN (SELECT id, struct_pack(%s) AS found
		FROM read_csv('table.csv', header = true, escape = '"', auto_detect = false,
		columns = {%s: 'VARCHAR'})) t ON t.id = e.ref`,
		documents(columns+", ref: 'VARCHAR'"), strings.Join(t.names[1:], ", "), strings.Join(t.names, ": 'VARCHAR', ")))
	join.unordered = true
	return join
}
