package scenario_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// BenchmarkTestCommand measures a complete "starhost test" process, with "starhost version" as the baseline
// for start-up time.
func BenchmarkTestCommand(b *testing.B) {
	binDir := b.TempDir()
	if output, err := exec.Command("go", "build", "-o", binDir, "../../cmd/starhost").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	for _, benchmark := range []struct {
		name string
		args []string
	}{
		{"version", []string{"version"}},
		{"scenario", []string{"test", "testdata/greet/greet.txtar"}},
		{"function", []string{"test", "testdata/greet/greet_test.star"}},
		{"scenario with git and state", []string{"test", "../../examples/marks/marks.txtar"}},
	} {
		b.Run(benchmark.name, func(b *testing.B) {
			for b.Loop() {
				cmd := exec.Command(filepath.Join(binDir, "starhost"), benchmark.args...)
				cmd.Env = append(os.Environ(), "STARHOST_HOME="+filepath.Join(binDir, "home"))
				if output, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, output)
				}
			}
		})
	}
}
