package assembly_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/local/assembly"
	"github.com/tailrace-dev/tailrace/test/harness"
)

func TestTheCacheDropsWhatWasLeastRecentlyUsed(t *testing.T) {
	const size = 100_000
	cache := assembly.Cache{Dir: filepath.Join(t.TempDir(), "cache"), MaxBytes: 2.5 * size}
	binary := func(key string) string { return strings.Repeat(key, size) }
	age := func() {
		for _, file := range harness.Files(cache.Dir) {
			info, err := os.Stat(file)
			require.NoError(t, err)
			require.NoError(t, os.Chtimes(file, time.Time{}, info.ModTime().Add(-time.Hour)))
		}
	}
	put := func(key string) {
		age()
		dir := t.TempDir()
		harness.Write(t, filepath.Join(dir, "asset.1", "bootstrap"), binary(key))
		harness.Write(t, filepath.Join(dir, "asset.2", "bootstrap"), binary(key))
		require.NoError(t, cache.Put(key, dir, nil))
	}
	get := func(key string) (*assembly.Assembly, error) {
		age()
		return cache.Get(key, t.TempDir(), nil)
	}

	put("a")
	put("b")
	inUse, err := get("b")
	require.NoError(t, err)
	_, err = get("a")
	require.NoError(t, err)
	put("c")

	for key, isKept := range map[string]bool{"a": true, "b": false, "c": true, "d": false} {
		_, err := get(key)
		assert.Equal(t, isKept, err == nil, key)
	}
	assert.Equal(t, binary("b"), harness.Read(t, filepath.Join(inUse.Dir, "asset.2", "bootstrap")))
}
