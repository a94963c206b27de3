package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/local/firehose"
	"github.com/tailrace-dev/tailrace/internal/local/lambda"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

func TestInputPastALimitIsRefusedByNameWithinTheFunctionsMemory(t *testing.T) {
	t.Parallel()
	const memoryMB = 512
	dir := t.TempDir()
	Program(t, "go", "build", "-o", dir, "./functions/transform").Must()
	var reason atomic.Value
	s3 := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(r.URL.Path, "/lines/") {
			reason.Store(string(rawjson.Get(body, "reason")))
		}
	}))
	defer s3.Close()

	text := config.Chain{Payload: config.Text}
	jq := func(expression string) config.Chain { return config.Chain{Steps: []config.Step{config.JQ(expression)}} }
	for name, c := range map[string]struct {
		chain      config.Chain
		data, want string
	}{
		"gzip bomb":         {data: strings.Repeat(" ", 8*limits.Expanded), want: "limit of 32 MiB"},
		"one huge document": {data: `"` + strings.Repeat("x", limits.Expanded-2) + `"`, want: "limit of 16 MiB"},
		"text that escapes": {text, strings.Repeat("\x01", limits.Line), "limit of 16 MiB"},
		"nesting":           {data: strings.Repeat("[", limits.Expanded), want: "limit of 10000 levels"},
		"many small values": {jq("length"), `{"a":[` + strings.Repeat(`{"b":1},`, 2_000_000) + `1]}`, "values"},
		"a hungry step":     {jq("[range(1e9) | {a: [.]}]"), `{}`, "limit of"},
	} {
		c.chain.Source = config.FromProducers
		settings, _ := json.Marshal(wiring.Settings{Role: wiring.Transform, Chain: c.chain})
		Write(t, filepath.Join(dir, wiring.SettingsFile), settings)
		function, err := lambda.Start(t.Context(), lambda.Spec{
			Command: []string{filepath.Join(dir, "transform")}, Dir: dir, MemoryMB: memoryMB, Timeout: time.Minute, Endpoint: s3.URL, Logs: io.Discard,
			Env: []string{wiring.EnvLakeBucket + "=lake", wiring.EnvQuarantineBucket + "=quarantine"},
		})
		require.NoError(t, err)
		var zipped bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
		_, _ = io.WriteString(zip, c.data)
		require.NoError(t, zip.Close())

		reason.Store("")
		_, err = function.Invoke(append(firehose.AppendRecord([]byte(`{"records":[`), "1", zipped.Bytes(), time.Now()), "]}"...), 5*time.Minute)
		require.NoError(t, err, name)
		peak, err := function.PeakMiB()
		require.NoError(t, err)
		function.Stop()
		t.Logf("%s: %.0f MiB", name, peak)
		assert.Contains(t, reason.Load(), c.want, name)
		assert.Less(t, peak, memoryMB*0.9, name)
	}
}
