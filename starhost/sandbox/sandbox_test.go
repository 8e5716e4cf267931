package sandbox_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/sandbox"
	"github.com/starhost-dev/starhost/starhost/yaml"
)

// The value of os.Args[0] selects one of these roles for the test binary.
const (
	roleInvalidChild = "invalid-child:" // a child that writes the hex-encoded bytes after this prefix to stdout
	roleWithoutMain  = "without-main"
	roleParent       = "parent"
)

func TestMain(m *testing.M) {
	if hexData, ok := strings.CutPrefix(os.Args[0], roleInvalidChild); ok {
		data, _ := hex.DecodeString(hexData)
		os.Stdout.Write(data)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	if os.Args[0] != roleWithoutMain {
		sandbox.Main()
	}
	if os.Args[0] != roleWithoutMain && os.Args[0] != roleParent {
		goleak.VerifyTestMain(m)
	}
	host, _ := starhost.New(starhost.Options{Dirs: []string{"testdata"}, DataDir: os.Args[1]})
	box, err := sandbox.New(host, sandbox.Options{Time: time.Hour})
	if err == nil {
		_, err = box.NewSession(os.Stdout).Eval(context.Background(), os.Args[2])
	}
	fmt.Println(err)
}

func newSandbox(tb testing.TB, opts sandbox.Options) *sandbox.Sandbox {
	tb.Helper()
	host, err := starhost.New(starhost.Options{
		Dirs: []string{"testdata"}, DataDir: tb.TempDir(), Logger: slog.New(slog.DiscardHandler), SandboxModules: []starhost.Module{yaml.Module()},
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { host.Close() })
	box, err := sandbox.New(host, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { box.Close() })
	return box
}

type evaluator interface {
	Eval(context.Context, string) (*sandbox.Result, error)
}

func expectResult(tb testing.TB, target evaluator, code, expected string) {
	tb.Helper()
	if result, err := target.Eval(tb.Context(), code); err != nil || result.Text() != expected {
		tb.Errorf("%s: got %q and the error %v, expected %q", code, result.Text(), err, expected)
	}
}

func expectError(tb testing.TB, err error, code, substring string) {
	tb.Helper()
	if e, ok := errors.AsType[*starhost.Error](err); !ok || e.Code != code || !strings.Contains(e.Error(), substring) {
		tb.Errorf("got the error %#v, expected the code %s and %q", err, code, substring)
	}
}

func expectEvalError(tb testing.TB, target evaluator, source, code, substring string) *sandbox.Result {
	tb.Helper()
	result, err := target.Eval(tb.Context(), source)
	expectError(tb, err, code, substring)
	return result
}

// uninterruptibleSource prints a line, and then hashes 2^60 values in one instruction.
const uninterruptibleSource = "x = ()\nfor i in range(60): x = (x, x)\nprint('started')\n{x: 1}"

// A callbackWriter calls its function at each write.
type callbackWriter func()

func (s callbackWriter) Write(p []byte) (int, error) {
	s()
	return len(p), nil
}

func TestValuesRoundTrip(t *testing.T) {
	session := newSandbox(t, sandbox.Options{}).NewSession(nil)
	for _, value := range []string{
		"None", "True", "False", "0", "-7", "1 << 200", "-(1 << 63)", "5.0", "0.1", "1e300", "-2.5e-300", `""`, `"é\x00\n\"😀"`, `"x" * 200000`,
		"[]", "{}", `[[1, [2.0]], {"z": None, "a": {"m": []}}]`,
	} {
		expectResult(t, session, fmt.Sprintf("v = %s\nrepr(lab.echo(v)) == repr(v) and repr(lab.echo(value = v)) == repr(v)", value), "true")
	}
	expectResult(t, session, `r = lab.rows(2)[1]; [type(r), r.n, r["n"], dict(r), type(r.tags), r.tags["items"], r.tags.items()]`,
		`["Row",1,1,{"n":1,"tags":{"items":1}},"dict",1,[["items",1]]]`)
}

func TestSandboxModules(t *testing.T) {
	box := newSandbox(t, sandbox.Options{})
	expectResult(t, box, `[yaml.decode("a: [1]"), catch(yaml.decode, "[").ok, "yaml.decode(" in doc(yaml), apropos("yaml.dec")[0].name]`, `[{"a":[1]},false,true,"yaml.decode"]`)
}

func TestLimitsStopEvaluation(t *testing.T) {
	for name, test := range map[string]struct {
		timeout                 time.Duration
		source, code, substring string
	}{
		"a loop":           {50 * time.Millisecond, "while True: pass", "timeout", "timed out after 50ms"},
		"a caught loop":    {50 * time.Millisecond, "def f():\n  while True: pass\nwhile True: catch(f)", "timeout", "timed out"},
		"quick tools":      {50 * time.Millisecond, "while True: catch(lab.add, 1)", "timeout", "timed out"},
		"slow tools":       {100 * time.Millisecond, "while True: catch(lab.sleep, 0.2)", "timeout", "timed out"},
		"printing":         {50 * time.Millisecond, "while True: print('x' * 1000)", "timeout", "timed out"},
		"growth":           {time.Minute, "x = []\nwhile True: x.append('x' * 100000)", "limit", "32 MiB"},
		"one allocation":   {time.Minute, `(lambda len: len() * 1000000000)(lambda: [0])`, "limit", "32 MiB"},
		"one smaller step": {time.Minute, `len(("{0}" * 400).format("y" * 1000000))`, "limit", "32 MiB"},
		"recursion":        {time.Minute, "def f(): f()\nf()", "limit", "nested"},
		"a cycle":          {time.Minute, "x = []\nx.append(x)\nx", "limit", "contains itself"},
		"shared values":    {time.Minute, "lab.echo([{}] * 100000)", "limit", "arguments for lab.echo need more memory"},
		"a long value":     {time.Minute, "'x' * 2000", "limit", "1 KiB"},
		"a long name":      {time.Minute, "doc('x' * 2000)", "limit", "1024 bytes"},
		"long code":        {time.Minute, strings.Repeat("#", 2<<20), "limit", "1 MiB"},
		"a long error":     {time.Minute, "fail('\\x01' * 3000000)", "failed", "\x01…"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := newSandbox(t, sandbox.Options{Time: test.timeout, Memory: 32 << 20, Output: 1 << 10})
			if result := expectEvalError(t, box, test.source, test.code, test.substring); len(result.Output) > 1100 {
				t.Errorf("got %d bytes of output", len(result.Output))
			}
			if test.timeout == time.Minute { // on a loaded machine, this call can exceed the shorter timeouts
				expectResult(t, box, "lab.add(1)", "2")
			}
		})
	}
}

func TestDecodedResultSizeIsLimited(t *testing.T) {
	expectEvalError(t, newSandbox(t, sandbox.Options{Memory: 32 << 20}), "[{}] * 100000", "limit", "last expression needs more memory")
}

func TestOutputIsTruncatedAndKeptOnError(t *testing.T) {
	box := newSandbox(t, sandbox.Options{Output: 5})
	expectResult(t, box, "print('abcd')\n1", "abcd\n1")
	expectResult(t, box, "print('éééé')\nprint('more')\n1", "éé\n[output truncated at the limit of 5 bytes]\n1")
	if result := expectEvalError(t, box, "print(1)\nfail('no')", "failed", "<code>:2: no"); result.Text() != "1\n" {
		t.Errorf("got %q", result.Text())
	}
}

func TestTimeoutExcludesToolAndUserTime(t *testing.T) {
	t.Run("a tool", func(t *testing.T) {
		t.Parallel()
		expectResult(t, newSandbox(t, sandbox.Options{Time: time.Second}), "lab.sleep(1.1)\nlab.add(1)", "2")
	})
	t.Run("a user", func(t *testing.T) {
		t.Parallel()
		const limit = 300 * time.Millisecond
		ctx := starhost.WithCaller(t.Context(), starhost.Caller{Ask: func(context.Context, starhost.Form) (starhost.Answer, error) {
			<-time.After(11 * limit) // exceeds both Options.Time and the total timeout
			return starhost.Answer{Reason: "submitted", Values: map[string]any{"name": "x"}}, nil
		}})
		if result, err := newSandbox(t, sandbox.Options{Time: limit}).Eval(ctx, "lab.echo(lab.ask())"); err != nil || result.Text() != "x" {
			t.Errorf("got %q and the error %v", result.Text(), err)
		}
	})
}

func TestEvaluationsAreIsolated(t *testing.T) {
	box := newSandbox(t, sandbox.Options{Parallel: 3})
	var group sync.WaitGroup
	for i := range 10 {
		group.Go(func() {
			expectResult(t, box, fmt.Sprintf("x = %d\njson = lab.add(x, 0)\nprint(x)\njson", i), fmt.Sprintf("%d\n%d", i, i))
		})
	}
	group.Wait()
	expectEvalError(t, box, "x", "failed", "undefined: x")
	expectResult(t, box, "json.encode(1)", "1")
}

func TestSessionKeepsVariables(t *testing.T) {
	box := newSandbox(t, sandbox.Options{})
	var cancel context.CancelFunc
	session := box.NewSession(callbackWriter(func() { cancel() }))
	interrupt := func(code string) {
		var ctx context.Context
		ctx, cancel = context.WithCancel(t.Context())
		_, err := session.Eval(ctx, code)
		if expectError(t, err, "cancelled", "cancelled"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, expected context.Canceled", err)
		}
	}
	expectResult(t, session, "n, items = 1, []", "")
	expectResult(t, session, "def f(): return 10 // n", "")
	expectResult(t, session, "n += 1\nfor i in range(3): n = n + 1", "")
	expectResult(t, session, "items.append(f())\nitems", "[2]")
	expectEvalError(t, session, "n = 0\nfail('no')", "failed", "<code 5>:2: no")
	expectEvalError(t, session, "f()", "failed", "<code 2>:1: floored division by zero")

	interrupt("n = 7\nprint()\nwhile True: pass")
	interrupt("print()\nlab.sleep(1000)")
	expectResult(t, session, "n", "7")
}

func TestSessionRestartsKilledProcess(t *testing.T) {
	t.Parallel()
	session := newSandbox(t, sandbox.Options{Time: time.Second}).NewSession(nil)
	expectResult(t, session, "n = 1", "")
	if result := expectEvalError(t, session, uninterruptibleSource, "timeout", "timed out after 1s"); !strings.Contains(fmt.Sprint(result.Warnings), "variables were lost") {
		t.Errorf("got the warnings %q", result.Warnings)
	}
	expectEvalError(t, session, "n", "failed", "undefined: n")
	expectResult(t, session, "lab.add(1)", "2")
}

func TestComplete(t *testing.T) {
	session := newSandbox(t, sandbox.Options{}).NewSession(nil)
	expectResult(t, session, "label = lab.rows(1)[0]", "")
	for prefix, names := range map[string][]string{
		"la": {"lab", "label"}, "lab.a": {"lab.add", "lab.ask"}, "lab.add.": {"lab.add.contract"}, "label.": {"label.n", "label.tags"},
		"json.dec": {"json.decode"}, "sor": {"sorted"}, "ses": {"session"}, "tools.l": {"tools.lab"}, "nothing.x.y": nil,
	} {
		if actual, err := session.Complete(t.Context(), prefix); err != nil || !slices.Equal(actual, names) {
			t.Errorf("%s: got %q and the error %v, expected %q", prefix, actual, err, names)
		}
	}
}

func TestCloseCancelsEvaluations(t *testing.T) {
	box := newSandbox(t, sandbox.Options{})
	var started, ended sync.WaitGroup
	for _, code := range []string{uninterruptibleSource, "print()\nlab.sleep(1000)"} {
		started.Add(1)
		ended.Go(func() {
			expectEvalError(t, box.NewSession(callbackWriter(started.Done)), code, "cancelled", "the sandbox is closed")
		})
	}
	expectResult(t, box.NewSession(nil), "1", "1") // this session stays idle until Close
	started.Wait()
	box.Close()
	ended.Wait()
	expectEvalError(t, box, "1", "cancelled", "the sandbox is closed")
}

func TestParentRejectsInvalidMessages(t *testing.T) {
	defer func(name string) { os.Args[0] = name }(os.Args[0])
	box := newSandbox(t, sandbox.Options{Output: 4})
	for name, data := range map[string]string{
		"plain text":    "hello\n",
		"a huge length": "=\x01\xff\xff\xff\xff\xff\xff\x7f",
		"no JSON":       "=\x01\x02{]",
		"no UTF-8":      "=\x01\x03\"\xff\"",
		"a long value":  "=\x01\x0512345",
		"no fields":     "=\x00",
		"a bad error":   "!\x01\x01x",
		"bad requests":  "c\x00" + "?\x00" + "c\x03\x07lab.add\x02{}\x01x" + "=\x00",
		"many prints":   strings.Repeat("p\x01\x03abc", 100) + "=\x00",
	} {
		os.Args[0] = roleInvalidChild + hex.EncodeToString([]byte(data))
		result, err := box.Eval(t.Context(), "1")
		if expectError(t, err, "failed", "protocol error"); len(result.Text()) > 50 {
			t.Errorf("%s: got %q", name, result.Text())
		}
	}
}

func TestNewRejectsNegativeLimit(t *testing.T) {
	if _, err := sandbox.New(nil, sandbox.Options{Memory: -1}); err == nil {
		t.Error("New accepted a negative Options.Memory")
	}
}
