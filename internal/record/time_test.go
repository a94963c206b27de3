package record

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATimeIsWrittenAsItsLayoutWouldWriteIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	times := []Time{0, lastTime}
	for range 10_000 {
		times = append(times, Time(random.Int64N(lastTime)))
	}
	for _, moment := range times {
		require.Equal(t, moment.Std().Format(`"2006-01-02T15:04:05.000000Z"`), string(moment.AppendJSON(nil)))
	}
}
