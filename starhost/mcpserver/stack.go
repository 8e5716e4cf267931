package mcpserver

// growStack grows the calling goroutine's stack, in one step, to the size that a call usually needs. The SDK
// starts a goroutine for each request, whose stack the runtime would otherwise grow and copy several times.
// Without it, BenchmarkCall takes about 15% more CPU time for 1 row.
func growStack() { reserveLargeFrame(0) }

//go:noinline
func reserveLargeFrame(index int) byte {
	if index == 0 {
		return 0 // the frame is reserved but never written
	}
	var frame [24 << 10]byte
	return frame[index]
}
