package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// signalChildren sends signal to each child process whose environment contains envEntry. It ignores errors,
// which only mean that a thread or a child has exited.
func signalChildren(envEntry string, signal os.Signal) {
	childListFiles, _ := filepath.Glob("/proc/self/task/*/children")
	for _, childListFile := range childListFiles {
		childIDs, _ := os.ReadFile(childListFile)
		for id := range strings.FieldsSeq(string(childIDs)) {
			pid, _ := strconv.Atoi(id)
			// Open the process handle before reading its environment, so that PID reuse cannot misdirect the signal.
			child, _ := os.FindProcess(pid)
			if environ, _ := os.ReadFile("/proc/" + id + "/environ"); slices.Contains(strings.Split(string(environ), "\x00"), envEntry) {
				_ = child.Signal(signal)
			}
			_ = child.Release()
		}
	}
}
