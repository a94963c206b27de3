package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/input"
	"github.com/tailrace-dev/tailrace/internal/local"
	"github.com/tailrace-dev/tailrace/internal/local/assembly"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

func TestEventsRefusedForTheirIndexAreReplayedUnderTodaysConfig(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	start := func(index string) *local.Rehearsal {
		config := Temp(t, "p.yaml", "source: {direct: {}}\nsteps: [set: {n: .n + 1}]\n"+
			"destination: {s3: {}, splunk: {"+collector+", index: "+index+"}}")
		app, err := assembly.Synth(t.Context(), assembly.App{
			Command: "go run ./stack", Dir: Root, Context: map[string]any{wiring.ContextConfig: config},
		}, t.TempDir())
		require.NoError(t, err)
		r, err := local.Start(t.Context(), app, local.Options{Dir: out})
		require.NoError(t, err)
		t.Cleanup(r.Close)
		splunk, err := r.Collector()
		require.NoError(t, err)
		splunk.Indexes = []string{"main"}
		return r
	}
	r := start("mian")
	require.NoError(t, r.Feed(input.NewReader(r.Chain).Files(Temp(t, "input", `{"n":0}`)), func(int) {}))
	require.NoError(t, r.Finish())
	assert.Equal(t, []string{`{"n":1}`}, Delivered(t, out))

	report, err := start("mian").Replay(false)
	require.NoError(t, err)
	assert.Equal(t, record.Counts{Events: 1}, report.Counts)
	assert.Equal(t, 1, report.Returned)

	report, err = start("main").Replay(false)
	require.NoError(t, err)
	assert.Zero(t, report.Returned)
	assert.Equal(t, []string{`{"n":1}`}, eventsIn(t, out))
	assert.Equal(t, []string{`{"n":1}`}, linesIn(t, out, "lake", "data"))
	assert.Empty(t, Files(out, "lake", "errors"))
}
