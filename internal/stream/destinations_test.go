package stream_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/local/firehose"
	"github.com/tailrace-dev/tailrace/internal/local/mapping"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

const mark = "\xfftailrace finished\n"

var count = []config.Step{config.Set("n", "(.n // 0) + 1")}

func toSplunk(source config.SourceKind, archive bool) config.Chain {
	return config.Chain{Source: source, Steps: count, Splunk: &config.SplunkEvent{}, Archive: archive}
}

func TestWhatDoesNotFitTheResponseGoesToSplunksOwnStream(t *testing.T) {
	chain := toSplunk(config.FromProducers, false)
	chain.Steps = append(chain.Steps, grow...)
	w := newWorld(t, wiring.Transform, chain)
	assert.Equal(t, []firehose.Answer{dropped}, w.transform(strings.Repeat("{}", 5)))
	require.Len(t, w.events, 5)
	assert.Equal(t, `{"time":1.000000,"event":{"n":1,"pad":"x`, w.events[0][:40])
}

func TestAProducerCannotClaimToBeAReplay(t *testing.T) {
	chain := toSplunk(config.FromProducers, false)
	chain.Redact.Drop = []config.Path{"event.card"}
	w := newWorld(t, wiring.Transform, chain)
	assert.Equal(t, []firehose.Answer{ok(`{"time":1.000000,"event":{"event":{},"n":1}}` + "\n")},
		w.transform(mark+`{"event":{"card":1}}`+"\n"))
}

func TestAMarkedRecordOfTheFirstReleaseIsNotSteppedAgain(t *testing.T) {
	w := newWorld(t, wiring.Forward, config.Chain{Source: config.FromKinesis, Steps: []config.Step{config.JQ(".n += 1")}, Splunk: &config.SplunkEvent{}})
	w.objects[errorObject] = errorLine(mark + `{"time":1.000000,"event":{"n":1}}` + "\n")
	_, err := w.replay(errorObject, false)
	require.NoError(t, err)
	assert.Equal(t, []string{`{"time":1.000000,"event":{"n":1}}`}, w.events)
}

func TestSplunksStreamBeingDownHoldsUpNothingAndLosesNothing(t *testing.T) {
	chain := toSplunk(config.FromDynamoDB, true)
	chain.RunStepsIn = config.InForwarder
	w := newWorld(t, wiring.Forward, chain)
	w.denied = "events"
	assert.Equal(t, 30, w.forward(inserts(30, ownPack/2)...))
	assert.Len(t, w.sent(), 30)
	require.Len(t, w.quarantined(), 30)
	assert.Equal(t, record.Splunk, w.quarantined()[0].Destination)

	w.denied = ""
	for _, key := range w.keys("quarantine/") {
		response, err := w.replay(key, false)
		require.NoError(t, err)
		assert.True(t, response.Settled)
		assert.Zero(t, response.Lines)
	}
	assert.Len(t, w.events, 30)
	assert.Len(t, w.sent(), 30)
	assert.Empty(t, w.lake())
}

func TestAnEventThatIsNeitherSentNorQuarantinedIsNotAcknowledged(t *testing.T) {
	chain := toSplunk(config.FromDynamoDB, true)
	w := newWorld(t, wiring.Transform, chain)
	w.denied, w.broken = "events", "quarantine"
	_, err := w.invoke(firehoseEvent(`{"a":1}`))
	require.ErrorContains(t, err, "s3://quarantine")

	chain.RunStepsIn = config.InForwarder
	w = newWorld(t, wiring.Forward, chain)
	w.denied, w.broken = "events", "quarantine"
	assert.Zero(t, w.forward(inserts(3, 0)...))
}

func TestTransformServesOnlyTheStreamOfItsOwnDestination(t *testing.T) {
	for alias, other := range map[string]config.Chain{"lake": toSplunk(config.FromProducers, false), "splunk": {}} {
		w := newWorld(t, wiring.Transform, other)
		w.alias = alias
		_, err := w.invoke(firehoseEvent(`{"a":1}`))
		require.ErrorContains(t, err, "called for a stream to "+alias)
	}
}

func TestReplayDoesNotCallAnEventDeliveredWhenFirehoseHasIt(t *testing.T) {
	w := newWorld(t, wiring.Transform, config.Chain{Source: config.FromProducers, Splunk: &config.SplunkEvent{Index: config.Setting{Text: "right"}}})
	const key = "lake/errors/splunk-failed/x"
	w.objects[key] = fmt.Appendf(nil, `{"rawData":%q}`, base64.StdEncoding.EncodeToString([]byte(`{"index":"wrong","event":{"a":1}}`+"\n")))
	response, err := w.replay(key, false)
	require.NoError(t, err)
	assert.Equal(t, record.Counts{Events: 1}, response.Counts)
	assert.Equal(t, []string{`{"index":"right","event":{"a":1}}`}, w.events)
}

func TestAPermanentRefusalFailsAtOnceAndStillMovesOldRecords(t *testing.T) {
	w := forwarder(t)
	w.denied = "stream"
	_, err := w.invoke(mapping.AppendEvent(nil, inserts(2, 0)))
	require.ErrorContains(t, err, "AccessDenied")
	assert.Equal(t, 1, w.calls)

	assert.Equal(t, 1, w.forward(insert(0, 0, 7*time.Hour), insert(1, 0, 0)))
	assert.Len(t, w.quarantined(), 1)
	assert.Equal(t, 2, w.calls)
}

func TestTheAliasNamesTheTable(t *testing.T) {
	w := newWorld(t, wiring.Forward, config.Chain{Listed: true, Tables: []config.Table{{Name: "a"}, {Name: "b.v2"}}})
	w.alias = wiring.TableAlias("b.v2")
	w.forward(insert(0, 0, 0), malformed(1))
	assert.Contains(t, w.sent()[0], `"table":"b.v2"`)
	assert.Equal(t, "b.v2", w.quarantined()[0].Origin.Name)
}

func TestAPathThatHasNeverMatchedIsReported(t *testing.T) {
	for path, want := range map[config.Path]string{"pad": `"RedactionUnmatched":0`, "pda": `"unmatchedPaths":["pda"]`} {
		w := newWorld(t, wiring.Forward, config.Chain{Redact: config.Redact{Drop: []config.Path{path}}})
		w.forward(insert(0, 0, 0))
		assert.Contains(t, w.logs.String(), want)
		assert.Contains(t, w.logs.String(), `{"Name":"RedactionUnmatched"}`)
	}
}
