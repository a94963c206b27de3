package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/tailrace-dev/tailrace/test/harness"
)

// refusingDynamoDB answers every call with one error, and returns the setting that leads to it.
func refusingDynamoDB(t *testing.T, code string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"__type":"com.amazon.coral.service#%s","message":"no"}`, code)
	}))
	t.Cleanup(server.Close)
	return "AWS_ENDPOINT_URL=" + server.URL
}

func TestInitThatFailsSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	shop := []string{"--table", "shop"}
	for want, c := range map[string]struct{ args, env []string }{
		"you need dynamodb:DescribeTable":  {shop, []string{refusingDynamoDB(t, "AccessDeniedException")}},
		"does not accept your credentials": {shop, []string{refusingDynamoDB(t, "ExpiredTokenException")}},
		"no AWS credentials were found":    {shop, []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}},
		"no AWS Region is set":             {shop, []string{"AWS_REGION="}},
		"--table is empty":                 {args: []string{"--table", ""}},
		"name your tables with --table":    {args: []string{"shop"}},
		"go mod tidy":                      {env: []string{"GOMODCACHE=" + t.TempDir()}},
	} {
		parent, scratch := t.TempDir(), t.TempDir()
		result := CLI(t, append([]string{"init", filepath.Join(parent, "a", "b")}, c.args...)...).
			With("GOPROXY=off", "TMPDIR="+scratch).With(c.env...).Try()
		assert.Equal(t, 1, result.Status, want)
		assert.Contains(t, result.Stderr, want)
		for _, dir := range []string{parent, scratch} {
			left, _ := os.ReadDir(dir)
			assert.Empty(t, left, want)
		}
	}

	mine := Temp(t, "main.go", "mine")
	assert.Contains(t, CLI(t, "init", filepath.Dir(mine)).With("GOPROXY=off").Try().Stderr, "main.go is there already")
	assert.Equal(t, []string{mine}, Files(filepath.Dir(mine)))
	assert.Equal(t, "mine", Read(t, mine))
}
