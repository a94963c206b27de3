//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/local/firehose"
)

func cells(r result, format string, value func(measurement) float64) string {
	var formatted []string
	for _, m := range r.of {
		formatted = append(formatted, fmt.Sprintf(format, value(m)))
	}
	return strings.Join(formatted, " | ")
}

// Lambda's x86-64 prices in us-east-1. A whole CPU comes with 1,769 MB, so a second of CPU costs
// that many GB-seconds at any smaller size.
const (
	dollarsPerCPUSecond = 0.0000166667 * 1769 / 1024
	dollarsPerRequest   = 0.20 / 1e6
)

func printCosts(results []result) {
	fmt.Println("\n| Full batches | tailrace | Node.js | Python | stock Go |\n|---|--:|--:|--:|--:|")
	for _, r := range results {
		if r.job != "forward" || r.batch != 0 || strings.HasSuffix(r.shape, "*") {
			continue
		}
		fmt.Printf("| Bytes billed over bytes sent, %s | %s |\n", r.shape, cells(r, "%.3f", func(m measurement) float64 {
			return float64(m.bill.Billed) / float64(m.bill.Bytes)
		}))
		fmt.Printf("| Dollars per million records, %s | %s |\n", r.shape, cells(r, "%.4f", func(m measurement) float64 {
			return (firehose.Dollars(m.bill.Billed)+dollarsPerRequest)/float64(r.records)*1e6 + m.cpu*dollarsPerCPUSecond
		}))
	}
	for _, job := range []string{"forward", "steps", "newline", "add"} {
		peaks := result{of: make([]measurement, len(contenders))}
		for _, r := range results {
			for i := 0; r.job == job && i < len(r.of); i++ {
				peaks.of[i].peakMiB = max(peaks.of[i].peakMiB, r.of[i].peakMiB)
			}
		}
		if peaks.of[0].peakMiB > 0 {
			fmt.Printf("| Peak MiB, %s | %s |\n", job, cells(peaks, "%.0f", func(m measurement) float64 { return m.peakMiB }))
		}
	}
}

func drawChart(results []result) []byte {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.batch != 0 })
	const left, top, step, width = 150, 40, 20, 480.0
	most := 1.0
	for _, r := range results {
		most = max(most, r.ratio())
	}
	bottom := top + step*len(results)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="690" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="22" font-size="14">Times less CPU than the fastest of Node.js, Python and stock Go (full batches, x86-64)</text>
`, bottom+25)
	for i, r := range results {
		y, bar := top+step*i, r.ratio()/most*width
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s, %s</text><rect x="%d" y="%d" width="%.0f" height="14" fill="#2b7bba"/><text x="%.0f" y="%d">%.1fx</text>`+"\n",
			left-8, y+11, r.job, r.shape, left, y, bar, left+bar+5, y+11, r.ratio())
	}
	even := left + width/most
	return fmt.Appendf(svg, `<path d="M%.0f %d V%d" stroke="black" stroke-dasharray="3"/><text x="%.0f" y="%d" text-anchor="middle">1x</text>`+"\n</svg>\n", even, top-4, bottom, even, bottom+14)
}
