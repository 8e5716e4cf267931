package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// A series is a row of the second table: one starhost workload at three input sizes. Size 1 measures the fixed
// cost, which is subtracted from the other two.
type series struct {
	name, title         string
	unit                string
	maxSize             int  // the middle size is maxSize/10
	expectsConstantTime bool // the workload does not depend on the size, so neither should its time
	setUp               func(p *project, n int) (measureFunc, error)
}

// A seriesResult holds the time and peak memory of a series at each size, or its error.
type seriesResult struct {
	series
	sizes          [3]int
	seconds, bytes [3]float64
	err            error
}

func (s series) runSeries(h *harness, timing timingConfig, sizeDivisor int) seriesResult {
	defer h.removeProjects()
	large := max(s.maxSize/sizeDivisor, 4)
	result := seriesResult{series: s, sizes: [3]int{1, max(large/10, 2), large}}
	result.err = result.measureSizes(h, timing)
	return result
}

func (result *seriesResult) measureSizes(h *harness, p timingConfig) (err error) {
	sampleSets := make([]*sampleSet, len(result.sizes))
	for i, size := range result.sizes {
		name, setUp := fmt.Sprint("size ", size), func(p *project) (measureFunc, error) { return result.setUp(p, size) }
		if result.bytes[i], err = h.newProject().measurePeakMemory(name, setUp); err != nil {
			return err
		}
		if sampleSets[i], err = h.newProject().newSampleSet(name, setUp); err != nil {
			return err
		}
	}
	// Use fewer rounds: the largest sizes are slow, and classifying growth needs less precision.
	p.roundCount, p.warmUpDuration = (p.roundCount+2)/3, p.sampleDuration
	if err := p.collectInterleaved(h.ctx, sampleSets); err != nil {
		return err
	}
	for i, samples := range sampleSets {
		result.seconds[i] = samples.getMedian()
	}
	return nil
}

// measurePeakMemory runs the workload once without timing it, and returns the peak resident bytes of its
// largest process.
func (p *project) measurePeakMemory(name string, setUp setupFunc) (float64, error) {
	p.peakFile = filepath.Join(filepath.Dir(p.dir), "peak")
	samples, err := p.newSampleSet(name, setUp)
	if err == nil {
		_, err = samples.collectSample(p.ctx, 0)
	}
	if p.runCleanups(); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(p.peakFile)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(string(text), 64)
}

// computeUnitCosts returns the marginal cost per unit relative to size 1, at the middle and the largest size.
func (result seriesResult) computeUnitCosts(costs [3]float64) (middle, large float64) {
	unitCostAt := func(i int) float64 { return max(0, costs[i]-costs[0]) / float64(result.sizes[i]-1) }
	return unitCostAt(1), unitCostAt(2)
}

// isSuperlinear reports whether the cost per unit at the largest size is more than twice that at the middle size.
func (result seriesResult) isSuperlinear(costs [3]float64) bool {
	// An increase of less than 25% at the middle size may be noise, so it is rounded up to 25%.
	costs[1] = max(costs[1], 1.25*costs[0])
	middle, large := result.computeUnitCosts(costs)
	return large > 2*middle
}

// classifyGrowth returns the growth class of the series. Unexpected classes are in Markdown bold.
func (result seriesResult) classifyGrowth() string {
	switch grows := result.seconds[2] > 2*result.seconds[0]; {
	case result.isSuperlinear(result.seconds):
		return "**superlinear time**"
	case result.isSuperlinear(result.bytes):
		return "**superlinear memory**"
	case grows && result.expectsConstantTime:
		return "**not constant**"
	case grows:
		return "linear"
	}
	return "constant"
}
