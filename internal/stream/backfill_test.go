package stream_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

func TestBackfillReportsAReadErrorAtItsTimeLimit(t *testing.T) {
	var file bytes.Buffer
	zip := gzip.NewWriter(&file)
	_, err := io.WriteString(zip, `{"Item":{"k":`)
	require.NoError(t, errors.Join(err, zip.Flush())) // and the rest never comes

	w := newWorld(t, wiring.Backfill, config.Chain{})
	w.timeout = shortTimeout
	w.objects["quarantine/exports/f"] = file.Bytes()
	w.mutex.Lock() // S3 answers only once the time for reading is over
	time.AfterFunc(shortTimeout*3/4, w.mutex.Unlock)

	origin := record.Origin{Export: "e", Table: "t", Keys: []string{"k"}}
	_, err = ask[export.Response](w, export.BackfillEvent{Backfill: &export.Request{Key: "exports/f", Origin: origin}})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Empty(t, w.quarantined(), "half an item is not an item")
}
