// Package endurance contains only tests, which verify the guarantees of docs/guarantees.md
// against a Host and the compiled binary. The tests run on Linux, in child processes with
// a memory limit and a timeout. STARHOST_FULL=1 selects the full iteration counts.
package endurance
