package state

import "os"

// releaseBoltLock does nothing: closing the file releases bbolt's lock.
func releaseBoltLock(*os.File) {}
