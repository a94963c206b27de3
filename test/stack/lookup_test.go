package stack

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/constructs/pipeline"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/harness"
)

func TestALookupsFileIsInTheAssetAndItsHashButItsFolderIsNot(t *testing.T) {
	deployed := func(csv string) (asset, file string) {
		stack := newStack(t)
		pipeline.New(stack, "Pipeline", &pipeline.Props{
			Direct: &pipeline.DirectProps{},
			Parse:  []config.Parser{{Field: "message", Format: config.Formats{config.FormatLogfmt}}},
			Steps:  []config.Step{config.LookUp(harness.Temp(t, "users.csv", csv), ".message.user", "user")},
		})
		a := accessIn(t, stack)
		asset = a.assetOf("PipelineTransform")
		settings, err := wiring.ReadSettings(asset)
		require.NoError(t, err)
		require.Len(t, settings.Chain.Parse, 1)
		path := settings.Chain.Steps[0].Lookup.Path()
		require.True(t, strings.HasPrefix(path, asset), path)
		return filepath.Base(asset), harness.Read(t, path)
	}
	first, file := deployed("id,plan\na,free\n")
	assert.Equal(t, "id,plan\na,free\n", file)
	elsewhere, _ := deployed("id,plan\na,free\n")
	assert.Equal(t, first, elsewhere)
	edited, _ := deployed("id,plan\na,paid\n")
	assert.NotEqual(t, first, edited)
}

func TestSynthChecksALookupsFile(t *testing.T) {
	stack := newStack(t)
	file := harness.Temp(t, "users.csv", "id,plan\na,free\na,paid\n")
	pipeline.New(stack, "Pipeline", &pipeline.Props{Steps: []config.Step{config.LookUp(file, ".item.user", "item.plan")}})
	assert.Contains(t, refusal(t, stack), `has the key "a" at lines 2 and 3`)
}
