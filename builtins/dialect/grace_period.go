package dialect

import "time"

// workerIdleTimeout is how long a worker goroutine waits for another job before it exits.
const workerIdleTimeout = maxIdlePolls * pollInterval

func (r *Run) needsWorker() bool { return r.runner.GracePeriod > 0 && r.parent == nil && !r.isOnWorker }

// RunWithGracePeriod calls work, which runs script code on r, and returns its result. If [Runner.GracePeriod] is positive,
// work runs on a worker goroutine. If it has not returned about that long after r was stopped, the result is
// r's stop error and the goroutine is abandoned. A stop takes effect only between interpreter steps, and one
// step, such as == on lists with shared elements, can take exponential time. [Run.CallFunction] applies this itself.
func RunWithGracePeriod[T any](r *Run, work func() (T, error)) (zero T, _ error) {
	if !r.needsWorker() {
		return work()
	}
	var result T
	done := make(chan error, 1)
	r.isOnWorker = true
	r.runner.submitJob(func() {
		var err error
		result, err = work()
		done <- err
	})

	ticker := time.NewTicker(max(r.runner.GracePeriod/2, pollInterval))
	defer ticker.Stop()
	for stoppedTickCount := 0; stoppedTickCount <= 2; {
		select {
		case err := <-done:
			r.isOnWorker = false
			return result, err
		case <-ticker.C:
		}
		if r.checkDeadline(); r.GetStopError() != nil {
			stoppedTickCount++
		}
	}
	r.abandoned.Store(true)
	stopErr := *r.stopErr.Load()
	stopErr.Message += ", inside one operation that cannot be interrupted"
	return zero, &stopErr
}

// submitJob runs job on a worker goroutine. It prefers an idle worker, whose stack has already grown.
func (r *Runner) submitJob(job func()) {
	select {
	case r.jobs <- job:
	default:
		go func() {
			for {
				job()
				select {
				case job = <-r.jobs:
				case <-time.After(workerIdleTimeout):
					return
				case <-r.closing:
					return
				}
			}
		}()
	}
}
