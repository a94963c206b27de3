//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/local/firehose"
	"github.com/tailrace-dev/tailrace/internal/local/mapping"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/sample"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/generate"
)

// afterForward is the job of the default pipeline's second function. The baselines need none.
const afterForward = "transform"

// jobs gives tailrace's settings for each job. The baselines know forward, steps, newline and add by name.
var jobs = map[string]wiring.Settings{
	"forward":    {Role: wiring.Forward},
	afterForward: {Role: wiring.Transform},
	"steps": {Role: wiring.Forward, Chain: config.Chain{
		Redact:     config.Redact{Drop: []config.Path{"card.number"}, Hash: []config.Path{"email"}},
		Steps:      []config.Step{config.Where(".item.qty > 2"), config.Set("item.cents", ".item.total * 100")},
		RunStepsIn: config.InForwarder,
	}},
	"hash":     redacting(config.Redact{Hash: []config.Path{"email"}}),
	"patterns": redacting(config.Redact{Patterns: []config.Pattern{config.Email}}),
	"newline":  {Role: wiring.Transform, Chain: config.Chain{Source: config.FromProducers}},
	"add": {Role: wiring.Transform, Chain: config.Chain{
		Source: config.FromProducers, Steps: []config.Step{config.Add("source", "orders")},
	}},
}

func redacting(redact config.Redact) wiring.Settings {
	return wiring.Settings{Role: wiring.Forward, Chain: config.Chain{Redact: redact}}
}

// shapes marks with † those of which no profile has guided a change.
var shapes = map[string]sample.Shape{
	"small": sample.Small, "nested": generate.Order, "20 KB": generate.Text, "wide†": wide, "escaped†": escaped,
}

// models are the shapes that compress as real data does. The others repeat themselves.
var models = map[string]generate.Model{"orders": generate.Orders, "tickets†": generate.Tickets}

// changesOf returns a function that makes the next change to a table of that shape.
func changesOf(shape string) func() sample.Change {
	if model := models[shape]; model != nil {
		return generate.NewWorkload(11, model, 100_000_000).Next
	}
	table := sample.NewTable(11, shapes[shape], 40)
	for range 200 { // so that most changes have both images
		table.Next()
	}
	return table.Next
}

// wide is a sensor's 150 readings.
func wide(dice *rand.Rand) string {
	members := make([]string, 150)
	for i := range members {
		members[i] = fmt.Sprintf(`"sensor%d":%d.%d`, i, dice.IntN(1000), 1+dice.IntN(9))
	}
	return sample.Small(dice) + "," + strings.Join(members, ",")
}

// escaped has JSON in a string, and text that is not ASCII.
func escaped(dice *rand.Rand) string {
	note := strings.Repeat("水車の放水路 ", 40)
	return fmt.Sprintf(`%s,"raw":%s,"note":"%s"`,
		sample.Small(dice), rawjson.AppendString(nil, "{"+generate.Order(dice)+"}"), note)
}

// row is one comparison.
type row struct {
	job, shape string
	batch      int
}

// full is the batch of a row that has as many records as the constructs let the service send.
const full = 0

func (r row) String() string { return r.job + ", " + r.input() }

func (r row) input() string {
	if r.batch == full {
		return r.shape + ", full"
	}
	return fmt.Sprintf("%s, %d", r.shape, r.batch)
}

// isPipeline reports whether the row is the default pipeline's, in which transform follows forward.
func (r row) isPipeline() bool { return r.job == "forward" }

var allShapes = []string{"small", "nested", "20 KB", "wide†", "escaped†"}

func rowsOf(job string, batch int, shapes ...string) (rows []row) {
	for _, shape := range shapes {
		rows = append(rows, row{job, shape, batch})
	}
	return rows
}

func pipelineRows() []row {
	withModels := slices.Concat([]string{"orders", "tickets†"}, allShapes)
	return slices.Concat(
		rowsOf("forward", full, withModels...), rowsOf("forward", 100, withModels...),
		rowsOf("forward", 1, "small", "nested"))
}

// oneFunctionRows are the layouts in which one function does all the work.
func oneFunctionRows() (rows []row) {
	for _, job := range []string{"newline", "add"} {
		rows = slices.Concat(rows,
			rowsOf(job, full, allShapes...), rowsOf(job, 100, "small", "nested"), rowsOf(job, 1, "small"))
	}
	return slices.Concat(rows,
		rowsOf("steps", full, "nested", "wide†"), rowsOf("steps", 100, "nested"), rowsOf("steps", 1, "nested"))
}

// event returns a row's event and the number of its records.
func (r row) event() ([]byte, int) {
	next := changesOf(r.shape)
	if jobs[r.job].Role == wiring.Forward {
		changes := r.changes(next)
		return mapping.AppendEvent(nil, changes), len(changes)
	}
	var items [][]byte
	for size := 0; size < bufferSize(r.job) && len(items) < cmp.Or(r.batch, math.MaxInt); {
		if item := next().Item; item != "" {
			items = append(items, []byte(item))
			size += len(item)
		}
	}
	return firehoseEvent(items), len(items)
}

// changes returns the records of one call of forward.
func (r row) changes(next func() sample.Change) (records [][]byte) {
	room := limits.LambdaPayload - len(mapping.AppendEvent(nil, nil))
	for len(records) < cmp.Or(r.batch, wiring.DefaultBatchSize) {
		change := next()
		qty, _ := strconv.Atoi(string(rawjson.Get([]byte(change.Item), "qty")))
		if r.batch == 1 && qty <= 2 { // a lone record must be one that the steps deliver
			continue
		}
		data := change.Record()
		room -= len(data) + 1
		if room < 0 {
			break
		}
		records = append(records, data)
	}
	return records
}

// bufferSize is how many bytes of records the constructs have Firehose gather for a job of transform.
func bufferSize(job string) int { return int(wiring.TransformBufferMB(jobs[job].Chain) * (1 << 20)) }

// transformEvents returns the calls that Firehose makes for these records: one for each buffer that
// they fill, and one for the rest.
func transformEvents(job string, records [][]byte) (events [][]byte) {
	first, size := 0, 0
	for i, data := range records {
		size += len(data)
		if size >= bufferSize(job) || i == len(records)-1 {
			events = append(events, firehoseEvent(records[first:i+1]))
			first, size = i+1, 0
		}
	}
	return events
}

// firehoseEvent gives the records ids that sort in their order, and are as long as Firehose's.
func firehoseEvent(records [][]byte) []byte {
	event := []byte(`{"invocationId":"1","records":[`)
	for i, data := range records {
		id := fmt.Sprintf("4954698668313554428650745793632162567570019247%010d", i)
		event = firehose.AppendRecord(rawjson.Comma(event), id, data, time.Now())
	}
	return append(event, "]}"...)
}
