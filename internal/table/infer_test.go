package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/line"
)

var (
	events  = Table{Kind: Events, Shape: line.Plain}
	history = Table{Kind: History, Shape: line.Changes}
)

func infer(t Table, typed, known []Column, lines ...string) []Column {
	survey := NewSurvey(t, typed)
	for _, text := range lines {
		survey.Add([]byte(text))
	}
	return survey.Columns(known)
}

func spell(columns []Column) string {
	var parts []string
	for _, column := range columns {
		parts = append(parts, column.Name+" "+strings.Replace(string(column.Type), "decimal(38,9)", "number", 1))
	}
	return strings.Join(parts, ", ")
}

func linesWith(name, values string) (lines []string) {
	for value := range strings.FieldsSeq(values) {
		lines = append(lines, fmt.Sprintf(`{%q:%s}`, name, strings.ReplaceAll(value, "~", " ")))
	}
	return lines
}

func TestTheTypeThatFirstValuesGive(t *testing.T) {
	const usual = "decimal(38,9)"
	for values, want := range map[string]Type{
		`20`: usual, `0`: usual, `273.66999999999996`: usual, `0.12345678901234567891`: usual,
		`5.551115123125783e-17`: usual, `19.99 1e-12`: usual, `19.99 5 1e125`: usual,
		`"n/a" 19.99`: usual, `"n/a" 19.99 5`: usual, `"227.43" "19.99" 5`: usual, `1798859106`: usual,

		`1e30 0.4`: "decimal(38,7)", `1e30`: Double, `1e100 1e120 0.4`: Double, `1.5e-12 3e-15 1`: Double,
		`12345678901234567890123456789012345678`: "decimal(38,0)",
		`0.000000000012345678901234567891`:       "decimal(38,30)",

		`"227.43"`: String, `"a" "b" 1`: String, `"01234" "02345" 12345`: String,
		`true true "x"`: Boolean, `[] [] 1`: JSON, `{} null 1`: usual, `1 2 {"net":1}`: usual,

		`"2027-01-02"`: Date, `"2027-01-02" "2027-01-03" "n/a"`: Date, `"2027-01-02" "soon"`: String,
		`"2027-01-02T03:04:05Z"`: Timestamp, `"2027-01-02~03:04:05"`: Timestamp,
		`"2027-01-02" "2027-01-02T03:04+01:00"`: Timestamp,
		`"2027-13-02"`:                          String, `"1234-56-78"`: String, `"20270102"`: String,
	} {
		assert.Equal(t, want, infer(events, nil, nil, linesWith("a", values)...)[0].Type, values)
	}
}

func TestANumberIsATimeByItsNameAndItsSize(t *testing.T) {
	for sample, isTime := range map[string]bool{
		`createdAt 1798859106`: true, `ttl 1798859106 1798859106000`: true, `created_at_ms 1798859106000`: true,
		`expiresAtMs 1798859106000`: true, `TS 1798859106.25`: true, `updated "2027-01-02" 1798859106`: true,
		`createdAt 1798859106 "1798859106" "1798859107"`: true,

		`amount 1798859106`: false, `format 1798859106`: false, `version 1798859106`: false, `ttl 3600`: false,
		`responseTime 12 150000000 1798859106`: false, `date 20270102`: false, `time 1798859106000000`: false,
	} {
		name, values, _ := strings.Cut(sample, " ")
		assert.Equal(t, isTime, infer(events, nil, nil, linesWith(name, values)...)[0].Type == Timestamp, sample)
	}
}

func TestAKeyAttributeKeepsItsOwnTypeAndItsName(t *testing.T) {
	const key = `"Day":"2027-01-02","createdAt":1798859106`
	columns := infer(history, nil, nil, `{"op":"insert","key":{`+key+`},"item":{"day":"2027-01-02",`+key+`}}`)
	assert.Equal(t, "day string, createdat number, day_2 date", spell(columns))
}

func TestMapsBecomeFlatColumns(t *testing.T) {
	var many []string
	for n := range mostInMap + 1 {
		many = append(many, fmt.Sprintf(`"user%c%c":true`, 'a'+n/26, 'a'+n%26))
	}
	for values, want := range map[string]string{
		`{"country":"DE","Cost":{"net":1}}`:          "a_country string, a_cost_net number",
		`{"b":{"c":{"d":1},"at":1798859106},"e":[]}`: "a_b_c json, a_b_at timestamp, a_e json",
		`{"b":1} {"b":2} "n/a"`:                      "a string, a_b number",
		`{"b":1,"sha256":"x"}`:                       "a_b number, a_sha256 string",
		`{} {"b":null,"c":{}}`:                       "",

		`{"2027-01-02":1}`: "a json", `{"ann@example.com":1}`: "a json", `{"SKU-1001":1,"SKU-1002":2}`: "a json",
		`{"b":{"2027-01-02":1},"c":1}`:      "a_b json, a_c number",
		"{" + strings.Join(many, ",") + "}": "a json",
	} {
		assert.Equal(t, want, spell(infer(events, nil, nil, linesWith("a", values)...)), values)
	}
}

func TestNamesKeepTheirLettersAndAvoidReservedOnes(t *testing.T) {
	long := strings.Repeat("ж", 40)
	columns := infer(events, nil, nil, `{"Größe":1,"価格":1,"नाम":1,"Cafe\u0301":1,"a":{"b":1},"a_b":1,"_deleted":1,"xmin":1,`+
		`"_loaded_at":1,"_index":1,"`+long+`a":1,"`+long+`b":1}`)
	assert.Equal(t, []string{
		"größe", "価格", "नाम", "café", "a_b_2", "a_b", "_deleted_2", "xmin_2", "_loaded_at_2", "_index", long[:58],
		long[:58] + "_2",
	}, ColumnNames(columns))
}

func TestKnownColumnsOutweighTheValues(t *testing.T) {
	const item = `{"op":"insert","key":{"id":"a"},"item":{"id":"a","at":"2027-01-02","to":{"zip":"1","city":"x"}}}`
	released := []Column{
		{Name: "id_2", Type: String, Path: []string{"item", "id"}, Inferred: true},
		{Name: "at", Type: String, Path: []string{"item", "at"}, Inferred: true},
		{Name: "to", Type: JSON, Path: []string{"item", "to"}, Inferred: true},
	}
	assert.Empty(t, infer(history, released, nil, item), "a table that exists")
	assert.Equal(t, released, infer(history, nil, released, item), "its rebuild")

	zip := []Column{{Name: "zip", Type: Integer, Path: []string{"item", "to", "zip"}}}
	assert.Equal(t, released, infer(history, zip, released, item))
	assert.Equal(t, "id string, at date, to_city string", spell(infer(history, zip, nil, item)))
	whole := []Column{{Name: "to", Type: JSON, Path: []string{"item", "to"}}}
	assert.Equal(t, "id string, at date", spell(infer(history, whole, nil, item)))
}

func randomValue(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(3) == 0 {
		scalars := []string{`1`, `2.5`, `"x"`, `"2027-01-02"`, `true`, `null`, `[1]`, `{}`}
		return scalars[random.IntN(len(scalars))]
	}
	var members []string
	for _, name := range []string{"a", "b", "B", "2027-01-02"} {
		if random.IntN(3) == 0 {
			members = append(members, fmt.Sprintf("%q:%s", name, randomValue(random, depth-1)))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// A row is written once, with the columns of its time. So a column that comes later must have no value for it.
func TestAColumnThatIsAddedIsNullForEveryEarlierLine(t *testing.T) {
	identity := line.Identity{}.Set(0, nil, nil, nil)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		typed := [][]Column{nil, {{Name: "pinned", Type: String, Path: []string{"v", "a"}}}}[seed%2]
		var earlier []string
		for range 6 {
			var batch []string
			for range 1 + random.IntN(4) {
				batch = append(batch, `{"v":`+randomValue(random, 4)+`,"w":`+randomValue(random, 2)+`}`)
			}
			added := infer(events, typed, nil, batch...)
			typed = slices.Concat(typed, added)
			rows := NewRows(events, typed)
			for i, text := range slices.Concat(earlier, batch) {
				require.NoError(t, rows.Each(identity, []byte(text), func(row []Cell) error {
					for column := len(row) - len(added); i < len(earlier) && column < len(row); column++ {
						require.True(t, !row[column].Valid || typed[len(typed)-len(row)+column].Type == JSON && isHollow(row[column].Text),
							"%v of %s", added, text)
					}
					return nil
				}), "seed %d: %s needs more than %v", seed, text, typed)
			}
			earlier = append(earlier, batch...)
		}
		names := slices.Sorted(slices.Values(ColumnNames(typed)))
		require.Len(t, slices.Compact(names), len(typed))
	}
}

func TestAMapWhoseNamesKeepComingLeavesRoomForOtherAttributes(t *testing.T) {
	var typed []Column
	for n := range 300 {
		typed = append(typed, infer(events, typed, nil, fmt.Sprintf(`{"likes":{"user%c%c":1}}`, 'a'+n/26, 'a'+n%26))...)
	}
	assert.Len(t, typed, mostInMap)
	rows := NewRows(events, typed)
	require.NoError(t, rows.Each(line.Identity{}.Set(0, nil, nil, nil), []byte(`{"likes":{"zoe":1}}`),
		func([]Cell) error { return nil }))
	assert.EqualValues(t, 1, rows.Omissions.UnderDataNames)
}

func TestThePlainFormOfATimeIsWithinThePattern(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := []byte("2027-01-02T13:04:05.678901234"[:17+random.IntN(13)] + "Z")
		text[random.IntN(len(text))] = "0123456789:-.TZ "[random.IntN(16)]
		require.Equal(t, timestampForm.Match(text), hasTimestampForm(text), "%s", text)
	}
}

func TestEachNameInAPatternTakesItsPartOfTheKey(t *testing.T) {
	for _, c := range [][3]string{
		{`ORDER#{id}`, "ORDER#1#x", "id=1#x"},
		{`O#{a}#L#{b}`, "O#1#2#L#3#L#4", "a=1#2 b=3#L#4"},
		{`*#{day}.csv`, "x#2027.csv.csv", "day=2027.csv"},
		{`\{a}\*{b}`, "{a}*", "b="},
	} {
		pattern, names := ParsePattern(c[0])
		require.True(t, pattern.matches([]byte(c[1])), c[0])
		var parts []string
		for i, name := range names {
			if name != "" {
				parts = append(parts, fmt.Sprintf("%s=%s", name, KeyCapture{pattern, i}.of([]byte(c[1]))))
			}
		}
		assert.Equal(t, c[2], strings.Join(parts, " "))
	}
}
