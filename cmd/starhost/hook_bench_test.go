package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// patternListSource is a list assignment that is valid in both Python and Starlark.
const patternListSource = `PATTERNS = [
    r"\brm\s+-[a-z]*r[a-z]*f",
    r"\bgit\s+push\b.*(--force|\s-f\b)",
    r"\bgit\s+reset\s+--hard",
    r"\bchmod\s+-R\s+777",
    r"\bcurl\b.*\|\s*(ba)?sh",
]
`

const starlarkGuardSource = patternListSource + `
def check(call):
    for pattern in PATTERNS:
        if re.search(pattern, call.args["command"]):
            return vis.block("Blocked by " + pattern)
`

const pythonGuardSource = "import json, re, sys\n" + patternListSource + `
command = json.load(sys.stdin)["tool_input"]["command"]
for pattern in PATTERNS:
    if re.search(pattern, command):
        print(json.dumps({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "Blocked by " + pattern,
        }}))
        break
`

// writeFillerExtension writes an extension of 150 lines, with 16 annotated tools and a guard on op.
func (s *agentClient) writeFillerExtension(n int, op string) {
	var code, members strings.Builder
	for i := range 16 {
		fmt.Fprintf(&code, `def tool%d(text: Annotated[str, "What to split."], limit: int = %[1]d) -> list[str]:
    """Return the longer words of a text, in lower case."""
    words = []
    for word in text.split():
        if len(word) > limit:
            words.append(word.lower())
    vis.log("debug", "split", count = len(words))
    return sorted(words)

`, i)
		fmt.Fprintf(&members, "tool%d = tool%[1]d, ", i)
	}
	fmt.Fprintf(&code, "def check(call):\n    text = call.args.get('command', '')\n    if 'banned%d' in text:\n        return vis.block('Banned.')\n", n)
	s.writeProjectExtension(fmt.Sprint("filler", n), code.String(),
		fmt.Sprintf(`symbols = [vis.Symbol(struct(%s), name = "filler%d")], op_hooks = [vis.Guard([%q], check)]`, &members, n, op))
}

// BenchmarkHookProcess alternately runs the starhost and Python implementations of one guard, each
// as a process with a minimal environment, and reports the speedup in median wall time and median
// CPU time. The command matches no pattern, so the guard evaluates every pattern.
func BenchmarkHookProcess(b *testing.B) {
	const python = "/usr/bin/python3"
	if _, err := os.Stat(python); err != nil {
		b.Skip(err)
	}
	program := buildProgram(b)
	for _, c := range []struct {
		name        string
		fillerCount int
		op          string
	}{{"alone", 0, ""}, {"50_extensions", 50, "patch"}, {"50_more_guards", 50, "shell"}} {
		b.Run(c.name, func(b *testing.B) {
			s := newClient(b, "claude")
			s.writeProjectExtension("five", starlarkGuardSource, `op_hooks = [vis.Guard(["shell"], check)]`)
			s.writeFile("guard.py", pythonGuardSource)
			for n := range c.fillerCount {
				s.writeFillerExtension(n, c.op)
			}
			implementations := []*guardImplementation{{argv: []string{program, "hook", "claude", "--trust"}}, {argv: []string{python, "guard.py"}}}
			for _, p := range implementations {
				s.expectDecision(s.decodeClaudeReply("PreToolUse", p.timeProcess(s, "git push origin main --force")), "deny", `Blocked by \bgit\s+push`, "!starhost:")
				p.wallTimes, p.cpuTimes = nil, nil
			}
			for b.Loop() {
				for _, p := range implementations {
					if out := p.timeProcess(s, "go test ./... && git status"); len(out) > 0 {
						b.Fatalf("got %s, expected no objection", out)
					}
				}
			}
			starhostGuard, pythonGuard := implementations[0], implementations[1]
			b.ReportMetric(computeMedian(starhostGuard.wallTimes), "ns/op")
			b.ReportMetric(computeMedian(pythonGuard.wallTimes), "python-ns/op")
			b.ReportMetric(computeMedian(pythonGuard.wallTimes)/computeMedian(starhostGuard.wallTimes), "x-faster")
			b.ReportMetric(computeMedian(pythonGuard.cpuTimes)/computeMedian(starhostGuard.cpuTimes), "x-less-cpu")
		})
	}
}

// buildProgram builds starhost without the test dependencies and returns its path. The binary is
// static unless CGO_ENABLED=1 is set, which links the C library and increases the startup time.
func buildProgram(t testing.TB) string {
	program := filepath.Join(t.TempDir(), "starhost")
	runProgram(t, ".", []string{"CGO_ENABLED=" + cmp.Or(os.Getenv("CGO_ENABLED"), "0")}, "go", "build", "-o", program, ".")
	return program
}

// A guardImplementation is one implementation of the guard, with the measured durations of its runs.
type guardImplementation struct {
	argv                []string
	wallTimes, cpuTimes []time.Duration
}

// timeProcess times one run of p.argv. Stdin and stdout are files, which excludes pipe copying from the measurement.
func (p *guardImplementation) timeProcess(s *agentClient, line string) []byte {
	input, output := filepath.Join(s.root, "event"), filepath.Join(s.root, "reply")
	writeErr := os.WriteFile(input, s.encodeEvent("PreToolUse", s.newShellTool(line)), 0o666)
	stdin, openErr := os.Open(input)
	stdout, createErr := os.Create(output)
	if err := cmp.Or(writeErr, openErr, createErr); err != nil {
		s.Fatal(err)
	}
	defer stdin.Close()
	defer stdout.Close()

	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout = s.root, []string{"HOME=" + s.home}, stdin, stdout
	start := time.Now()
	runErr := cmd.Run()
	wall := time.Since(start)
	out, err := os.ReadFile(output)
	if err = cmp.Or(runErr, err); err != nil {
		s.Fatal(err)
	}
	p.wallTimes, p.cpuTimes = append(p.wallTimes, wall), append(p.cpuTimes, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return out
}

func computeMedian(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
