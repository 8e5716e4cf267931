//go:build !linux

package sandbox

import (
	"os"
	"os/signal"
	"syscall"
)

func getExecutablePath() (string, error) { return os.Executable() }

func getChildAttributes() *syscall.SysProcAttr { return nil }

func openParentInput() *os.File { return os.Stdin }

// confineProcess only ignores Ctrl-C, which the parent handles.
func confineProcess(int64) error {
	signal.Ignore(os.Interrupt)
	return nil
}
