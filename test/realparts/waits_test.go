//go:build realparts && linux

package realparts

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/sample"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// wait runs the command, and reports its time and its own peak memory, which leaves out the compiler's and CDK's.
func wait(b *testing.B, name string, args ...string) {
	cmd := CLI(b, args...)
	var said strings.Builder
	cmd.Stderr = &said
	began := time.Now()
	require.NoError(b, cmd.Start())
	done, peak := make(chan error), 0.0
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			require.NoError(b, err, said.String())
			b.ReportMetric(time.Since(began).Seconds(), name+"-s")
			b.ReportMetric(peak/1024, name+"-MiB")
			return
		case <-time.After(20 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if match := highWater.FindSubmatch(status); match != nil {
				peak, _ = strconv.ParseFloat(string(match[1]), 64)
			}
		}
	}
}

// BenchmarkWaits times what a user waits for. Every command but preview includes one warm synth.
func BenchmarkWaits(b *testing.B) {
	server := startPostgres(b)
	CLI(b, "run", "-o", b.TempDir(), "--postgres", server.newDatabase()).Must()
	for _, size := range []int{10, 100_000, 1_000_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			write := func(line func(sample.Change) string) string {
				file, err := os.Create(filepath.Join(b.TempDir(), "input"))
				require.NoError(b, err)
				defer file.Close()
				out, table := bufio.NewWriter(file), sample.NewTable(1, sample.Small, 1<<40)
				for range size {
					fmt.Fprintln(out, line(table.Next()))
					clear(table.Items)
				}
				require.NoError(b, out.Flush())
				return file.Name()
			}
			changes := write(func(c sample.Change) string { return string(c.Record()) })
			items := write(func(c sample.Change) string { return `{"Item":` + string(sample.Typed(c.Item)) + `}` })
			for b.Loop() {
				lake, quarantine := b.TempDir(), b.TempDir()
				wait(b, "preview", "preview", changes)
				wait(b, "run", "run", "-o", lake, changes)
				wait(b, "backfill", "run", "-o", b.TempDir(), items)
				wait(b, "load", "load", "--local", lake, "--postgres", server.newDatabase())
				CLI(b, "run", "-o", quarantine, "-c", Temp(b, "failing.yaml", `steps: [where: 'error("no")']`), changes).Must()
				wait(b, "replay", "replay", "--local", quarantine, "-c", os.DevNull)
			}
		})
	}
}
