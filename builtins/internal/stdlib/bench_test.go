package stdlib_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/internal/stdlib"
)

func BenchmarkModules(b *testing.B) {
	for b.Loop() {
		stdlib.NewModules()
		stdlib.NewFunctions()
	}
}

// BenchmarkRe10MB runs each operation on a 10 MB log, alternating between the re module and package regexp, and
// reports the ratio of their times.
func BenchmarkRe10MB(b *testing.B) {
	var log strings.Builder
	for i := 0; log.Len() < 10<<20; i++ {
		level := [...]string{"INFO", "INFO", "DEBUG", "ERROR"}[i%4]
		fmt.Fprintf(&log, "2030-01-%02d %s request id=%d from user%d@example.com took %dms\n", i%28+1, level, i, i%97, i%900)
	}
	asciiLog := log.String()
	runSearch := func(re *regexp.Regexp, text string) int { return len(re.FindString(text)) }
	runFindAll := func(re *regexp.Regexp, text string) int { return len(re.FindAllStringSubmatch(text, -1)) }
	runSplit := func(re *regexp.Regexp, text string) int { return len(re.Split(text, -1)) }
	runReplace := func(re *regexp.Regexp, text string) int { return len(re.ReplaceAllString(text, "<${1}>")) }

	for _, operation := range []struct {
		name, pattern, text, expr string
		baseline                  func(*regexp.Regexp, string) int
	}{
		{"search", `\w+@example\.org`, asciiLog, `re.search(p, text) or ""`, runSearch},
		{"literal", `ERROR`, asciiLog, `re.findall(p, text)`, runFindAll},
		{"groups", `(\w+)@(\w+)\.com`, asciiLog, `re.findall(p, text)`, runFindAll},
		{"unicode", `(\w+)@(\w+)\.com`, "é" + asciiLog, `re.findall(p, text)`, runFindAll},
		{"words", `\b\w+\b`, asciiLog, `re.findall(p, text)`, runFindAll},
		{"lines", `(?m)^\S+ ERROR .*$`, asciiLog, `re.finditer(p, text)`, runFindAll},
		{"split", `\s+`, asciiLog, `re.split(p, text)`, runSplit},
		{"sub", `id=(\d+)`, asciiLog, `re.sub(p, r"<\1>", text)`, runReplace},
	} {
		b.Run(operation.name, func(b *testing.B) {
			script := mustLoadScript(b, "def run(p, text): return len("+operation.expr+")", dialect.Limits{})
			re := regexp.MustCompile(operation.pattern)
			var moduleTime, baselineTime time.Duration
			for b.Loop() {
				start := time.Now()
				actual, err := script.callFunction(b.Context(), "run", starlark.String(operation.pattern), starlark.String(operation.text))
				baselineStart := time.Now()
				expected := operation.baseline(re, operation.text)
				moduleTime, baselineTime = moduleTime+baselineStart.Sub(start), baselineTime+time.Since(baselineStart)
				if err != nil || actual.String() != fmt.Sprint(expected) {
					b.Fatalf("got %v and error %v, expected %d", actual, err, expected)
				}
			}
			b.ReportMetric(float64(moduleTime)/float64(baselineTime), "x-plain-go")
		})
	}
}

func BenchmarkCommands(b *testing.B) {
	script := mustLoadScript(b, "def run(line): return shlex.commands(line)", dialect.Limits{})
	const line = `cd app && FOO=1 sudo -u deploy git push -f origin "$(git branch --show-current)" 2>&1 | tee ../push.log` + "\n"
	for _, lineCount := range []int{1, 1000, 10_000} {
		b.Run(fmt.Sprint(lineCount), func(b *testing.B) {
			text := starlark.String(strings.Repeat("("+line+")\n", lineCount))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := script.callFunction(b.Context(), "run", text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
