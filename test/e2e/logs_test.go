package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/tailrace-dev/tailrace/test/harness"
)

func TestCloudWatchLogsBecomeATableAndTheirErrorsGoToSplunk(t *testing.T) {
	t.Parallel()
	dir, out := t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(Root, "docs", "examples", "cloudwatch-logs"))))
	config := filepath.Join(dir, "pipeline.yaml")
	other := Temp(t, "other.json", `{"messageType":"DATA_MESSAGE","owner":"1","logGroup":"g","logStream":"web-2",`+
		`"logEvents":[{"id":"9","timestamp":1000,"message":"ip=192.0.2.7 user=acme status=500"}]}`)

	printed := CLI(t, "run", "-c", config, "-o", out, filepath.Join(dir, "input.json"), other).Must()
	assert.Equal(t, "events 3", tableRows(printed))
	assert.Contains(t, printed, "plan string")
	assert.Equal(t, Lines(t, Read(t, filepath.Join(dir, "expected.ndjson"))), linesIn(t, out, "lake", "data"))
	assert.Equal(t, Read(t, filepath.Join(dir, "expected.splunk.ndjson")), Read(t, Files(out, "splunk")[0]))
	require.Len(t, Files(out, "quarantine", "lines"), 1)

	mended := strings.Replace(Read(t, config), "format: combined", "format: [combined, logfmt], numbers: [status]", 1)
	Write(t, config, mended)
	Write(t, filepath.Join(dir, "accounts.csv"), "user;plan\r\nacme;gold\r\n")
	assert.Equal(t, "events 4", tableRows(CLI(t, "replay", "--local", out).Must()))
	require.Len(t, eventsIn(t, out), 2)
	assert.Contains(t, eventsIn(t, out)[1], `"plan":"gold"`)
	assert.NotContains(t, strings.Join(Delivered(t, out), ""), "192.0.2.")

	receipt := CLI(t, "erase", "--local", out, "--yes", "ip=192.0.2.8").Must()
	assert.Regexp(t, `lake +1 line in 1 object`, receipt)
	assert.Contains(t, receipt, "The files of the lookups")
}
