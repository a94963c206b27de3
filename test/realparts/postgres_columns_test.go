//go:build realparts

package realparts

import (
	"fmt"
	"math"
	"math/big"
	mathrand "math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// The view current applies the rule in SQL, and a typed table gets its values in binary.
func columnsFollowTheRule(t *testing.T, f *loadFunction) {
	values := strings.Fields(`null true "true" "TRUE" {} [1] {"n":1.50} "" "x" "NaN" "Infinity" "1." "+1" "0x10" "1_000"
		0 -0.0 1 -1 1.005 999.99 1000 9223372036854775807 9223372036854775808 1e299 "1e299" 1e300 1e-300 9e-301 "1e-999"
		1.9999999 -1e-9 1798859106 1798859106.250999999 253402300799.999999 253402300800 253402300799999.9999 253402300800000
		"2024-02-29" "2023-02-29" "1969-12-31" "0001-01-01" "2024-2-29" "9999-12-31" "today" "epoch"
		"2027-01-02T03:04:05Z" "2027-01-02T03:04:05.1234569+01:00" "1969-12-31T23:59:59.9999999Z" "2027-01-02T03:04:05"
		"2027-02-30T03:04:05Z" "2027-01-02T24:00:00Z" "2027-01-02T03:04:60Z" "9999-12-31T23:59:59-13:59"
		"2027-01-02t03:04z" "2027-01-02T03:04:05,25+1400" "2027-01-02T03:04-03" "2027-01-02\u002003:04:05\u0020UTC"
		"2027-01-02\u002003:04:05.5\u0020-0130" 99999999 100000000 99999999999 100000000000 "1798859106250"
		1e308 1e309 2e-324 -1e-400 5e-324 0.10000000000000001 0.5 -0.5 999.995 -9223372036854775808.4`)
	dice := mathrand.New(mathrand.NewPCG(3, 4))
	for range 1000 {
		values = append(values, fmt.Sprintf("%d.%de%d", dice.Int64N(1e12)-1e11, dice.IntN(1e9), dice.IntN(30)-20))
	}
	var lines strings.Builder
	for n, value := range values {
		lines.WriteString(changeIn("t", n, `{"v":`+value+`}`))
	}
	f.deliver(lines.String())
	f.exec("SET timezone = 'Pacific/Kiritimati'")

	const micros = "trunc(extract(epoch FROM v) * 1000000)"
	for kind, asNumber := range map[table.Type]string{
		table.Integer: "v", table.Boolean: "v::int", table.Decimal(5, 2): "trunc(v * 100)", table.Date: "v - '1970-01-01'",
		table.Double: "('x' || encode(float8send(v), 'hex'))::bit(64)::bigint", table.JSON: "(v = item->'v')::int - 1",
		table.Decimal(38, 0): "v", table.Decimal(38, 9): "trunc(v * 1e9)", table.Decimal(20, 3): "trunc(v * 1e3)",
		table.Decimal(38, 38): "trunc(v * 1e38)",
		table.Timestamp:       micros, table.EpochSeconds: micros, table.EpochMillis: micros,
	} {
		f.settings.Columns = []config.Column{{Name: "v", Path: "item.v", Type: config.ColumnType(kind)}}
		f.mustDeploy()
		for _, rows := range []string{"current", "(SELECT v, _item AS item, _misfits AS misfits, _seq AS seq FROM items) AS typed"} {
			held := f.column("SELECT concat(" + asNumber + ", misfits) FROM " + rows + " ORDER BY seq")
			for i, value := range values {
				require.Equal(t, fitted(kind, value), held[i], "%s as %s in %s", value, kind, rows)
			}
		}
	}
}

// fitted spells what the rule makes of a value: a whole number, the column's name for a misfit, or nothing.
func fitted(kind table.Type, json string) string {
	value, outcome := table.Column{Type: kind}.Fitter().Fit([]byte(json))
	switch outcome {
	case table.Absent:
		return ""
	case table.Misfit:
		return "v"
	}
	// All but one of these is zero.
	sum := new(big.Int).Lsh(big.NewInt(value.Decimal.High), 64)
	sum.Add(sum, new(big.Int).SetUint64(value.Decimal.Low))
	held := sum.Add(sum, big.NewInt(value.Int+int64(math.Float64bits(value.Float)))).String()
	if outcome == table.Rounded {
		return held + "v"
	}
	return held
}
