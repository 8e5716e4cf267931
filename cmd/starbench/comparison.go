package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// A comparison is a row of the first table: one workload, run by starhost and by other implementations.
type comparison struct {
	name, title string
	kind        ratioKind
	// requiredRatio and goalRatio are the targets for the ratio. Zero means no target.
	requiredRatio, goalRatio float64
	setUpStarhost            setupFunc
	// The ratio is computed against the best of baselines. references are only displayed.
	baselines, references []implementation
}

// A ratioKind selects the metric of a comparison and the direction of its ratio.
type ratioKind int

const (
	timeRatio       ratioKind = iota // the best peer's time divided by starhost's
	memoryRatio                      // the best peer's memory divided by starhost's
	overheadRatio                    // starhost's time divided by a lower bound; lower is better
	throughputRatio                  // starhost's time in the baseline configuration divided by its time in the measured one
)

// A setupFunc prepares a workload in an empty project, and returns the function that measures it.
type setupFunc func(*project) (measureFunc, error)

type implementation struct {
	name  string
	setUp setupFunc
}

// A comparisonResult holds the samples of a comparison, or its error.
type comparisonResult struct {
	comparison
	starhostSamples                   *sampleSet
	baselineSamples, referenceSamples []*sampleSet
	skipReasons                       []string // one message for each implementation that was skipped
	err                               error
}

func (c comparison) runComparison(h *harness, timing timingConfig) comparisonResult {
	defer h.removeProjects()
	result := comparisonResult{comparison: c}
	result.err = result.setUpImplementations(h)
	if result.err == nil {
		result.err = timing.collectInterleaved(h.ctx, slices.Concat([]*sampleSet{result.starhostSamples}, result.baselineSamples, result.referenceSamples))
	}
	return result
}

// setUpImplementations creates a sampleSet for starhost and for each available implementation.
func (result *comparisonResult) setUpImplementations(h *harness) (err error) {
	if result.starhostSamples, err = h.newProject().newSampleSet("starhost", result.setUpStarhost); err != nil {
		return err
	}
	for index, candidate := range slices.Concat(result.baselines, result.references) {
		samples, err := h.newProject().newSampleSet(candidate.name, candidate.setUp)
		switch {
		case errors.Is(err, errUnavailable):
			result.skipReasons = append(result.skipReasons, err.Error())
		case err != nil:
			return err
		case index < len(result.baselines):
			result.baselineSamples = append(result.baselineSamples, samples)
		default:
			result.referenceSamples = append(result.referenceSamples, samples)
		}
	}
	return nil
}

// newSampleSet creates the project and home directories, and calls setUp.
func (p *project) newSampleSet(name string, setUp setupFunc) (*sampleSet, error) {
	if err := errors.Join(os.MkdirAll(p.dir, 0o700), os.MkdirAll(p.home, 0o700)); err != nil {
		return nil, err
	}
	measure, err := setUp(p)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &sampleSet{name: name, measure: measure}, nil
}

// findBestBaseline returns the baseline with the lowest median, or nil if there is none or the comparison failed.
func (result comparisonResult) findBestBaseline() (best *sampleSet) {
	if result.err != nil {
		return nil
	}
	for _, samples := range result.baselineSamples {
		if best == nil || samples.getMedian() < best.getMedian() {
			best = samples
		}
	}
	return best
}

func (k ratioKind) computeRatio(starhostCost, baselineCost float64) float64 {
	if k == overheadRatio {
		return starhostCost / baselineCost
	}
	return baselineCost / starhostCost
}

func (result comparisonResult) computeMedianRatio() float64 {
	return result.kind.computeRatio(result.starhostSamples.getMedian(), result.findBestBaseline().getMedian())
}

// computeRatioRange returns the minimum and maximum of the per-round ratios.
func (result comparisonResult) computeRatioRange() (low, high float64) {
	var ratios []float64
	for i, baselineCost := range result.findBestBaseline().samples {
		ratios = append(ratios, result.kind.computeRatio(result.starhostSamples.samples[i], baselineCost))
	}
	return slices.Min(ratios), slices.Max(ratios)
}

// formatTargetStatus returns "met", "**not met**" or "unknown" for the ratio target. It never returns "met" if
// a peer was skipped, because that peer might have been the best.
func (result comparisonResult) formatTargetStatus(target float64) string {
	switch {
	case result.findBestBaseline() == nil:
		return "unknown"
	case result.kind == overheadRatio && result.computeMedianRatio() > target, result.kind != overheadRatio && result.computeMedianRatio() < target:
		return "**not met**"
	case len(result.skipReasons) > 0:
		return "unknown"
	}
	return "met"
}
