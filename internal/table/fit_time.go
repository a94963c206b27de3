package table

import (
	"bytes"
	"regexp"
	"time"

	"github.com/tailrace-dev/tailrace/internal/record"
)

// The spellings that a date and a timestamp take, for engines that apply the rule in SQL. They have no anchors,
// which engines write differently.
const (
	DatePattern      = `[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}`
	TimestampPattern = DatePattern + `(?:[Tt ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]{1,9})?)?` +
		`(?: ?(?:[Zz]|UTC|[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?))?)?`
)

// EndOfEpoch bounds an epoch: it is the seconds from 1970 to the end of 9999.
const EndOfEpoch = 253_402_300_800

// In a timestamp column, a number with at least that many digits before its point counts seconds, or milliseconds.
// Both begin in 1973. A smaller number is more likely a count, or a date such as 20270102.
const (
	SecondsDigits = 9
	MillisDigits  = SecondsDigits + 3
)

var (
	dateForm      = regexp.MustCompile("^" + DatePattern + "$")
	timestampForm = regexp.MustCompile("^" + TimestampPattern + "$")
)

// hasTimestampForm reports whether text matches [TimestampPattern]. Nearly all text that does is in UTC as programs
// write it, and nearly all other has no dash after a year, so few values pay for the expression.
func hasTimestampForm(text []byte) bool {
	if len(text) < len(time.DateOnly) || text[len("2006")] != '-' {
		return false
	}
	return hasPlainUTCForm(text) || timestampForm.Match(text)
}

// hasPlainUTCForm is true of such text as 2027-01-02T03:04:05Z, with a fraction or without.
func hasPlainUTCForm(text []byte) bool {
	// Each digit of the form is the greatest that can stand there.
	const greatest = "9999-99-99T29:59:59.999999999"
	text, inUTC := bytes.CutSuffix(text, []byte("Z"))
	const seconds = len(time.DateTime)
	if !inUTC || len(text) < seconds || len(text) == seconds+1 || len(text) > len(greatest) {
		return false
	}
	for i, c := range text {
		if most := greatest[i]; c != most && (most < '0' || most > '9' || c < '0' || c > most) {
			return false
		}
	}
	return text[0] != '0' && string(text[11:13]) < "24"
}

// isWrittenTime reports whether text is a real date or time that a timestamp column takes.
func isWrittenTime(text []byte) bool {
	if !hasTimestampForm(text) {
		return false
	}
	_, outcome := fitWrittenTime(text)
	return outcome == Fits
}

func fitDate(text []byte) (Value, Outcome) {
	day, err := time.Parse(time.DateOnly, string(text))
	return Value{Int: day.Unix() / (24 * 60 * 60)}, fitsIf(err == nil && dateForm.Match(text))
}

// fitWrittenTime reads text that matches [TimestampPattern], which is the part of the usual spellings that SQL can read
// too.
func fitWrittenTime(text []byte) (Value, Outcome) {
	if len(text) == len(time.DateOnly) {
		midnight, err := time.Parse(time.DateOnly, string(text))
		return Value{Int: midnight.UnixMicro()}, fitsIf(err == nil)
	}
	moment, ok := record.ParseDate(text)
	return Value{Int: moment.UnixMicro()}, fitsIf(ok)
}

// fitCountedTime tells seconds from milliseconds by the number's size.
func fitCountedTime(n number) (Value, Outcome) {
	switch {
	case n.count == 0 || n.point < SecondsDigits:
		return Value{}, Misfit
	case n.point < MillisDigits:
		return fitEpoch(n, record.Seconds)
	}
	return fitEpoch(n, record.Milliseconds)
}

func fitEpoch(n number, unit record.Unit) (Value, Outcome) {
	n.count = max(min(n.count, n.point+int(unit)), 0) // cut, where scaled would round
	micros, outcome := n.scaled(18, int(unit))
	return Value{Int: int64(micros.Low)}, fitsIf(outcome == Fits && !n.negative && micros.Low < EndOfEpoch*1_000_000)
}
