//go:build realparts && linux

package realparts

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/sample"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

// BenchmarkVerify times a first backfill, a verify of its lake, the same backfill again, and one into a used lake.
func BenchmarkVerify(b *testing.B) {
	CLI(b, "run", "-o", b.TempDir()).Must()
	for _, size := range []int{1_000_000, 10_000_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			exported := b.TempDir()
			w := export.NewWriter(exported, record.Origin{
				Export: strings.Replace(sample.StreamARN, "/stream/", "/export/", 1), Time: record.TimeOf(time.Now()),
			})
			dice := rand.New(rand.NewPCG(1, 1))
			for n := range size {
				item := fmt.Sprintf(`{"pk":"customer#%d","sk":"order#%d",%s}`, n/4, n, sample.Small(dice))
				require.NoError(b, w.Add(fmt.Appendf(nil, `{"Item":%s}`, sample.Typed(item))))
			}
			require.NoError(b, w.Close())
			for b.Loop() {
				out := b.TempDir()
				wait(b, "first-backfill", "run", "-o", out, exported)
				wait(b, "verify", "verify", "--local", out, exported)
				wait(b, "repeated-backfill", "run", "-o", out, exported)

				used := b.TempDir()
				CLI(b, "run", "-o", used).Must()
				wait(b, "backfill", "run", "-o", used, exported)
			}
		})
	}
}
