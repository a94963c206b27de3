package stream_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/local/mapping"
	"github.com/tailrace-dev/tailrace/internal/sample"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/generate"
)

// These include the fake Firehose, and are for profiles. test/bench compares whole processes.

var shapes = map[string]sample.Shape{"small": sample.Small, "order": generate.Order, "text": generate.Text}

var chains = map[string]config.Chain{
	"plain":    {},
	"hash":     {Redact: config.Redact{Hash: []config.Path{"email"}}},
	"patterns": {Redact: config.Redact{Patterns: []config.Pattern{config.Email}}},
	"add":      {Steps: []config.Step{config.Add("source", "orders")}},
	"steps": {
		Redact:     config.Redact{Drop: []config.Path{"card.number"}, Hash: []config.Path{"email"}},
		Steps:      []config.Step{config.Where(`.item.qty > 2`), config.Set("item.cents", ".item.total * 100")},
		RunStepsIn: config.InForwarder,
	},
}

func changes(shape sample.Shape) (records [][]byte) {
	for table, size := sample.NewTable(1, shape, 50), 0; size < 2<<20; size += len(records[len(records)-1]) {
		records = append(records, table.Next().Record())
	}
	return records
}

func benchmark(b *testing.B, role wiring.Role, event func(*testing.B, [][]byte) []byte) {
	for chainName, chain := range chains {
		for shapeName, shape := range shapes {
			b.Run(chainName+"/"+shapeName, func(b *testing.B) {
				records := changes(shape)
				event := event(b, records)
				w := newWorld(b, role, chain)
				w.discard = true
				b.SetBytes(int64(len(event)))
				for b.Loop() {
					_, err := w.invoke(event)
					require.NoError(b, err)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/record")
			})
		}
	}
}

func BenchmarkForward(b *testing.B) {
	benchmark(b, wiring.Forward, func(_ *testing.B, records [][]byte) []byte { return mapping.AppendEvent(nil, records) })
}

func BenchmarkTransform(b *testing.B) {
	benchmark(b, wiring.Transform, func(b *testing.B, records [][]byte) []byte {
		w := newWorld(b, wiring.Forward, config.Chain{})
		w.forward(records...)
		var put []string
		for _, data := range w.records {
			put = append(put, string(data))
		}
		return firehoseEvent(put...)
	})
}
