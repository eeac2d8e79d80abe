//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"html"
)

// The chart has no background, so its colours are middle tones that show on white and on near-black alike.
const (
	inkColour      = "#747d88"
	gatewayColour  = "#2f81f7"
	baselineColour = "#c9711a"

	chartWidth = 760
	plotLeft   = 200
	plotWidth  = 500 // from nothing to the limit
	plotTop    = 72
	rowHeight  = 48
	barHeight  = 16
)

var series = []struct{ system, legend, colour string }{
	{gateway, "Oncehook", gatewayColour},
	{baseline, "A transaction per delivery or publish", baselineColour},
}

// chart draws each workload's shares of the limit as bars.
func chart(results []result) []byte {
	var svg bytes.Buffer
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	const title = "Throughput as a share of the same HTTP calls with no Kafka"
	bottom := plotTop + rowHeight*len(results)

	add(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Helvetica, Arial, sans-serif" font-size="14" fill="%[3]s">`,
		chartWidth, bottom+32, inkColour)
	add(`<title>%s</title>`, title)
	add(`<text x="%d" y="24" font-size="16" font-weight="bold">%s</text>`, plotLeft, title)
	for quarter, label := range []string{"0", "25%", "50%", "75%", "the limit"} {
		x := plotLeft + plotWidth*quarter/4
		add(`<path d="M%d %dV%d" stroke="%s" stroke-opacity="0.25"/>`, x, plotTop-4, bottom, inkColour)
		add(`<text x="%d" y="%d" font-size="12" text-anchor="middle">%s</text>`, x, bottom+18, label)
	}
	for row, r := range results {
		add(`<text x="%d" y="%d" text-anchor="end">%s</text>`, plotLeft-12, plotTop+rowHeight*row+barHeight+10, html.EscapeString(r.name))
	}
	for i, s := range series {
		if _, measured := results[0].of[s.system]; !measured {
			continue
		}
		add(`<rect x="%d" y="40" width="12" height="12" rx="2" fill="%s"/>`, plotLeft+110*i, s.colour)
		add(`<text x="%d" y="51">%s</text>`, plotLeft+110*i+18, s.legend)
		for row, r := range results {
			share := r.of[s.system].share
			width, y := min(share, 1.02)*plotWidth, plotTop+rowHeight*row+4+(barHeight+2)*i
			add(`<rect x="%d" y="%d" width="%.1f" height="%d" rx="2" fill="%s"/>`, plotLeft, y, width, barHeight, s.colour)
			add(`<text x="%.1f" y="%d" font-size="13" font-weight="bold" fill="%s">%s</text>`, plotLeft+width+6, y+13, s.colour, percent(share))
		}
	}
	add(`</svg>`)
	return svg.Bytes()
}

func percent(share float64) string {
	if share < 0.0995 {
		return fmt.Sprintf("%.1f%%", share*100)
	}
	return fmt.Sprintf("%.0f%%", share*100)
}
