package record_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
)

func FuzzCompressedLines(f *testing.F) {
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	f.Add([]byte("{}\n"))
	f.Add(bytes.Repeat([]byte("{}\n"), 100_000))
	// zstd stores noise as it is, with the lines and the zeros in it.
	f.Add(slices.Concat(noise, []byte("\n{\"a\":1}\n\x00\n\n[\n "), noise[:99]))
	f.Fuzz(func(t *testing.T, lines []byte) {
		lines = lines[:min(len(lines), limits.FirehoseRecord)]
		var codec record.Codec
		r := record.Record{State: record.Redacted, Data: codec.AppendCompressed(nil, lines)}
		require.True(t, r.IsCompressed())
		require.GreaterOrEqual(t, len(r.Data), len(lines)/limits.CompressionRatio)
		expanded, err := codec.AppendExpanded(nil, r)
		require.NoError(t, err)
		require.True(t, bytes.Equal(lines, expanded))

		// This is all that the second release does with such a record.
		for document, err := range rawjson.Documents(r.Data) {
			require.Error(t, err)
			require.True(t, bytes.Equal(r.Data, document.Data), "it is refused in one piece")
		}

		r.Data = r.Data[:bytes.LastIndexByte(r.Data, '\n')]
		_, err = codec.AppendExpanded(nil, r)
		require.Error(t, err)
	})
}

func TestAStoredRecordStillExpands(t *testing.T) {
	const stored = "\xfftailrace redacted \n\xfftailrace zstd " +
		"(\xb5/\xfd\x04\x00\xb1\x00\x00{\"id\":\"1\"}\n\x00{\"id\":\"2\"}\n\x00\xb4\xb8\x1f*\n\x00"
	require.Equal(t, "{\"id\":\"1\"}\n{\"id\":\"2\"}\n", string(record.LinesOf([]byte(stored))))
}
