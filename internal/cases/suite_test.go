package cases

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/human"
	"github.com/tailrace-dev/tailrace/test/harness"
)

// numbered returns a line for each id from 1 to count, but for those left out.
func numbered(count int, leftOut func(id int) bool) string {
	var text strings.Builder
	for id := 1; id <= count; id++ {
		if leftOut == nil || !leftOut(id) {
			fmt.Fprintf(&text, "{\"id\":%d}\n", id)
		}
	}
	return text.String()
}

func runCase(t *testing.T, dir string, update bool, stages human.Stages) (result Result) {
	found, err := Find(dir)
	require.NoError(t, err)
	suite := Suite{Config: filepath.Join(dir, "pipeline.yaml"), Cases: found}
	_, err = suite.Run(t.Context(), update, stages, func(r Result) { result = r })
	require.NoError(t, err)
	require.NoError(t, result.Err)
	return result
}

func newCase(t *testing.T, config, input string) string {
	dir := filepath.Dir(harness.Temp(t, "pipeline.yaml", "source: {direct: {}}\n"+config))
	harness.Write(t, filepath.Join(dir, "input.json"), input)
	return dir
}

// heapGauge measures the live heap once a case's input has been read, when the tables' stage begins.
type heapGauge struct {
	human.Quiet
	bytes int64
}

func (g *heapGauge) Wait(string) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	g.bytes = int64(stats.HeapAlloc)
}

func TestACaseThatPassesIsNotHeldInMemory(t *testing.T) {
	heap := func(count int) int64 {
		dir := newCase(t, "athena: {}", numbered(count, nil))
		assert.Equal(t, []string{ExpectedFile, TablesFile}, runCase(t, dir, true, human.Quiet{}).Written)
		var gauge heapGauge
		result := runCase(t, dir, false, &gauge)
		assert.False(t, result.Failed())
		assert.Equal(t, count, result.Lines)
		require.Positive(t, gauge.bytes)
		return gauge.bytes
	}
	small := heap(1000)
	assert.Less(t, heap(50_000)-small, int64(256<<10))
}

func TestDifferencesAreFollowedAcrossWindows(t *testing.T) {
	const count = 2*window + 500
	between := func(from, to int) func(int) bool { return func(id int) bool { return from <= id && id <= to } }
	for name, c := range map[string]struct {
		notGiven, notExpected func(int) bool
		first                 string
		count                 int
	}{
		"one is missing":  {between(2, 2), nil, "expected.ndjson:2 is expected, and nothing gave it", 1},
		"many are":        {between(2, 3001), nil, "expected.ndjson:2 is expected, and nothing gave it", 3000},
		"many are extra":  {nil, between(2, 3001), "input.json:2 gave a line that is not expected", 3000},
		"the end is gone": {between(11, count), nil, "expected.ndjson:11 is expected, and nothing gave it", count - 10},
		"the end is new":  {nil, between(11, count), "input.json:11 gave a line that is not expected", count - 10},
		"at a window's edge": {
			between(1, 1), between(window-1, window+2), "expected.ndjson:1 is expected, and nothing gave it", 5,
		},
		"many apart": {
			func(id int) bool { return id%50 == 0 }, nil,
			"expected.ndjson:50 is expected, and nothing gave it", count / 50,
		},
	} {
		t.Run(name, func(t *testing.T) {
			input := numbered(count, c.notGiven)
			dir := newCase(t, "", input)
			expected := harness.Write(t, filepath.Join(dir, ExpectedFile), numbered(count, c.notExpected))
			found := runCase(t, dir, true, human.Quiet{}).Differences
			require.Equal(t, c.count, found.Count)
			assert.Len(t, found.First, min(c.count, mostDifferences))
			assert.Equal(t, c.first, found.First[0].Summary)
			assert.True(t, input == harness.Read(t, expected), "the update has written other lines")
		})
	}
}

func TestAChangeAmongRepeatedLinesIsOneDifference(t *testing.T) {
	dir := newCase(t, "", `{"a":2} {"a":2} {"a":1} {"a":2}`)
	harness.Write(t, filepath.Join(dir, ExpectedFile), `{"a":1} {"a":2} {"a":1} {"a":2}`)
	found := runCase(t, dir, false, human.Quiet{}).Differences
	require.Equal(t, 1, found.Count)
	assert.Equal(t, []string{"a: expected 1, got 2"}, found.First[0].Details)
}
