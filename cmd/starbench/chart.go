package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

const chartTitle = "starhost compared with the best peer for each workload"

// The chart has a transparent background, and these colors are legible on both light and dark pages.
const (
	foregroundColor = "#757d87"
	betterColor     = "#2f81f7"
	worseColor      = "#d9730d"
)

// The chart's layout, in pixels.
const (
	chartWidth = 860
	plotLeft   = 270
	plotRight  = 700
	plotTop    = 56
	rowHeight  = 40
	barHeight  = 18
)

// drawChart returns an SVG with a bar for each ratio against a peer, on a
// logarithmic axis, or "" if there is no such ratio.
func drawChart(results []comparisonResult) string {
	results = slices.DeleteFunc(slices.Clone(results), func(result comparisonResult) bool {
		return result.findBestBaseline() == nil || result.kind != timeRatio && result.kind != memoryRatio
	})
	if len(results) == 0 {
		return ""
	}
	minRatio, maxRatio := 1.0, 2.0
	for _, result := range results {
		minRatio, maxRatio = min(minRatio, result.computeMedianRatio()), max(maxRatio, result.computeMedianRatio())
	}
	ratioToX := func(ratio float64) float64 {
		return plotLeft + (plotRight-plotLeft)*math.Log(ratio/minRatio)/math.Log(maxRatio/minRatio)
	}
	bottom := plotTop + rowHeight*len(results)

	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, Helvetica, Arial, sans-serif" font-size="14" fill="%s">`+"\n", chartWidth, bottom+56, foregroundColor)
	drawText := func(ratioToX float64, y int, attributes, content string) {
		fmt.Fprintf(&b, `<text x="%.1f" y="%d" %s>%s</text>`+"\n", ratioToX, y, attributes, html.EscapeString(content))
	}
	fmt.Fprintf(&b, "<title>%s</title>\n", chartTitle)
	drawText(12, 28, `font-size="17" font-weight="600"`, chartTitle)
	for _, tick := range []float64{0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000} {
		if tick < minRatio || tick > maxRatio {
			continue
		}
		opacity := 0.2
		if tick == 1 {
			opacity = 1
		}
		fmt.Fprintf(&b, `<path d="M%.1f %dV%d" stroke="%s" stroke-opacity="%g"/>`+"\n", ratioToX(tick), plotTop-4, bottom, foregroundColor, opacity)
		drawText(ratioToX(tick), bottom+18, `text-anchor="middle" font-size="12"`, fmt.Sprintf("%g×", tick))
	}
	drawText((plotLeft+plotRight)/2, bottom+42, `text-anchor="middle" font-size="12"`, "Logarithmic scale. A ratio of 1× means equal performance.")
	for i, result := range results {
		middle, color := plotTop+rowHeight*i+rowHeight/2, betterColor
		if result.computeMedianRatio() < 1 {
			color = worseColor
		}
		left, right := ratioToX(min(1, result.computeMedianRatio())), ratioToX(max(1, result.computeMedianRatio()))
		baselineLabel := "vs. " + result.findBestBaseline().name
		if len(result.skipReasons) > 0 {
			baselineLabel += fmt.Sprintf(" (%d skipped)", len(result.skipReasons))
		}
		drawText(plotLeft-14, middle+5, `text-anchor="end"`, result.title)
		fmt.Fprintf(&b, `<rect x="%.1f" y="%d" width="%.1f" height="%d" rx="2" fill="%s"/>`+"\n", left, middle-barHeight/2, right-left, barHeight, color)
		drawText(right+8, middle-1, `font-weight="600" fill="`+color+`"`, result.formatRatio())
		drawText(right+8, middle+13, `font-size="12"`, baselineLabel)
	}
	return b.String() + "</svg>\n"
}
