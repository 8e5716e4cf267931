package dialect

import "math"

// noStepLimit is the value of Run.maxSteps for a run without a step limit.
const noStepLimit = math.MaxUint64 / 2

// SetStepLimit lets the run and its children execute at most limit interpreter steps in total, of which earlier runs
// have consumed usedSteps. A limit of 0 means none. It must be called before the run executes code.
func (r *Run) SetStepLimit(limit, usedSteps int64) {
	if r.stepLimit, r.maxSteps = limit, noStepLimit; limit > 0 {
		r.maxSteps = r.initialSteps + uint64(max(limit-usedSteps, 0))
		r.checkDepth()
	}
}

// CountSteps returns the number of steps that the run and its finished children have executed.
func (r *Run) CountSteps() int64 {
	if r.abandoned.Load() { // another goroutine still writes the counter
		return 0
	}
	return int64(r.thread.Steps - r.initialSteps)
}

// checkSteps stops the run if it has exceeded its step limit. The interpreter only allows a check at calls and
// loops, so the run is also checked when its code returns. The outcome therefore depends only on the step count.
func (r *Run) checkSteps() {
	if r.thread.Steps > r.maxSteps {
		r.stopWithError(newLimitError("Do less work in one call.", "the script exceeded its limit of %d steps", r.stepLimit))
	}
}
