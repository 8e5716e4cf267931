package source

import (
	"fmt"
	"sync"
)

// A warningReporter passes each error to warn once, until its key is cleared.
type warningReporter struct {
	warn func(error)

	mu         sync.Mutex
	activeKeys map[string]bool
}

// reportWarning reports err, prefixed with summary, unless key already has an active
// warning. A nil err clears key.
func (w *warningReporter) reportWarning(key, summary string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.activeKeys, key)
	} else if !w.activeKeys[key] && w.warn != nil {
		w.activeKeys[key] = true
		w.warn(fmt.Errorf("%s: %w", summary, err))
	}
}
