//go:build linux

package main

import (
	"fmt"
)

const (
	chartTop = `<svg xmlns="http://www.w3.org/2000/svg" width="660" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="22" font-size="14">The default pipeline: times less CPU than the fastest baseline (x86-64)</text>
`
	chartBar = `<text x="%d" y="%d" text-anchor="end">%s</text>` +
		`<rect x="%d" y="%d" width="%.0f" height="14" fill="#2b7bba"/><text x="%.0f" y="%d">%.1fx</text>` + "\n"
	chartEnd = `<path d="M%.0f %d V%d" stroke="black" stroke-dasharray="3"/>` +
		`<text x="%.0f" y="%d" text-anchor="middle">1x</text>` + "\n</svg>\n"
)

// drawChart draws a bar for each row of the default pipeline.
func drawChart(results []result) []byte {
	const left, top, step, width = 120, 40, 20, 480.0
	most := 1.0
	for _, r := range results {
		most = max(most, r.ratio())
	}
	bottom := top + step*len(results)
	svg := fmt.Appendf(nil, chartTop, bottom+25)
	for i, r := range results {
		y := top + step*i
		bar := r.ratio() / most * width
		svg = fmt.Appendf(svg, chartBar, left-8, y+11, r.input(), left, y, bar, left+bar+5, y+11, r.ratio())
	}
	even := left + width/most
	return fmt.Appendf(svg, chartEnd, even, top-4, bottom, even, bottom+14)
}
