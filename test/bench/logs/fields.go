package logs

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tailrace-dev/tailrace/internal/chain/redact"
)

const direct = "source: {direct: {}}\n"

// event is an application's usual log line.
type event struct {
	object
	level        string
	status, took int
}

const eventColumns = "ts: 'VARCHAR', level: 'VARCHAR', service: 'VARCHAR', path: 'VARCHAR', status: 'INTEGER', " +
	"took_ms: 'INTEGER', msg: 'VARCHAR'"

func usualEvent(dice *rand.Rand) event {
	e := event{level: pick(dice, "debug", "info", "info", "error"), status: status(dice), took: 1 + dice.IntN(5000)}
	e.object = objectOf("ts", moment(dice).Format(time.RFC3339Nano), "level", e.level,
		"service", pick(dice, "shop", "billing", "search"), "path", urlPath(dice), "status", e.status,
		"took_ms", e.took, "msg", sentence(dice, plainWords, 6))
	return e
}

const gauges = 24

// wideEvent has many short members, and text with escapes that is not ASCII.
func wideEvent(dice *rand.Rand) object {
	o := objectOf("note", sentence(dice, foreignWords, 12))
	for i := range gauges {
		o = o.with(fmt.Sprint("gauge", i), dice.IntN(10_000))
	}
	return o
}

func wideColumns() string {
	columns := "note: 'VARCHAR'"
	for i := range gauges {
		columns += fmt.Sprintf(", gauge%d: 'INTEGER'", i)
	}
	return columns
}

func filter() []Row {
	return []Row{{
		Name: "Filter, set, drop",
		Mark: 1,
		Config: direct + `steps:
  - where: .level != "debug"
  - set: {seconds: .took_ms / 1000, failed: .status >= 500}
  - drop: [trace]`,
		Peers: withFilter(map[Peer]Program{
			DuckDB: query("SELECT *, took_ms / 1000 AS seconds, status >= 500 AS failed FROM " +
				documents(eventColumns) + " WHERE level != 'debug'"),
		}, nil, `select(.level != "debug") | .seconds = .took_ms / 1000 | .failed = (.status >= 500) | del(.trace)`),
		next: func(dice *rand.Rand) (line, want string) {
			e := usualEvent(dice)
			if e.level != "debug" {
				want = e.with("seconds", decimal(e.took, 1000), "failed", e.status >= 500).String()
			}
			return e.with("trace", fmt.Sprintf("%016x", dice.Uint64())).String(), want
		},
	}, {
		Name: "Filter, set, drop, wide†",
		Mark: 1,
		Config: direct + `steps:
  - where: .http.status < 500 and (.http.path | startswith("/api"))
  - set: {route: '.http.method + " " + .http.path', cents: .total * 100}
  - drop: [http, total]`,
		Peers: withFilter(map[Peer]Program{
			DuckDB: query("SELECT * EXCLUDE (http, total), http.method || ' ' || http.path AS route, " +
				"total * 100 AS cents FROM " + documents(wideColumns()+
				", http: 'STRUCT(method VARCHAR, path VARCHAR, status INTEGER)', total: 'DOUBLE'") +
				" WHERE http.status < 500 AND starts_with(http.path, '/api')"),
		}, nil, `select(.http.status < 500 and (.http.path | startswith("/api")))
			| .route = .http.method + " " + .http.path | .cents = .total * 100 | del(.http, .total)`),
		next: func(dice *rand.Rand) (line, want string) {
			o := wideEvent(dice)
			path := urlPath(dice)
			code := status(dice)
			cents := 1 + dice.IntN(100_000)
			if code < 500 && strings.HasPrefix(path, "/api") {
				want = o.with("route", "GET "+path, "cents", cents).String()
			}
			http := objectOf("method", "GET", "path", path, "status", code)
			return o.with("http", http, "total", decimal(cents, 100)).String(), want
		},
	}}
}

func embedded() []Row {
	const columns = "stream: 'VARCHAR', timestamp: 'BIGINT', message: 'VARCHAR'"
	row := func(name string, inner func(*rand.Rand) object) Row {
		return Row{
			Name:   name,
			Mark:   1,
			Config: direct + "parse: [{field: message, format: json}]",
			// As JSON, the message is checked and copied, which is faster than giving it a schema too.
			Peers: withFilter(map[Peer]Program{
				DuckDB: query("SELECT * REPLACE (message::JSON AS message) FROM " + documents(columns)),
			}, nil, ".message |= fromjson"),
			next: func(dice *rand.Rand) (line, want string) {
				stream := fmt.Sprintf("web/%08x", dice.Uint32())
				outer := objectOf("stream", stream, "timestamp", moment(dice).UnixMilli())
				message := inner(dice)
				return outer.with("message", message.String()).String(), outer.with("message", message).String()
			},
		}
	}
	return []Row{
		row("JSON in a string", func(dice *rand.Rand) object { return usualEvent(dice).object }),
		row("JSON in a string, wide†", func(dice *rand.Rand) object {
			return wideEvent(dice).with("cause", usualEvent(dice).object)
		}),
	}
}

func hashing() []Row {
	mac := hmac.New(sha256.New, []byte(redact.LocalKey))
	hash := func(text string) string {
		mac.Reset()
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	return []Row{{
		Name:   "Hash two fields",
		Mark:   2,
		Config: direct + "redact: {hash: [email, ip]}",
		Peers: map[Peer]Program{
			DuckDB: query(fmt.Sprintf("SELECT * REPLACE (%s AS email, %s AS ip) FROM %s",
				sqlHash("email"), sqlHash("ip"), documents(eventColumns+", email: 'VARCHAR', ip: 'VARCHAR'"))),
		},
		next: func(dice *rand.Rand) (line, want string) {
			e := usualEvent(dice)
			email := fmt.Sprintf("user%d@example.com", dice.IntN(1e6))
			ip := address(dice)
			return e.with("email", email, "ip", ip).String(), e.with("email", hash(email), "ip", hash(ip)).String()
		},
	}, {
		Name:   "Hash two fields, wide†",
		Mark:   2,
		Config: direct + "redact: {hash: [person.name, person.street]}",
		Peers: map[Peer]Program{
			DuckDB: query(fmt.Sprintf("SELECT * REPLACE ({name: %s, street: %s} AS person) FROM %s",
				sqlHash("person.name"), sqlHash("person.street"),
				documents(wideColumns()+", person: 'STRUCT(name VARCHAR, street VARCHAR)'"))),
		},
		next: func(dice *rand.Rand) (line, want string) {
			o := wideEvent(dice)
			name := fmt.Sprint(sentence(dice, foreignWords, 2), dice.IntN(1e6))
			street := fmt.Sprint(sentence(dice, foreignWords, 9), dice.IntN(1e6))
			return o.with("person", objectOf("name", name, "street", street)).String(),
				o.with("person", objectOf("name", hash(name), "street", hash(street))).String()
		},
	}}
}

// sqlHash spells out HMAC-SHA-256, which DuckDB lacks. The padded keys are constants.
func sqlHash(column string) string {
	padded := func(pad byte) []byte {
		key := make([]byte, sha256.BlockSize)
		copy(key, redact.LocalKey)
		for i := range key {
			key[i] ^= pad
		}
		return key
	}
	return fmt.Sprintf("sha256(unhex('%x') || unhex(sha256(unhex('%x') || encode(%s))))",
		padded(0x5c), padded(0x36), column)
}
