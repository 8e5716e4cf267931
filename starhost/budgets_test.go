package starhost_test

import (
	"context"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
)

func TestStepLimitIsExact(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{Limits: starhost.Limits{Steps: 5000}})
	loadScript(t, host, "inner", buildTool("inner", "n", "return len([i for i in range(n)])"))
	loadScript(t, host, "outer", buildTool("outer", "n", "vis.catch(vis.call, 'inner', n)\nvis.catch(vis.call, 'inner', n)\nvis.state['n'] = n\nreturn 1 + 2"))
	var previousSteps int64
	for _, n := range []int{0, 1, 7, 100} {
		args := map[string]any{"n": n}
		result, err := host.Call(t.Context(), "outer", args)
		steps := result.Usage.Steps
		if err != nil || steps <= previousSteps || result.Usage.Duration <= 0 {
			t.Fatalf("n = %d: got %+v, %v; expected more than %d steps", n, result.Usage, err, previousSteps)
		}
		if result, err := host.Call(starhost.WithLimits(t.Context(), starhost.CallLimits{Steps: steps}), "outer", args); err != nil || result.Usage.Steps != steps {
			t.Errorf("n = %d: got %+v, %v; expected the same %d steps", n, result.Usage, err, steps)
		}
		for _, limit := range []int64{1, steps / 2, steps - 1} {
			_, err = host.Call(starhost.WithLimits(t.Context(), starhost.CallLimits{Steps: limit}), "outer", args)
			expectError(t, err, starhost.CodeLimit, "steps")
		}
		previousSteps = steps
	}

	large := map[string]any{"n": 100_000}
	first, err := host.Call(t.Context(), "outer", large)
	expectError(t, err, starhost.CodeLimit, "5000 steps")
	if second, _ := host.Call(t.Context(), "outer", large); second.Usage.Steps != first.Usage.Steps || first.Usage.Steps > 5100 {
		t.Errorf("stopped after %d and %d steps, expected the same count near 5000", first.Usage.Steps, second.Usage.Steps)
	}
	if _, err := host.Call(starhost.WithLimits(t.Context(), starhost.CallLimits{Steps: 1e8}), "outer", large); err != nil {
		t.Error(err)
	}
	_, err = host.Call(starhost.WithLimits(t.Context(), starhost.CallLimits{Steps: -1}), "outer", large)
	expectError(t, err, starhost.CodeInvalidArguments, "Steps")
	expectError(t, host.Validate(t.Context(), "a", []byte("while True: pass")), starhost.CodeLimit, "5000 steps")
	smallLimit := starhost.WithLimits(t.Context(), starhost.CallLimits{Steps: 100})
	expectError(t, host.Validate(smallLimit, "a", []byte("x = [i for i in range(100)]")), starhost.CodeLimit, "100 steps")
}

func TestHooksShareTheStepLimit(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{Limits: starhost.Limits{Steps: 5000}})
	loadScript(t, host, "tool", buildTool("tool", "", "return 1"))
	loadScript(t, host, "hooks", "def spin(call):\n    for _ in range(300): pass\n"+
		"vis.register_extension(vis.Extension('hooks', 'A test.', op_hooks = [vis.OpHook(['tool'], spin) for _ in range(50)]))")
	result, err := host.Call(t.Context(), "tool", nil)
	expectError(t, err, starhost.CodeLimit, "5000 steps")
	if result.Usage.Steps > 5500 {
		t.Errorf("got %d steps, expected about 5000", result.Usage.Steps)
	}
}

func TestRenameGivesNoSecondStateQuota(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{Limits: starhost.Limits{StateBytes: 100}})
	loadScript(t, host, "upload", buildTool("first", "", "return 1"))
	expectError(t, host.Load(t.Context(), "upload", []byte(buildTool("second", "", "return 2"))), starhost.CodeLimit, "expected first")
	expectInvoke(t, host, "first", nil, 1)
}

func TestNamespaceNeverEqualsAProjectPath(t *testing.T) {
	store := state.NewMemory()
	projectHost := startMemoryHost(t, starhost.Options{Store: store})
	for _, host := range []*starhost.Host{projectHost, startMemoryHost(t, starhost.Options{Store: store, Namespace: projectHost.Root()})} {
		loadScript(t, host, "count", buildTool("count", "", "vis.state['n'] = vis.state.get('n', 0) + 1\nreturn vis.state['n']"))
		expectInvoke(t, host, "count", nil, 1)
	}
}

// A plainStore hides the optional interfaces of its transactions.
type plainStore struct{ state.Store }

func (s plainStore) Begin(ctx context.Context, scope state.Scope) (state.Tx, error) {
	tx, err := s.Store.Begin(ctx, scope)
	return struct{ state.Tx }{tx}, err
}

const stateScript = `
def put(key, size: int):
    """Store a string, or delete it."""
    vis.state["calls"] = vis.state.get("calls", 0) + 1
    vis.state[key] = ["x" * size] if size else None
def grow(key):
    """Change a stored list."""
    vis.state[key].append("x" * 100)
def count():
    """Count the stored calls."""
    return vis.state.get("calls", 0)
`

func TestStateBytes(t *testing.T) {
	for name, store := range map[string]starhost.Store{"bolt": nil, "memory": state.NewMemory(), "plain": plainStore{state.NewMemory()}} {
		t.Run(name, func(t *testing.T) {
			host := startHost(t, starhost.Options{Store: store, Limits: starhost.Limits{StateBytes: 100}}, "a.star", buildScript("a", stateScript, "put", "grow", "count"))
			const overhead = len(`calls1a[""]`)
			host.expectResult("put", map[string]any{"key": "a", "size": 100 - overhead}, "null")
			host.expectCallError("put", map[string]any{"key": "a", "size": 101 - overhead}, starhost.CodeLimit, "101 bytes, expected at most 100")
			host.expectCallError("put", map[string]any{"key": "b", "size": 1}, starhost.CodeLimit)
			host.expectCallError("grow", map[string]any{"key": "a"}, starhost.CodeLimit)
			host.expectResult("count", nil, "1")

			if _, err := host.Call(starhost.WithLimits(t.Context(), starhost.CallLimits{StateBytes: 1000}), "put", map[string]any{"key": "b", "size": 500}); err != nil {
				t.Fatal(err)
			}
			host.expectResult("put", map[string]any{"key": "b", "size": 400}, "null") // shrinking is allowed above the limit
			host.expectResult("put", map[string]any{"key": "b", "size": 0}, "null")
			host.expectResult("put", map[string]any{"key": "a", "size": 10}, "null")
			host.expectResult("put", map[string]any{"key": "b", "size": 10}, "null")
		})
	}
}

func TestNamespaces(t *testing.T) {
	for name, store := range map[string]starhost.Store{"bolt": nil, "memory": state.NewMemory()} {
		for _, scope := range []string{"project", "user"} {
			t.Run(name+"/"+scope, func(t *testing.T) {
				dataDir := t.TempDir()
				script := strings.Replace(buildTool("count", "", "vis.state['n'] = vis.state.get('n', 0) + 1\nreturn vis.state['n']"), "symbols =", "state_scope = '"+scope+"', symbols =", 1)
				expectCount := func(namespace string, expected int) {
					t.Helper()
					host, err := starhost.New(starhost.Options{WorkDir: t.TempDir(), DataDir: dataDir, Dirs: []string{}, Store: store, Namespace: scope + namespace})
					if err != nil {
						t.Fatal(err)
					}
					defer host.Close()
					loadScript(t, host, "count", script)
					expectInvoke(t, host, "count", nil, expected)
				}
				expectCount("acme", 1)
				expectCount("acme", 2)
				expectCount("Acme", 1)
				expectCount("/../acme", 1)
			})
		}
	}
}
