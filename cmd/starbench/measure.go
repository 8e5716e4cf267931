package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A measureFunc runs a workload once and validates its result. It returns the cost in seconds or bytes,
// excluding the validation.
type measureFunc func() (float64, error)

// A timingConfig sets the number and duration of samples.
type timingConfig struct {
	roundCount     int
	warmUpDuration time.Duration // the duration of one discarded sample that warms up caches and JIT compilers
	sampleDuration time.Duration
}

// A sampleSet holds a measureFunc and its samples, one per round.
type sampleSet struct {
	name    string
	measure measureFunc
	samples []float64
}

func (s *sampleSet) getMedian() float64 { return computeMedian(s.samples) }

// collectInterleaved adds one sample to each of sampleSets per round, so that a change in machine speed
// affects them all. The order rotates by one each round.
func (c timingConfig) collectInterleaved(ctx context.Context, sampleSets []*sampleSet) error {
	for _, set := range sampleSets {
		if _, err := set.collectSample(ctx, c.warmUpDuration); err != nil {
			return err
		}
	}
	for round := range c.roundCount {
		for i := range sampleSets {
			set := sampleSets[(round+i)%len(sampleSets)]
			cost, err := set.collectSample(ctx, c.sampleDuration)
			if err != nil {
				return err
			}
			set.samples = append(set.samples, cost)
		}
	}
	return nil
}

// collectSample calls measure repeatedly for duration, and at least once. It returns the median cost.
func (s *sampleSet) collectSample(ctx context.Context, duration time.Duration) (float64, error) {
	var costs []float64
	for startTime := time.Now(); len(costs) == 0 || time.Since(startTime) < duration; {
		cost, err := s.measure()
		if err := errors.Join(ctx.Err(), err); err != nil {
			return 0, fmt.Errorf("%s: %w", s.name, err)
		}
		costs = append(costs, cost)
	}
	return computeMedian(costs), nil
}

func computeMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
