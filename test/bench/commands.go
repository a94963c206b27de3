//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// printStart adds a row to the table of printCosts.
func (s *services) printStart(ctx context.Context, dir string) error {
	times := make([][]time.Duration, len(contenders))
	for range 3 * *rounds {
		for i, contender := range contenders {
			began := time.Now()
			in, err := s.start(ctx, dir, contender, "forward")
			if err != nil {
				return err
			}
			times[i] = append(times[i], time.Since(began))
			in.Stop()
		}
	}
	fmt.Print("| Start to first poll, ms |")
	for _, taken := range times {
		fmt.Printf(" %.1f |", median(taken).Seconds()*1000)
	}
	fmt.Println()
	return nil
}

// edit is one change to each document, as tailrace's steps and as a jq program.
type edit struct{ name, steps, jq string }

var edits = []edit{
	{"add", `[add: {source: orders}]`, `.source = "orders"`},
	{"where and set", `[where: .qty > 2, set: {cents: .total * 100}]`, `select(.qty > 2) | .cents = .total * 100`},
}

func printPreview(ctx context.Context, dir string) error {
	printHeader("Seconds for 30 MB", "`preview`", "jq", "Against jq")
	file := filepath.Join(dir, "input")
	for _, shape := range []string{"small", "nested", "wide†"} {
		var input []byte
		for dice := rand.New(rand.NewPCG(3, 0)); len(input) < 30e6; {
			input = append(input, "{"+shapes[shape](dice)+"}\n"...)
		}
		if err := os.WriteFile(file, input, 0o644); err != nil {
			return err
		}
		for _, e := range edits {
			ours, theirs, err := e.time(ctx, dir, file)
			if err != nil {
				return err
			}
			fmt.Printf("| %s, %s | %.2f | %.2f | **%.1fx** |\n", e.name, shape, ours, theirs, theirs/ours)
		}
	}
	return nil
}

// time returns the median wall seconds of preview and of jq, once it has seen that they agree.
func (e edit) time(ctx context.Context, dir, file string) (ours, theirs float64, err error) {
	config := filepath.Join(dir, "pipeline.yaml")
	if err := os.WriteFile(config, []byte("source: {direct: {}}\nsteps: "+e.steps), 0o644); err != nil {
		return 0, 0, err
	}
	commands := [2][]string{
		{filepath.Join(dir, "tailrace"), "preview", "-c", config, file},
		{tool("tools/bin/jq"), "-c", e.jq, file},
	}
	var outputs [2][]byte
	for i, words := range commands {
		if outputs[i], err = exec.CommandContext(ctx, words[0], words[1:]...).Output(); err != nil {
			return 0, 0, err
		}
	}
	if err := sameLines(outputs[0], outputs[1]); err != nil {
		return 0, 0, fmt.Errorf("jq: %w", err)
	}
	var times [2][]time.Duration
	for range *rounds {
		for i, words := range commands {
			began := time.Now()
			if err := exec.CommandContext(ctx, words[0], words[1:]...).Run(); err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	return median(times[0]).Seconds(), median(times[1]).Seconds(), nil
}
