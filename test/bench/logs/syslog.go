package logs

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"time"
)

const syslogConfig = "source: {direct: {payload: text}}\nparse: [{format: syslog}]"

// No peer has to take the structured data apart.
const (
	rules5424 = `version=2
rule=:<%priority:number%>1 %time:word% %host:word% %app:word% %pid:word% %msgid:word% - %message:rest%
rule=:<%priority:number%>1 %time:word% %host:word% %app:word% %pid:word% %msgid:word% [%data:string-to:] %] ` +
		"%message:rest%\n"
	filter5424 = `split(" ") | (.[6:] | join(" ")) as $rest | {priority: .[0][1:-2], time: .[1], host: .[2], app: .[3],
		pid: .[4], msgid: .[5]} + if .[6] == "-" then {message: $rest[2:]}
		else $rest | split("] ") | {data: .[0], message: .[1]} end`

	rules3164 = `version=2
rule=:<%priority:number%>%time:date-rfc3164% %host:word% %app:char-to:[:%[%pid:number%]: %message:rest%
rule=:<%priority:number%>%time:date-rfc3164% %host:word% %app:char-to:[:%: %message:rest%
`
	filter3164 = `split(">") as [$priority, $rest] | ($rest[16:] | split(": ")) as [$head, $message]
		| ($head | split(" ")) as [$host, $tag] | ($tag | split("[")) as [$app, $pid]
		| {priority: $priority[1:], time: $rest[:15], $host, $app,
		pid: (if $pid then $pid[:-1] else null end), $message}`
)

const sqlPriority = "m.priority::INTEGER // 8 AS facility, m.priority::INTEGER % 8 AS severity, "

func syslog5424() []Row {
	finish := finishSyslog(time.RFC3339)
	duckDB := query("SELECT " + sqlPriority + sqlTime("m.time::TIMESTAMPTZ::TIMESTAMP") + ` AS time, m.host, m.app,
		nullif(m.pid, '-') AS pid, nullif(m.msgid, '-') AS msgid, nullif(m.data, '-') AS data, m.message
		FROM (SELECT regexp_extract(line, '^<(\d+)>1 (\S+) (\S+) (\S+) (\S+) (\S+) (-|(?:\[[^\]]*\])+) (.*)',
		['priority', 'time', 'host', 'app', 'pid', 'msgid', 'data', 'message']) AS m FROM ` + textLines + ")")
	duckDB.finish = func(d document) { convert(d, "data", asElements) }
	row := Row{
		Name:   "Syslog 5424",
		Mark:   2,
		Config: syslogConfig,
		Files:  map[string]string{rulesFile: rules5424},
		Peers:  withFilter(map[Peer]Program{DuckDB: duckDB, Liblognorm: normalizer(finish)}, finish, "-R", filter5424),
		next: func(dice *rand.Rand) (string, string) {
			return line5424(dice, moment(dice), dice.IntN(2), plainWords, 8)
		},
	}
	return []Row{row, row.heldOut("long, escaped", func(dice *rand.Rand) (string, string) {
		return line5424(dice, moment(dice).In(time.FixedZone("", 9*3600)), 1+dice.IntN(3), foreignWords, 20)
	})}
}

func line5424(dice *rand.Rand, t time.Time, elements int, words []string, length int) (line, want string) {
	priority, fields := priorityOf(dice)
	host := fmt.Sprint("web-", dice.IntN(40), ".example.com")
	app := pick(dice, "shop", "billing", "nginx")
	pid := strconv.Itoa(dice.IntN(30_000))
	msgid := pick(dice, "-", "ID47")
	fields = fields.withPresent("time", lineTime(t), "host", host, "app", app, "pid", pid, "msgid", msgid)

	var data object
	written := ""
	for i := range elements {
		id := fmt.Sprintf("meta%d@32473", i)
		order := strconv.Itoa(dice.IntN(1e6))
		note := sentence(dice, words, 2)
		data = data.with(id, objectOf("order", order, "note", note))
		written += fmt.Sprintf(`[%s order="%s" note=%s]`, id, order, quote(note))
	}
	if elements == 0 {
		written = "-"
	} else {
		fields = fields.with("data", data)
	}
	message := sentence(dice, words, length)
	line = fmt.Sprintf("<%d>1 %s %s %s %s %s %s %s",
		priority, t.Format("2006-01-02T15:04:05.000Z07:00"), host, app, pid, msgid, written, message)
	return line, fields.with("message", message).String()
}

func syslog3164() []Row {
	finish := finishSyslog(time.Stamp)
	parsed := fmt.Sprintf("strptime('%d ' || m.time, '%%Y %%b %%d %%H:%%M:%%S')", yesterday.Year())
	duckDB := query("SELECT " + sqlPriority + sqlTime(parsed) + ` AS time, m.host, m.app,
		nullif(m.pid, '') AS pid, m.message
		FROM (SELECT regexp_extract(line, '^<(\d+)>(\w+ +\d+ \S+) (\S+) ([^\[:]+)(?:\[(\d+)\])?: (.*)',
		['priority', 'time', 'host', 'app', 'pid', 'message']) AS m FROM ` + textLines + ")")
	row := Row{
		Name:   "Syslog 3164",
		Mark:   2,
		Config: syslogConfig,
		Files:  map[string]string{rulesFile: rules3164},
		Peers:  withFilter(map[Peer]Program{DuckDB: duckDB, Liblognorm: normalizer(finish)}, finish, "-R", filter3164),
		next:   func(dice *rand.Rand) (string, string) { return line3164(dice, plainWords, 12) },
	}
	return []Row{row, row.heldOut("long, escaped", func(dice *rand.Rand) (string, string) {
		return line3164(dice, foreignWords, 5+dice.IntN(60))
	})}
}

func line3164(dice *rand.Rand, words []string, length int) (line, want string) {
	priority, fields := priorityOf(dice)
	t := moment(dice).Truncate(time.Second)
	host := fmt.Sprint("web-", dice.IntN(40))
	tag := pick(dice, "sshd", "cron", "postfix/smtpd", "kernel")
	fields = fields.with("time", lineTime(t), "host", host, "app", tag)
	if tag != "kernel" {
		pid := strconv.Itoa(dice.IntN(30_000))
		fields = fields.with("pid", pid)
		tag += "[" + pid + "]"
	}
	message := sentence(dice, words, length)
	line = fmt.Sprintf("<%d>%s %s %s: %s", priority, t.Format(time.Stamp), host, tag, message)
	return line, fields.with("message", message).String()
}

func priorityOf(dice *rand.Rand) (int, object) {
	priority := dice.IntN(192)
	return priority, objectOf("facility", priority/8, "severity", priority%8)
}

// finishSyslog takes fields that have only been cut out of their line.
func finishSyslog(layout string) func(document) {
	return func(d document) {
		dropDashes(d)
		convert(d, "time", asTime(layout))
		convert(d, "data", asElements)
		if priority, err := strconv.Atoi(fmt.Sprint(d["priority"])); err == nil {
			delete(d, "priority")
			d["facility"] = json.Number(strconv.Itoa(priority / 8))
			d["severity"] = json.Number(strconv.Itoa(priority % 8))
		}
	}
}

var element = regexp.MustCompile(`(\w+@\d+) order=("\d+") note=("[^\]]*")`)

func asElements(data string) any {
	elements := document{}
	for _, match := range element.FindAllStringSubmatch(data, -1) {
		elements[match[1]] = document{"order": unquote(match[2]), "note": unquote(match[3])}
	}
	return elements
}
