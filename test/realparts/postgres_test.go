//go:build realparts

package realparts

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

func change(op, key string, seq int, item string) string {
	return fmt.Sprintf(`{"op":%q,"table":"t","key":{"k":"%s"},"item":%s,`+
		`"time":"2027-01-01T00:00:00.000000Z","seq":"%040d","id":"%d"}`+"\n", op, key, item, seq, seq)
}

func TestPostgres(t *testing.T) {
	server := startPostgres(t)

	t.Run("objects twice, late and at once", func(t *testing.T) {
		f := server.newFunction(t)
		objects := make([]string, 4)
		for n := range 8000 {
			op := "update"
			if n >= 7900 {
				op = "delete"
			}
			objects[n/2000] += change(op, fmt.Sprint(n%1000), n, fmt.Sprint(n))
		}
		var asked [][]byte
		for _, object := range objects {
			event, _ := json.Marshal(copies.NewQueueEvent(f.put(0, object)))
			asked = append(asked, event)
		}
		var loading sync.WaitGroup
		for first := range objects {
			instance := f.newInstance()
			loading.Go(func() {
				for i := range 2 * len(objects) {
					failed, err := f.invoke(instance, loadTimeout, asked[(first+3*i)%len(objects)])
					assert.NoError(t, err)
					assert.Empty(t, failed)
				}
			})
		}
		loading.Wait()
		assert.Equal(t, []string{"900 7000 7899"},
			f.column("SELECT concat_ws(' ', count(*), min(item::int), max(item::int)) FROM current"))
	})

	t.Run("what jsonb and btree refuse", func(t *testing.T) {
		var log bytes.Buffer
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
		var long string
		for len(long) < 3000 {
			long += rand.Text()
		}
		f := server.newFunction(t)
		f.deliver(change("insert", `a\u0000`, 1, `"\u0000 \\u0000 \ud800 \ud83d\ude00"`) +
			change("insert", "a\uFFFD", 2, "2") + change("insert", long, 3, "3") +
			change("insert", "huge", 4, "1e999999"))
		assert.Contains(t, log.String(), "LinesOut=4 NULsReplaced=3")
		assert.Equal(t, []string{"\uFFFD \\u0000 \uFFFD 😀 3", "2 0", "3 0"},
			f.column("SELECT item #>> '{}' || ' ' || nul_count FROM current WHERE item IS NOT NULL ORDER BY seq"))
		assert.Contains(t, f.column("SELECT line->>'unreadable' FROM current WHERE item IS NULL")[0], "1e999999")
	})

	t.Run("names are quoted, and columns can change", func(t *testing.T) {
		a := config.Column{Name: "a", Path: "item.a", Type: config.Integer}
		b := config.Column{Name: "b", Path: "item.a", Type: config.Timestamp}
		f := server.newFunction(t)
		f.settings.Schema = `My "schema"; $$ $1 %s --`
		f.settings.Columns = []config.Column{a}
		f.restart()
		f.deliver(change("insert", "k", 1, `{"a":7}`))
		for _, f.settings.Columns = range [][]config.Column{{a, b}, {b, a}} {
			f.mustDeploy()
			require.NoError(t, f.sweep())
			assert.Equal(t, []string{"7b"},
				f.column("SELECT a || misfits FROM "+sql.Name(f.settings.Schema)+".current"))
		}
	})

	t.Run("a view of the user's own is left alone", func(t *testing.T) {
		f := server.newFunction(t)
		f.exec("CREATE VIEW current AS SELECT 1")
		assert.Contains(t, f.deploy().Reason, "something else has that name")
	})

	t.Run("a schema made by hand needs only the right to add tables", func(t *testing.T) {
		f := server.newFunction(t)
		f.exec(CLI(t, "sql", "postgres").Must() +
			"CREATE ROLE writer LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO writer")
		f.change(func() { f.secret.Username = "writer" })
		assert.Contains(t, f.deploy().Reason, "permission denied for schema public")
		f.exec("GRANT CREATE ON SCHEMA public TO writer")
		f.put(9, insert("a"))
		require.NoError(t, f.sweep())
		assert.Equal(t, "a", f.keys())
		assert.Equal(t, []string{"a"}, f.column("SELECT k FROM items"))
	})

	t.Run("memory is flat", func(t *testing.T) {
		var object bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&object, gzip.BestSpeed)
		for n := range 200_000 { // 120 MB
			_, _ = io.WriteString(zip, change("insert", fmt.Sprint(n), n, `"`+strings.Repeat("x", 450)+`"`))
		}
		require.NoError(t, zip.Close())
		f := server.newFunction(t)
		held := func() uint64 {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			return memory.HeapAlloc
		}
		before := held()
		most, loaded := make(chan uint64), make(chan struct{})
		go func() {
			for seen := before; ; seen = max(seen, held()) {
				select {
				case <-loaded:
					most <- seen
					return
				case <-time.After(100 * time.Millisecond):
				}
			}
		}()
		f.deliver(object.String())
		close(loaded)
		assert.Less(t, <-most-before, uint64(48<<20))
	})
}
