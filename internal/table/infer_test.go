package table

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/internal/line"
)

func TestTheTypeThatFirstValuesGive(t *testing.T) {
	const usual = "decimal(38,9)"
	for values, want := range map[string]Type{
		`20`: usual, `0`: usual, `273.66999999999996`: usual, `0.12345678901234567891`: usual,
		`5.551115123125783e-17`: usual, `19.99 1e-12`: usual, `19.99 5 1e125`: usual,
		`"n/a" 19.99`: usual, `"n/a" 19.99 5`: usual, `"227.43" "19.99" 5`: usual,

		`1e30 0.4`: "decimal(38,7)", `1e30`: Double, `1e100 1e120 0.4`: Double, `1.5e-12 3e-15 1`: Double,
		`12345678901234567890123456789012345678`: "decimal(38,0)",
		`0.000000000012345678901234567891`:       "decimal(38,30)",

		`"227.43"`: String, `"a" "b" 1`: String, `"01234" "02345" 12345`: String,
		`true true "x"`: Boolean, `[] [] 1`: JSON,
	} {
		survey := NewSurvey(Table{Kind: Events, Shape: line.Plain}, nil)
		for value := range strings.FieldsSeq(values) {
			survey.Add([]byte(`{"a":` + value + `}`))
		}
		assert.Equal(t, want, survey.Columns(nil)[0].Type, values)
	}
}
