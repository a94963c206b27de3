//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
)

// variant is tailrace doing a job, from the binaries in a folder.
type variant struct{ dir, job string }

// race gives the variants one row's event in turn, and returns their lines and CPU times.
func (s *services) race(ctx context.Context, r row, variants ...variant) (lines [][]byte, cpu []float64, err error) {
	event, records := r.event()
	var runners []runner
	for _, v := range variants {
		next, err := s.newRunner(ctx, v.dir, "tailrace", v.job, event)
		if err != nil {
			return nil, nil, err
		}
		defer next.Stop()
		runners = append(runners, next)
		lines = append(lines, next.output.lines())
	}
	cpu, err = s.takeTurns(runners, records)
	return lines, cpu, err
}

// printRedaction shows what hiding every address costs forward.
func (s *services) printRedaction(ctx context.Context, dir string) error {
	printHeader("CPU µs per record", "No redaction", "`hash: [email]`", "`patterns: [email]`", "Patterns against none")
	for _, r := range rowsOf("forward", full, "nested", "20 KB", "wide†", "escaped†") {
		lines, cpu, err := s.race(ctx, r, variant{dir, "forward"}, variant{dir, "hash"}, variant{dir, "patterns"})
		if err != nil {
			return err
		}
		const domain = "@example.com"
		if !bytes.Contains(lines[0], []byte(domain)) || bytes.Contains(lines[2], []byte(domain)) {
			return fmt.Errorf("%s: the pattern was not shown to hide anything", r.shape)
		}
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %.2fx |\n", r.shape, cpu[0], cpu[1], cpu[2], cpu[2]/cpu[0])
	}
	return nil
}

// printChange compares the functions with those of another commit, which must give the same lines.
func (s *services) printChange(ctx context.Context, dir, before string) error {
	printHeader("CPU µs per record", "Before", "Now", "Now against before")
	for _, r := range []row{
		{"forward", "small", full}, {"forward", "nested", full}, {"forward", "20 KB", full}, {"forward", "small", 1},
		{"hash", "small", full}, {"hash", "nested", full}, {"steps", "nested", full},
		{"newline", "small", full}, {"newline", "small", 1}, {"add", "nested", full},
	} {
		lines, cpu, err := s.race(ctx, r, variant{before, r.job}, variant{dir, r.job})
		if err != nil {
			return err
		}
		if !bytes.Equal(lines[0], lines[1]) {
			return fmt.Errorf("%s: the lines differ", r)
		}
		fmt.Printf("| %s | %.2f | %.2f | %.2fx |\n", r, cpu[0], cpu[1], cpu[1]/cpu[0])
	}
	return nil
}
