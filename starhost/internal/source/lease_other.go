//go:build !linux

package source

import "os"

// acquireLease cannot detect writers on this platform, so readers wait until a file has been
// unchanged for stableDuration.
func acquireLease(*os.File) writerStatus { return writersUnknown }

func releaseLease(*os.File) {}
