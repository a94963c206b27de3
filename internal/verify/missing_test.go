package verify

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

func TestAFileThatWasErasedIsNotCalledDenied(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("prefix") == "there" {
			fmt.Fprint(w, `<ListBucketResult><Contents><Key>there</Key></Contents></ListBucketResult>`)
		}
	}))
	defer server.Close()
	clients := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL}
	p := deployed.New(clients, wiring.Manifest{Quarantine: "quarantine"})
	denied := errors.New("AccessDenied")
	assert.Equal(t, denied, ExplainMissing(t.Context(), p, "there", denied))
	assert.ErrorContains(t, ExplainMissing(t.Context(), p, "gone", denied), "--fresh")
}
