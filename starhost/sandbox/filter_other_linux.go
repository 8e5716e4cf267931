//go:build !amd64 && !arm64

package sandbox

// filterSystemCalls does nothing, because there is no system call allowlist for this architecture.
func filterSystemCalls() {}
