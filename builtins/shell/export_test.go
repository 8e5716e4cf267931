package shell

// IsRunning reports whether [Process.WaitForExit] would block.
func (p *Process) IsRunning() bool { return p.isRunning() }

// GetPID returns the command's process ID.
func (p *Process) GetPID() int { return p.pid }
