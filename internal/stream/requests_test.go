package stream_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/replay/failure"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

func (w *world) replay(object string, dryRun bool) (failure.Response, error) {
	bucket, key, _ := strings.Cut(object, "/")
	return ask[failure.Response](w, failure.ReplayEvent{Replay: &failure.Request{Bucket: bucket, Key: key, DryRun: dryRun}})
}

const errorObject = "lake/errors/processing-failed/x"

func errorLine(data string) []byte {
	return fmt.Appendf(nil, `{"errorCode":"Lambda.FunctionError","rawData":%q}`+"\n", base64.StdEncoding.EncodeToString([]byte(data)))
}

// What the stream of the two-function layout held when the layout changed is finished by the one that remains.
func TestReplayAppliesWhatIsLeftOfTheChain(t *testing.T) {
	chain := config.Chain{Redact: config.Redact{Drop: []config.Path{"raw"}}, Steps: []config.Step{config.Set("n", ".n + 1")}}
	for _, c := range []struct {
		role      wiring.Role
		source    config.SourceKind
		placement config.Placement
		want      string
	}{
		{wiring.Transform, config.FromProducers, "", `{"n":1}`},
		{wiring.Forward, config.FromKinesis, config.InFirehose, `{"n":1}`},
		{wiring.Forward, config.FromKinesis, config.InForwarder, `{"n":1}`},
	} {
		chain.Source, chain.RunStepsIn = c.source, c.placement
		w := newWorld(t, c.role, chain)
		w.objects[errorObject] = errorLine(`{"raw":0}`)
		response, err := w.replay(errorObject, false)
		require.NoError(t, err)
		assert.True(t, response.Settled)
		assert.Equal(t, []string{c.want}, w.lake())
	}
}

func TestReplaySettlesOnlyWhatIsSafeElsewhere(t *testing.T) {
	for name, c := range map[string]struct {
		object         []byte
		dryRun, failed bool
		broken         string
	}{
		"a dry run":            {object: errorLine("{}"), dryRun: true},
		"nothing deliverable":  {object: errorLine("oops")},
		"a damaged object":     {object: append(errorLine("{}"), `{"rawD`...), failed: true},
		"the lake is down":     {object: errorLine("{}"), broken: "lake/data", failed: true},
		"quarantine is not up": {object: errorLine("{}\noops"), broken: "quarantine", failed: true},
	} {
		w := newWorld(t, wiring.Forward, config.Chain{})
		w.objects[errorObject], w.broken = c.object, c.broken
		before := maps.Clone(w.objects)
		response, err := w.replay(errorObject, c.dryRun)
		assert.Equal(t, c.failed, err != nil, name)
		assert.False(t, response.Settled, name)
		if c.broken == "" {
			assert.Equal(t, before, w.objects, name)
		}
	}

	w := newWorld(t, wiring.Forward, config.Chain{})
	w.objects[errorObject] = errorLine("{}\noops")
	response, err := w.replay(errorObject, false)
	require.NoError(t, err)
	assert.True(t, response.Settled)
	assert.Equal(t, record.Counts{Lines: 1, Quarantined: 1}, response.Counts)
	assert.Equal(t, "oops", string(w.quarantined()[0].Data))
}

func TestBackfillGoesOnFromWhereTimeRanOut(t *testing.T) {
	const items = 100
	w := newWorldWith(t, wiring.Backfill, config.Chain{GoTransform: "./slow"}, func(_ context.Context, line json.RawMessage) ([]json.RawMessage, error) {
		time.Sleep(shortTimeout * 3 / 4 / items)
		return []json.RawMessage{line}, nil
	})
	w.timeout = shortTimeout
	for i := range items {
		w.objects["quarantine/exports/f"] = fmt.Appendf(w.objects["quarantine/exports/f"], `{"Item":{"k":{"N":"%d"}}}`+"\n", i)
	}
	request := export.Request{Key: "exports/f", Origin: record.Origin{Export: "e", Table: "t", Keys: []string{"k"}}}
	for done := false; !done; {
		response, err := ask[export.Response](w, export.BackfillEvent{Backfill: &request})
		require.NoError(t, err)
		request.Skip, done = response.Items, response.Done
	}
	assert.Equal(t, items, request.Skip)
	assert.Greater(t, len(w.keys("lake/")), 1)
	assert.Equal(t, items, len(w.lake())+len(w.quarantined()))
}

// A producer's record may still lie under errors/ after the source has changed.
func TestReplayParsesAndRedactsWhatAProducerLeft(t *testing.T) {
	w := newWorld(t, wiring.Forward, config.Chain{
		Source: config.FromKinesis,
		Parse:  []config.Parser{{Field: "message", Format: config.Formats{config.FormatLogfmt}}},
		Redact: config.Redact{Drop: []config.Path{"message.card"}},
	})
	w.objects[errorObject] = errorLine(`{"message":"card=4111 user=ann"}`)
	_, err := w.replay(errorObject, false)
	require.NoError(t, err)
	require.Len(t, w.lake(), 1)
	assert.Contains(t, w.lake()[0], `"user":"ann"`)
	assert.NotContains(t, w.lake()[0], "4111")
}
