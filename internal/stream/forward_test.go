package stream_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/stream/sink"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// ownPack is padding that gives each line a Firehose record to itself.
const ownPack = sink.PackSize * 2 / 3

func forwarder(t *testing.T) *world { return newWorld(t, wiring.Forward, config.Chain{}) }

// plainForwarder has no transform after it, and so does not compress.
func plainForwarder(t *testing.T) *world {
	return newWorld(t, wiring.Forward, config.Chain{RunStepsIn: config.InForwarder})
}

func TestFullBatchesAreBilledWithinThreePercent(t *testing.T) {
	for _, padding := range []int{100, 1000, 20_000} {
		w := plainForwarder(t)
		records := inserts(5_500_000/(padding+450), padding)
		assert.Equal(t, len(records), w.forward(records...))
		assert.Len(t, w.sent(), len(records))
		assert.Less(t, float64(w.bill.Billed)/float64(w.bill.Bytes), 1.03, padding)
	}
}

func TestLimitsAtAndOnePast(t *testing.T) {
	w := plainForwarder(t)
	w.forward(insert(0, 0, 0))
	largest := limits.FirehoseRecord - len(w.records[0])

	w = plainForwarder(t)
	w.forward(insert(0, largest, 0), insert(1, largest+1, 0))
	require.Len(t, w.records, 1)
	assert.Len(t, w.records[0], limits.FirehoseRecord)
	assert.Equal(t, []string{"1"}, ids(w.lake()))

	// The fake rejects a call that is too large, so a sweep across the limit covers both sides of it.
	rest := largest - limits.FirehoseRecord + limits.FirehoseCallBytes - 4*limits.FirehoseRecord
	for _, over := range []int{-1, 0, 1} {
		w = plainForwarder(t)
		assert.Equal(t, 5, w.forward(append(inserts(4, largest), insert(4, rest+over, 0))...))
		assert.Equal(t, limits.FirehoseCallBytes+over, w.bill.Bytes)
	}
}

func TestAnOversizeLineIsFinishedOnceAndARetryOverwritesIt(t *testing.T) {
	for _, placement := range []config.Placement{config.InFirehose, config.InForwarder} {
		w := newWorld(t, wiring.Forward, config.Chain{RunStepsIn: placement, Steps: []config.Step{config.Set("n", ".n + 1")}})
		big := insert(0, limits.FirehoseRecord, 0)
		w.forward(big)
		w.forward(big)
		require.Len(t, w.lake(), 1)
		assert.True(t, strings.HasSuffix(w.lake()[0], `,"n":1}`))
	}
}

func TestOnlyRefusedEntriesAreResent(t *testing.T) {
	w := forwarder(t)
	w.refuse = func(offered int, _ []byte) bool { return offered == 1 || offered == 3 || offered == 5 }
	assert.Equal(t, 5, w.forward(inserts(5, ownPack)...))
	assert.Equal(t, []string{"0", "2", "4", "3", "1"}, ids(w.sent()))
}

func TestTheCheckpointStopsAtTheFirstUndeliveredChange(t *testing.T) {
	w := forwarder(t)
	w.timeout = shortTimeout
	w.refuse = func(_ int, data []byte) bool { return bytes.Contains(record.LinesOf(data), []byte(`"id":"3"`)) }
	assert.Equal(t, 3, w.forward(insert(0, ownPack, 0), malformed(1), insert(2, ownPack, 0), insert(3, ownPack, 0), malformed(4), insert(5, ownPack, 0)))
	assert.Greater(t, w.calls, 2)
	assert.Len(t, w.quarantined(), 1, "the bad record after the checkpoint will come again")
}

func TestABadRecordIsQuarantinedAloneWithItsBytes(t *testing.T) {
	w := forwarder(t)
	bad := malformed(1)
	assert.Equal(t, 4, w.forward(insert(0, 0, 0), bad, malformed(2), insert(3, 0, 0)))
	assert.Equal(t, []string{"0", "3"}, ids(w.sent()))
	assert.Len(t, w.keys("quarantine/"), 1)
	entry := w.quarantined()[0]
	assert.Equal(t, record.FromStream(bad), entry.Record)
	assert.Equal(t, `decode: attribute "pad": unknown type "Q"`, entry.Reason)
	assert.Contains(t, w.logs.String(), `"Quarantined":2`)
}

func TestAFailedWriteIsNotAcknowledged(t *testing.T) {
	for bucket, second := range map[string][]byte{"quarantine": malformed(1), "lake": insert(1, limits.FirehoseRecord, 0)} {
		w := forwarder(t)
		w.broken = bucket
		assert.Equal(t, 1, w.forward(insert(0, 0, 0), second, insert(2, 0, 0)), bucket)
	}
}

func TestWhatFirehoseRefusesForSixHoursIsQuarantined(t *testing.T) {
	records := [][]byte{insert(0, ownPack, 7*time.Hour), insert(1, ownPack, 7*time.Hour), insert(2, ownPack, 5*time.Hour)}
	w := forwarder(t)
	w.timeout, w.refuse = shortTimeout, func(int, []byte) bool { return true }
	assert.Equal(t, 2, w.forward(records...))
	require.Len(t, w.quarantined(), 2)
	assert.Equal(t, records[0], w.quarantined()[0].Data)

	w = forwarder(t)
	w.timeout, w.refuse = shortTimeout, func(offered int, _ []byte) bool { return offered > 0 }
	assert.Equal(t, 1, w.forward(records...))
	assert.Empty(t, w.quarantined(), "an old backlog that is moving is not diverted")
}

func TestLogsHoldNoValues(t *testing.T) {
	w := newWorld(t, wiring.Forward, config.Chain{RunStepsIn: config.InForwarder, Steps: []config.Step{config.Set("n", ".item.pad + 1")}})
	w.forward(insert(0, 8, 0))
	assert.Contains(t, w.quarantined()[0].Reason, "xxxxxxxx")
	assert.Contains(t, w.logs.String(), `"refusedAt":{"steps[0].set.n":1}`)
	assert.NotContains(t, w.logs.String(), "xxx")
}
