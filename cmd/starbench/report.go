package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A report holds the results of one benchmark run.
type report struct {
	command, machine  string
	versions          []string
	roundCount        int
	comparisonResults []comparisonResult
	seriesResults     []seriesResult
}

// joinErrors joins the failures of all rows.
func (r *report) joinErrors() error {
	var errs []error
	for _, result := range r.comparisonResults {
		if result.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", result.name, result.err))
		}
	}
	for _, result := range r.seriesResults {
		if result.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", result.name, result.err))
		}
	}
	return errors.Join(errs...)
}

func (r *report) formatMarkdown() string {
	var b strings.Builder
	if len(r.comparisonResults) > 0 {
		r.writeComparisonTable(&b)
	}
	if len(r.seriesResults) > 0 {
		r.writeSeriesTable(&b)
	}
	fmt.Fprintf(&b, "- Command: `%s`\n- Machine: %s\n- Versions: %s\n", r.command, r.machine, strings.Join(r.versions, ", "))
	return b.String()
}

func (r *report) writeComparisonTable(b *strings.Builder) {
	rows := [][]string{{"Workload", "starhost", "Baseline", "Ratio", "Ratio range", "Required", "Goal", "Other results"}}
	var skipped []string
	for _, result := range r.comparisonResults {
		rows = append(rows, result.formatCells())
		for _, reason := range result.skipReasons {
			if line := "- **" + strings.Join(strings.Fields(reason), " ") + "**\n"; !slices.Contains(skipped, line) {
				skipped = append(skipped, line)
			}
		}
	}
	writeTable(b, rows)
	fmt.Fprintf(b, "Values are medians of %d interleaved rounds. "+
		"The baseline of each ratio is the best peer. The ratio range is the minimum and maximum over the rounds.\n\n", r.roundCount)
	if len(skipped) > 0 {
		fmt.Fprintf(b, "A target is not reported as met if a peer of its row was skipped:\n\n%s\n", strings.Join(skipped, ""))
	}
}

func (result comparisonResult) formatCells() []string {
	if result.err != nil {
		return []string{result.title, "**failed**"}
	}
	formatCost := formatSeconds
	if result.kind == memoryRatio {
		formatCost = formatBytes
	}
	baseline, ratio, ratioRange := "no peer", "", ""
	if best := result.findBestBaseline(); best != nil {
		low, high := result.computeRatioRange()
		baseline, ratio, ratioRange = best.name+" "+formatCost(best.getMedian()), "**"+result.formatRatio()+"**", formatNumber(low)+"–"+formatNumber(high)
	}
	var others []string
	for _, samples := range slices.Concat(result.baselineSamples, result.referenceSamples) {
		if samples != result.findBestBaseline() {
			others = append(others, samples.name+" "+formatCost(samples.getMedian()))
		}
	}
	if len(result.skipReasons) > 0 {
		others = append(others, fmt.Sprintf("**%d skipped**", len(result.skipReasons)))
	}
	return []string{result.title, formatCost(result.starhostSamples.getMedian()), baseline, ratio, ratioRange, result.formatTarget(result.requiredRatio), result.formatTarget(result.goalRatio), strings.Join(others, ", ")}
}

// formatRatio returns the ratio with its metric, such as "4.8× as fast".
func (result comparisonResult) formatRatio() string {
	return formatNumber(result.computeMedianRatio()) + "× " + [...]string{timeRatio: "as fast", memoryRatio: "less memory", overheadRatio: "the time", throughputRatio: "the throughput"}[result.kind]
}

func (result comparisonResult) formatTarget(ratio float64) string {
	switch {
	case ratio == 0:
		return ""
	case result.kind == overheadRatio:
		return fmt.Sprintf("≤ %g× %s", ratio, result.formatTargetStatus(ratio))
	}
	return fmt.Sprintf("%g× %s", ratio, result.formatTargetStatus(ratio))
}

func (r *report) writeSeriesTable(b *strings.Builder) {
	rows := [][]string{{"Workload", "Unit", "Sizes", "Time", "Time per unit", "Peak memory", "Memory per unit", "Growth"}}
	for _, result := range r.seriesResults {
		rows = append(rows, result.formatCells())
	}
	writeTable(b, rows)
	b.WriteString("A per-unit cost is the increase over size 1, divided by the number of added units, at the middle size and then at the largest size. " +
		"Growth is superlinear if that cost more than doubles. Peak memory is that of the largest process.\n\n")
}

func (result seriesResult) formatCells() []string {
	sizes := joinFormatted(result.sizes[:], " / ", formatCount)
	if result.err != nil {
		return []string{result.title, result.unit, sizes, "**failed**"}
	}
	formatUnitCosts := func(costs [3]float64, format func(float64) string) string {
		middle, large := result.computeUnitCosts(costs)
		return format(middle) + " → " + format(large)
	}
	return []string{
		result.title, result.unit, sizes,
		joinFormatted(result.seconds[:], " / ", formatSeconds), formatUnitCosts(result.seconds, formatSeconds),
		joinFormatted(result.bytes[:], " / ", formatBytes), formatUnitCosts(result.bytes, formatBytes), result.classifyGrowth(),
	}
}

func joinFormatted[T any](values []T, separator string, format func(T) string) string {
	formatted := make([]string, len(values))
	for i, v := range values {
		formatted[i] = format(v)
	}
	return strings.Join(formatted, separator)
}

// writeTable writes a Markdown table whose header is rows[0]. Shorter rows are padded with empty cells.
func writeTable(b *strings.Builder, rows [][]string) {
	width := len(rows[0])
	for i, row := range rows {
		fmt.Fprintf(b, "| %s |%s\n", strings.Join(row, " | "), strings.Repeat(" |", width-len(row)))
		if i == 0 {
			b.WriteString(strings.Repeat("|---", width) + "|\n")
		}
	}
	b.WriteString("\n")
}

// formatNumber formats value with three significant digits, or as an integer if it is 1,000 or more.
func formatNumber(value float64) string {
	if value >= 999.5 {
		return formatCount(int(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func formatCount(count int) string {
	if count < 1000 {
		return strconv.Itoa(count)
	}
	return fmt.Sprintf("%s,%03d", formatCount(count/1000), count%1000)
}

func formatSeconds(seconds float64) string {
	return formatWithUnit(seconds*1e9, "ns", "µs", "ms", "s")
}

func formatBytes(bytes float64) string { return formatWithUnit(bytes, "B", "kB", "MB", "GB") }

// formatWithUnit formats value in the largest suitable unit. Each of units is 1,000 times the previous one.
func formatWithUnit(value float64, units ...string) string {
	for value = math.Round(value); value >= 999.5 && len(units) > 1; value /= 1000 {
		units = units[1:]
	}
	return formatNumber(value) + " " + units[0]
}
