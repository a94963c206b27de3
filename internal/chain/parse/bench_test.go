package parse

import "testing"

// BenchmarkLine times each format on its examples that parse. test/bench races whole programs.
func BenchmarkLine(b *testing.B) {
	for _, s := range suites {
		p := compiled(b, s.format, s.spec)
		var lines [][]byte
		for _, e := range s.examples {
			if _, err := p.Line([]byte(e.text)); err == nil {
				lines = append(lines, []byte(e.text))
			}
		}
		b.Run(s.format, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				_, _ = p.Line(lines[i%len(lines)])
			}
		})
	}
}
