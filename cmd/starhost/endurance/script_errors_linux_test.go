package endurance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

const aliveToolSource = "def alive():\n    'Answer.'\n    return 'alive'\ndef echo(x):\n    'Return x.'\n    return x"

// A hostFixture is a fixture with a host that runs a series of invalid scripts.
type hostFixture struct {
	*fixture
	host *starhost.Host
}

func newHostFixture(t *testing.T, timeout time.Duration) hostFixture {
	s := newFixture(t)
	s.writeExtension("alive", aliveToolSource, "alive, echo", "")
	limits := selectByTestMode(starhost.Limits{Value: 1 << 18, Heap: 64 << 20}, starhost.Limits{})
	limits.Load, limits.Tool = timeout, timeout
	return hostFixture{s, s.newHost(starhost.Options{NoStale: true, Limits: limits})}
}

// expectScriptError runs code at load time (atLoad) or in a tool, and checks for an error that matches expected and
// has a source position. Success is accepted if expected matches "". The host must still serve calls afterwards.
func (tr hostFixture) expectScriptError(atLoad bool, code, expected string) {
	tr.Helper()
	const prelude = "R = record('R', v = Any)\n"
	if atLoad {
		tr.writeExtension("a", prelude+code+"\ndef main():\n 'Try.'", "main", "")
	} else {
		tr.writeExtension("a", prelude+"def main():\n 'Try.'\n "+strings.ReplaceAll(code, "\n", "\n "), "main", "")
	}
	tr.requireNoError(tr.host.Reload(tr.Context()))
	_, err := tr.host.Call(tr.Context(), "main", nil)
	failure, _ := errors.AsType[*starhost.Error](err)
	if loading := tr.host.Extensions(tr.Context())[0].Error; loading != nil {
		failure = loading
	}
	message := ""
	if failure != nil {
		if message = failure.Message; !strings.HasSuffix(failure.File, "a.star") || strings.Contains(message, "panic") {
			tr.Errorf("at load: %v\n%.300s\ngot the unclear error %.300s", atLoad, code, failure)
		}
	}
	if !regexp.MustCompile(expected).MatchString(message) {
		tr.Errorf("at load: %v\n%.300s\ngot %.300q, expected %q", atLoad, code, message, expected)
	}
	if res, err := tr.host.Call(tr.Context(), "alive", nil); err != nil || res.Value() != "alive" {
		tr.Fatalf("%.300s\nthe next call got %v", code, err)
	}
}

const (
	successPattern    = "^$"
	limitErrorPattern = "itself|nested|larger than|memory grew" // copying a shared value may exceed the heap limit before the size limit
)

func TestPathologicalScriptsDoNotCrashHost(t *testing.T) {
	if !runInChildProcess(t, nil) {
		return
	}
	tr := newHostFixture(t, 3*time.Minute)
	for _, tt := range [][2]string{
		{"def make():\n def f(n): return n and f(n - 1)\n return f\ng = struct(f = make())\ng.f(9)", successPattern},
		{"def f(): f()\nf()", "nested more than 1000"},
		{"def f(m): return re.sub('a', f, 'a')\nf(None)", "nested more than 1000"},
		{"def f(): vis.catch(f)\nf()", "nested more than 1000"},
		{"list(range(1 << 40))", "longer than the limit"},
		{"max(range(1 << 50))", "longer than the limit"},
		{"sum(range(1 << 50))", "longer than the limit"},
		{"[0] * 1000000000", "larger than the limit"},
		{"s = 'x'\nwhile True: s = s + s", "larger than the limit"},
		{"l = []\nwhile True: l.append('x' * 100000)", "memory grew"},
		{"l = []\nwhile True: l.append(R([0] * 1000))", "memory grew"},
		{"a" + strings.Repeat("-a", 2<<20), "too large"},
		{"a" + strings.Repeat("-a", selectByTestMode(50_000, 500_000)), "nested more than"},
		{"if 0:0\n" + strings.Repeat("elif 0:0\n", selectByTestMode(8500, 85_000)), "nested more than"},
		{fmt.Sprintf("json.decode('[' * %d)", selectByTestMode(200_000, 5_000_000)), "depth"},
		{fmt.Sprintf("yaml.decode('[' * %d)", selectByTestMode(200_000, 5_000_000)), "depth|deep"},
		{"re.compile('(' * 100000 + ')' * 100000)", "deep|large"},
		{"shlex.commands('$(' * 100000)", "deep|nest"},
		{"s = 'x' * 200000\nre.sub('', s, s)", "larger than"},
		{"s = 'x' * 200000\njson.encode([s] * 50000)", "larger than"},
		{"s = 'x' * 200000\nshlex.join([s] * 50000)", "larger than|memory grew"},
		{"s = 'x' * 200000\npath.join(*[s] * 50000)", "larger than|memory grew"},
		{"s = 'x' * 200000\nprint(*[s] * 50000)", "larger than"},
		{"s = 'x' * 200000\nfail(*[s] * 50000)", "larger than"},
	} {
		tr.expectScriptError(true, tt[0], tt[1])
		tr.expectScriptError(false, tt[0], tt[1])
	}
	tr.expectScriptError(false, "vis.call('main')", "16")
}

func TestCyclicAndOversizedValues(t *testing.T) {
	if !runInChildProcess(t, nil) {
		return
	}
	deepNestingPrefix := fmt.Sprintf("x = ()\nfor i in range(%d): x = ", selectByTestMode(2000, 1_000_000))
	const shared = "x = ()\nfor i in range(60): x = "
	tr := newHostFixture(t, 3*time.Minute)
	for _, value := range []string{
		"x = []\nx.append(x)", "x = {}\nx['x'] = x", "x = struct(l = [])\nx.l.append(x)",
		deepNestingPrefix + "[x]", deepNestingPrefix + "(x,)", deepNestingPrefix + "{'x': x}", deepNestingPrefix + "struct(x = x)",
		shared + "[x, x]", shared + "struct(a = x, b = x)",
	} {
		for _, use := range []string{"str(x)", "print(x)", "fail(x)", "json.encode(x)", "yaml.encode(x)", "R(x)"} {
			tr.expectScriptError(true, value+"\n"+use, limitErrorPattern)
			tr.expectScriptError(false, value+"\n"+use, limitErrorPattern)
		}
		for _, use := range []string{
			"return x", "vis.log('info', 'x', x = x)", "vis.state['x'] = x", "vis.state.setdefault('l', []).append(x)",
			"vis.fail('no', data = x)", "vis.call('echo', x)", "vis.paginate([], key = x)",
		} {
			tr.expectScriptError(false, value+"\n"+use, limitErrorPattern)
		}
		// Each expression may succeed or reject the type of x, but its error message must not format the value of x.
		uses := []string{
			"x == x", "sorted([x, x])", "[[x]].index([x])", "re.match(x, x)", "isinstance(x, dict[str, list[int]])", "Literal[x]",
			"Field(default = x)", "def f(a = x): pass", "vis.Symbol(x)", "vis.ok('t', data = x)", "vis.ActivityTable(['c'], [[x]])",
			"vis.publish_activity(vis.ActivityPresentation('h', content = x))", "vis.catch(lambda: x)", "vis.ask('t', [{'name': 'n', 'default': x}])",
		}
		if !strings.HasPrefix(value, shared) { // see TestUninterruptibleOperationTimesOut
			uses = append(uses, "{x: 1}", "{}[x]")
		}
		for _, use := range uses {
			tr.expectScriptError(true, value+"\n"+use, "")
			tr.expectScriptError(false, value+"\n"+use, "")
		}
	}
}

func TestActivityRenderErrorKeepsResult(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.writeFile("a.star", aliveToolSource+`
def show(*, result):
    x = []
    x.append(struct(x = x))
    return vis.ActivityPresentation("Alive", content = vis.ActivityTable(["c"], [[x]])) if result else show(result = result)
vis.register_extension(vis.Extension("a", "For a test.", symbols = [vis.Symbol(alive, activity = vis.Activity("Alive", render = show))]))`)
	s.expectCommand("--trust call alive --json", 0, `"result": "alive"`)
}

func TestLoopStopsAtDeadline(t *testing.T) {
	if !runInChildProcess(t, nil) {
		return
	}
	s := newFixture(t)
	s.writeExtension("a", aliveToolSource+"\ndef spin():\n 'Spin.'\n while True: pass", "alive, spin", "")
	host := s.newHost(starhost.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := host.Call(ctx, "spin", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, expected a timeout", err)
	}
	_, err := host.Call(t.Context(), "alive", nil)
	s.requireNoError(err)

	s.writeFile("b.star", "for i in range(1 << 50): pass")
	host = s.newHost(starhost.Options{Limits: starhost.Limits{Load: 20 * time.Millisecond}})
	if err := host.Extensions(t.Context())[1].Error; err == nil || err.Code != starhost.CodeTimeout {
		t.Errorf("got %v, expected a timeout", err)
	}
}

// Hashing and comparison cannot be interrupted, so the command abandons the evaluation after the timeout.
func TestUninterruptibleOperationTimesOut(t *testing.T) {
	for name, code := range map[string]string{
		"hash":    "x = ()\n for i in range(60): x = (x, x)\n {x: 1}",
		"compare": "x = []\n for i in range(8): x = [x] * 100\n x == x[:]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t)
			s.writeExtension("a", "def stuck():\n 'Stick.'\n "+code, "stuck", "")
			s.expectCommand("--trust --timeout 100ms call stuck --json", 1, `"code": "timeout"`)
		})
	}
}
