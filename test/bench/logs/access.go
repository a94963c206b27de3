package logs

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"
)

const accessTime = "02/Jan/2006:15:04:05 -0700"

// The combined format happens to be CSV with spaces, which DuckDB reads faster than it matches a pattern.
var accessQuery = query(`SELECT ip, ident, "user", ` +
	sqlTime(`strptime(clock || zone, '[%d/%b/%Y:%H:%M:%S%z]')::TIMESTAMP`) + ` AS time,
	words[1] AS method, words[2] AS path, words[3] AS protocol, status, bytes, referrer, agent
	FROM (SELECT *, string_split(request, ' ') AS words FROM read_csv('` + InputFile + `',
		delim = ' ', quote = '"', escape = '\', nullstr = '-', header = false, auto_detect = false, columns = {
		ip: 'VARCHAR', ident: 'VARCHAR', "user": 'VARCHAR', clock: 'VARCHAR', zone: 'VARCHAR', request: 'VARCHAR',
		status: 'INTEGER', bytes: 'BIGINT', referrer: 'VARCHAR', agent: 'VARCHAR'}))`)

const accessRules = `version=2
rule=:%ip:word% %ident:word% %user:word% [%time:char-to:]%] "%method:word% %path:word% %protocol:char-to:"%" ` +
	`%status:word% %bytes:word% "%referrer:char-to:"%" %agent:rest%
`

// Splitting is several times faster than jq's patterns.
const accessFilter = `split(" ") | {ip: .[0], ident: .[1], user: .[2], time: (.[3][1:] + " " + .[4][:-1]),
	method: .[5][1:], path: .[6], protocol: .[7][:-1], status: .[8], bytes: .[9], referrer: .[10][1:-1],
	agent: (.[11:] | join(" "))}`

func accessLog() []Row {
	row := Row{
		Name:   "Access log",
		Mark:   2,
		Config: "source: {direct: {payload: text}}\nparse: [{format: combined}]",
		Files:  map[string]string{rulesFile: accessRules},
		Peers: withFilter(map[Peer]Program{DuckDB: accessQuery, Liblognorm: normalizer(finishAccess)},
			finishAccess, "-R", accessFilter),
		next: func(dice *rand.Rand) (string, string) { return usualRequest(dice).lines(dice) },
	}
	return []Row{row, row.heldOut("long, escaped", func(dice *rand.Rand) (string, string) {
		r := usualRequest(dice)
		r.ip = fmt.Sprintf("2001:db8:%x::%x", dice.IntN(1<<16), dice.IntN(1<<16))
		r.user = pick(dice, "-", "zoë", "ann")
		r.time = r.time.In(time.FixedZone("", pick(dice, -8*3600, 19800)))
		r.path += "?q=" + strings.Repeat("%E6%B0%B4", dice.IntN(30))
		r.agent += " " + sentence(dice, foreignWords, 4)
		return r.lines(dice)
	})}
}

type request struct {
	ip, user, path, agent string
	time                  time.Time
}

func usualRequest(dice *rand.Rand) request {
	return request{
		ip:   address(dice),
		user: pick(dice, "-", "-", "-", "ann"),
		path: urlPath(dice),
		time: moment(dice).Truncate(time.Second),
		agent: pick(dice, "curl/8.5.0", "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 "+
				"Safari/537.36"),
	}
}

func (r request) lines(dice *rand.Rand) (line, want string) {
	method := pick(dice, "GET", "GET", "GET", "POST")
	referrer := pick(dice, "-", "https://example.com"+urlPath(dice))
	code := status(dice)
	size := dice.IntN(50_000)
	line = fmt.Sprintf(`%s - %s [%s] "%s %s HTTP/1.1" %d %d "%s" %s`,
		r.ip, r.user, r.time.Format(accessTime), method, r.path, code, size, referrer, quote(r.agent))
	return line, object{}.withPresent("ip", r.ip, "user", r.user, "time", lineTime(r.time), "method", method,
		"path", r.path, "protocol", "HTTP/1.1", "status", code, "bytes", size, "referrer", referrer,
		"agent", r.agent).String()
}

// finishAccess takes fields that have only been cut out of their line.
func finishAccess(d document) {
	dropDashes(d)
	convert(d, "status", asNumber)
	convert(d, "bytes", asNumber)
	convert(d, "time", asTime(accessTime))
	convert(d, "agent", unquote)
}

func dropDashes(d document) {
	maps.DeleteFunc(d, func(_ string, value any) bool { return value == "-" })
}

// convert replaces a field that is text. What it cannot convert then fails the check.
func convert(d document, name string, conversion func(string) any) {
	if text, ok := d[name].(string); ok {
		d[name] = conversion(text)
	}
}

func asNumber(text string) any { return json.Number(text) }

func asTime(layout string) func(string) any {
	return func(text string) any {
		t, err := time.Parse(layout, text)
		if err != nil {
			return text
		}
		if t.Year() == 0 {
			t = t.AddDate(yesterday.Year(), 0, 0)
		}
		return lineTime(t)
	}
}

func unquote(quoted string) (text any) {
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return quoted
	}
	return text
}
