package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// runProgram runs argv in dir with the additional environment variables env, and returns the output.
func runProgram(tb testing.TB, dir string, env []string, argv ...string) string {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", argv, err, out)
	}
	return string(out)
}

// getTestBinary returns the path of the test binary, which runs main when invoked as "starhost".
func getTestBinary(tb testing.TB) string {
	tb.Helper()
	self, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	return self
}

func TestInstalledBinaryNeedsNoSourceTree(t *testing.T) {
	repository, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if testing.Short() || err != nil {
		t.Skip("builds from a clone of the repository")
	}
	t.Parallel()
	clone, bin, project := t.TempDir(), t.TempDir(), t.TempDir()
	runProgram(t, ".", nil, "git", "clone", "-q", "--depth=1", "file://"+strings.TrimSpace(string(repository)), clone)
	runProgram(t, clone, []string{"GOBIN=" + bin}, "go", "install", "./cmd/starhost")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	starhost, env := filepath.Join(bin, "starhost"), []string{"STARHOST_HOME=" + t.TempDir()}
	runProgram(t, project, nil, "git", "init", "-q")
	runProgram(t, project, env, starhost, "init")
	if actual := runProgram(t, project, env, starhost, "call", "greet.hello", "Ada"); !strings.Contains(actual, "Ada") {
		t.Errorf("got %q, expected a greeting", actual)
	}
}

// BenchmarkProcess alternately times a "starhost call" process and an empty Go program, and
// reports the median durations. With cgo, package net links the binary dynamically to libc.
func BenchmarkProcess(b *testing.B) {
	for _, cgo := range []string{"CGO_ENABLED=0", "CGO_ENABLED=1"} {
		b.Run(cgo, func(b *testing.B) {
			dir := b.TempDir()
			starhost, emptyProgram := filepath.Join(dir, "starhost.exe"), filepath.Join(dir, "empty.exe")
			if err := os.WriteFile(emptyProgram+".go", []byte("package main\nfunc main() {}\n"), 0o666); err != nil {
				b.Fatal(err)
			}
			runProgram(b, ".", []string{cgo}, "go", "build", "-o", starhost, ".")
			runProgram(b, dir, []string{cgo}, "go", "build", "-o", emptyProgram, emptyProgram+".go")
			env := []string{"STARHOST_HOME=" + b.TempDir()}
			runProgram(b, dir, env, starhost, "init")

			timeCommand := func(argv ...string) time.Duration {
				cmd := exec.Command(argv[0], argv[1:]...)
				cmd.Dir, cmd.Env = dir, env
				start := time.Now()
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
				return time.Since(start)
			}
			var callTimes, emptyTimes []time.Duration
			for b.Loop() {
				callTimes, emptyTimes = append(callTimes, timeCommand(starhost, "call", "greet.hello", "Ada")), append(emptyTimes, timeCommand(emptyProgram))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(computeMedian(callTimes)/float64(time.Millisecond), "call-ms")
			b.ReportMetric(computeMedian(emptyTimes)/float64(time.Millisecond), "empty-ms")
			b.ReportMetric(computeMedian(callTimes)/computeMedian(emptyTimes), "ratio")
		})
	}
}
