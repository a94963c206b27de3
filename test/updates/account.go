package updates

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/local"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/replay/failure"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/harness"
)

// Faults counts what went wrong, and keeps the first case of each kind.
type Faults map[Fault]Cases

// Cases is how often a fault was met, and one of those times.
type Cases struct {
	Count int
	First string
}

// Fault is a way for an update to go wrong.
type Fault string

// The faults.
const (
	Lost         Fault = "lost"
	Discarded    Fault = "discarded by Firehose"
	Leaked       Fault = "leaked"
	Altered      Fault = "altered"
	NotOnce      Fault = "not stepped exactly once"
	WrongTable   Fault = "taken for another table's"
	Enveloped    Fault = "an envelope in the lake"
	StillWaiting Fault = "left after replay"
)

func (r *Run) note(fault Fault, where string) {
	if r.faults == nil {
		r.faults = Faults{}
	}
	r.faults[fault] = Cases{r.faults[fault].Count + 1, cmp.Or(r.faults[fault].First, where)}
}

// arrival says that a document, finished by the config with that stamp, has reached a place.
type arrival struct {
	n            int
	stamp, place string
}

// check reads the lines that have been delivered since it was last called, and searches for secrets.
func (r *Run) check(replayed bool) {
	for place, files := range map[string][]string{
		"lake":   harness.Files(r.dir, local.LakeFolder, wiring.LakeData),
		"splunk": harness.Files(r.dir, local.SplunkFile),
	} {
		for _, file := range files {
			lines := harness.Lines(r.t, harness.Read(r.t, file))
			for _, line := range lines[r.seen[file]:] {
				r.checkLine(place, line, replayed)
			}
			r.seen[file] = len(lines)
		}
	}
	for _, file := range harness.Files(r.dir, local.LogsFolder) {
		r.search(harness.Read(r.t, file))
	}
	if r.config().Source == config.FromProducers {
		return // their raw records can be under errors/, behind the bucket's policy
	}
	for _, file := range harness.Files(r.dir, local.LakeFolder, wiring.LakeErrors) {
		for _, line := range harness.Lines(r.t, harness.Read(r.t, file)) {
			var failed struct{ RawData []byte }
			require.NoError(r.t, json.Unmarshal([]byte(line), &failed))
			r.search(string(record.LinesOf(failed.RawData)))
		}
	}
}

func (r *Run) search(text string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, secret) {
			r.note(Leaked, line)
		}
	}
}

func (r *Run) checkLine(place, line string, replayed bool) {
	r.search(line)
	text := []byte(line)
	if event := rawjson.Get(text, "event"); event != nil {
		text = event
		if place == "lake" {
			r.note(Enveloped, line)
		}
	}
	fields := rawjson.Get(text, strings.Fields(r.config().field())...)
	var got struct {
		N, Runs int
		By, Own string
	}
	if json.Unmarshal(fields, &got) != nil || got.Runs != 1 {
		r.note(NotOnce, line)
		return
	}
	d := r.sent[got.N]
	if d.table != "" && (got.Own != d.table || string(rawjson.Text(rawjson.Get(text, "table"))) != d.table) {
		r.note(WrongTable, line)
	}
	r.arrived[arrival{d.n, got.By, place}] = true
	r.checkRedaction(d, fields, replayed, place)
}

// checkRedaction wants each value as one of the configs that can have met it would leave it. A replay
// must hide what today's config does.
func (r *Run) checkRedaction(d document, fields []byte, replayed bool, place string) {
	for name, inClear := range d.personal() {
		var allowed []string
		for _, c := range r.configs[d.since:] {
			allowed = append(allowed, d.under(c.Redaction, name))
		}
		// An envelope cannot say what was hashed in it, so replay leaves what looks like a hash.
		takenForHash := name == "token" && place == "splunk"
		if replayed && !takenForHash && d.under(r.config().Redaction, name) != inClear {
			allowed = slices.DeleteFunc(allowed, func(value string) bool { return value == inClear })
		}
		switch value := string(rawjson.Text(rawjson.Get(fields, name))); {
		case slices.Contains(allowed, value):
		case value == inClear:
			r.note(Leaked, name+" in "+string(fields))
		default:
			r.note(Altered, name+" in "+string(fields))
		}
	}
}

// Unexpanded counts the compressed records that a function has quarantined because it could not read them.
func (r *Run) Unexpanded() (count int) {
	for _, file := range harness.Files(r.dir, local.QuarantineFolder, wiring.QuarantineLines) {
		for entry, err := range failure.Read(failure.Quarantined, strings.NewReader(harness.Read(r.t, file)), config.Chain{}) {
			require.NoError(r.t, err)
			if entry.IsCompressed() {
				count++
			}
		}
	}
	return count
}

// Account replays, and returns all that has gone wrong.
func (r *Run) Account() Faults {
	for _, reason := range r.Replay() {
		r.note(StillWaiting, reason)
	}
	for _, file := range slices.Concat(
		harness.Files(r.dir, local.QuarantineFolder), harness.Files(r.dir, local.LakeFolder, wiring.LakeErrors),
	) {
		r.note(StillWaiting, file)
	}
	for _, d := range r.sent {
		if !slices.ContainsFunc(r.configs[d.since:], func(c Config) bool { return r.delivered(d, c) }) {
			r.note(Lost, d.text())
		}
	}
	return r.faults
}

// delivered reports whether a config has finished the document, and each of its destinations has
// that. For one that the pipeline no longer has, today's will do.
func (r *Run) delivered(d document, c Config) bool {
	has := func(place string) bool { return r.arrived[arrival{d.n, c.stamp(), place}] }
	today := r.config().Destination.places()
	for _, place := range c.Destination.places() {
		if !has(place) && (slices.Contains(today, place) || !slices.ContainsFunc(today, has)) {
			return false
		}
	}
	return true
}
