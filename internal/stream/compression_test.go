package stream_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/sample"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/generate"
)

func orders(count int) (records [][]byte, lines string) {
	var text strings.Builder
	for table := generate.NewWorkload(1, generate.Orders, 1_000_000); len(records) < count; {
		change := table.Next()
		records = append(records, change.Record())
		text.WriteString(generate.Line(change) + "\n")
	}
	return records, text.String()
}

func noisy(count, size int) (records [][]byte) {
	random := rand.New(rand.NewPCG(1, 0))
	for n := range count {
		records = append(records, sample.Change{
			ID: strconv.Itoa(n), Op: "insert", Key: `{"k":1}`, Item: `{"pad":"` + generate.Noise(random, size) + `"}`,
			Seq: strconv.Itoa(100 + n), Time: time.Now(),
		}.Record())
	}
	return records
}

// transformAll calls transform as Firehose would at worst: a buffer goes with the whole record that fills it.
func (w *world) transformAll(records [][]byte) string {
	var lines []byte
	var buffer []string
	size := 0
	for i, data := range records {
		buffer = append(buffer, string(data))
		size += len(data)
		if float64(size) < wiring.TransformBufferMB(config.Chain{})*(1<<20) && i < len(records)-1 {
			continue
		}
		for _, answer := range w.transform(buffer...) {
			lines = append(lines, answer.Data...)
		}
		buffer, size = nil, 0
	}
	return string(lines)
}

func TestFirehoseBillsAQuarterOfTheOrdersAtMost(t *testing.T) {
	records, lines := orders(1500)
	w := forwarder(t)
	assert.Equal(t, len(records), w.forward(records...))
	assert.LessOrEqual(t, w.bill.Billed, len(lines)/4)
	delivered := newWorld(t, wiring.Transform, config.Chain{}).transformAll(w.records)
	assert.True(t, delivered == lines, "the lines arrive as they would without compression")
}

func TestEveryLineGoesThroughFirehoseHoweverItCompresses(t *testing.T) {
	doubling := config.Chain{Steps: []config.Step{config.Set("again", ".item.pad[:-1000]")}}
	for name, c := range map[string]struct {
		chain   config.Chain
		records [][]byte
	}{
		"a thousandfold":      {config.Chain{}, inserts(250, 20_000)},
		"and then doubled":    {doubling, inserts(250, 20_000)},
		"the largest lines":   {config.Chain{}, inserts(5, limits.FirehoseRecord-1000)},
		"hardly":              {config.Chain{}, noisy(250, 20_000)},
		"hardly, and largest": {config.Chain{}, noisy(5, limits.FirehoseRecord-1000)},
	} {
		w := newWorld(t, wiring.Forward, c.chain)
		assert.Equal(t, len(c.records), w.forward(c.records...), name)
		second := newWorld(t, wiring.Transform, c.chain)
		delivered := strings.Fields(second.transformAll(slices.Repeat(w.records, 2)))
		assert.Equal(t, slices.Repeat(ids(w.sent()), 2), ids(delivered), name)
		assert.Len(t, delivered, 2*len(c.records), name)
		assert.Empty(t, w.objects, name)
		assert.Empty(t, second.objects, "%s: nothing goes around Firehose", name)
	}
}

func TestABufferFarPastItsHintIsStillDeliveredOnce(t *testing.T) {
	w := forwarder(t)
	w.forward(inserts(500, 20_000)...)
	second := newWorld(t, wiring.Transform, config.Chain{})
	var buffer, answered []string
	for _, data := range w.records {
		buffer = append(buffer, string(data))
	}
	for range 2 { // Firehose retries a call whose answer it did not get
		answered = nil
		for _, answer := range second.transform(buffer...) {
			answered = append(answered, strings.Fields(string(answer.Data))...)
		}
	}
	assert.NotEmpty(t, second.lake())
	assert.ElementsMatch(t, ids(w.sent()), ids(append(answered, second.lake()...)))
	assert.Empty(t, second.quarantined())
}

func TestAStreamWithoutTransformGetsPlainLines(t *testing.T) {
	records, lines := orders(100)
	w := plainForwarder(t)
	w.forward(records...)
	assert.Equal(t, lines, string(bytes.Join(w.records, nil)))
}

func compressedRecord(t *testing.T) []byte {
	w := forwarder(t)
	w.forward(inserts(20, 1000)...)
	require.True(t, record.FromForward(w.records[0], record.Origin{}).IsCompressed())
	return w.records[0]
}

func TestADamagedRecordIsQuarantinedWhole(t *testing.T) {
	data := compressedRecord(t)
	data[bytes.LastIndexByte(data, '\n')-8] ^= 1
	w := newWorld(t, wiring.Transform, config.Chain{})
	assert.Equal(t, dropped, w.transform(string(data))[0])
	require.Len(t, w.quarantined(), 1)
	assert.Equal(t, record.FromForward(data, record.Origin{}).Data, w.quarantined()[0].Data)
}

// Such a record is forged, or was in the stream when the source changed.
func TestAProducersRecordIsRedactedThoughItLooksLikeForwards(t *testing.T) {
	chain := config.Chain{Source: config.FromProducers, Redact: config.Redact{Drop: []config.Path{"item.pad"}}}
	w := newWorld(t, wiring.Transform, chain)
	lines := string(w.transform(string(compressedRecord(t)))[0].Data)
	assert.Len(t, strings.Fields(lines), 20)
	assert.NotContains(t, lines, "pad")
}

// Producers may go on putting to the stream after the source has changed.
func TestAProducersRecordIsNotTakenForRedactedLines(t *testing.T) {
	chain := config.Chain{Source: config.FromKinesis, Redact: config.Redact{Drop: []config.Path{"card"}}}
	w := newWorld(t, wiring.Transform, chain)
	assert.Equal(t, dropped, w.transform(`{"card":"4111","n":1}`)[0])

	first := newWorld(t, wiring.Forward, chain)
	first.objects = w.objects
	require.Len(t, w.keys("quarantine/"), 1)
	_, err := first.replay(w.keys("quarantine/")[0], false)
	require.NoError(t, err)
	require.Len(t, first.lake(), 1)
	assert.Contains(t, first.lake()[0], `{"n":1}`)
}
