package command

import (
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// cancelGracePeriod is how long a command may keep running after its context is cancelled.
const cancelGracePeriod = 3 * time.Second

// superviseCommand calls run in a goroutine, followed by the cleanup functions. It abandons the goroutine
// if that is still running cancelGracePeriod after cancellation, as when it is blocked on a full pipe.
func (c *Console) superviseCommand(cmd *cobra.Command, run func() error) error {
	if err := c.beginCommand(cmd); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		err := run()
		c.runCleanups()
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-cmd.Context().Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(cancelGracePeriod):
		return ExitStatus(1) // print nothing, because the command may be blocked on its streams
	}
}

// AddCleanup registers fn to run when the command ends. The functions run in reverse order of registration.
func (c *Console) AddCleanup(fn func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, fn)
}

func (c *Console) runCleanups() {
	c.mu.Lock()
	cleanups := c.cleanups
	c.cleanups = nil
	c.mu.Unlock()
	for _, fn := range slices.Backward(cleanups) {
		_ = fn() // the exit status is already determined
	}
}
