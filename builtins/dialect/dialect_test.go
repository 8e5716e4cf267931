package dialect_test

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// A testHost loads and calls scripts, as the packages that import this one do.
type testHost struct {
	testing.TB
	runner        *dialect.Runner
	limits        dialect.Limits
	timeout       time.Duration
	sources       *dialect.Sources
	predeclared   starlark.StringDict
	moduleSources map[string]string // source text by module name, for load statements
}

func newTestHost(t testing.TB, limits dialect.Limits) *testHost {
	h := &testHost{TB: t, runner: dialect.NewRunner(limits), limits: limits, timeout: time.Minute, predeclared: dialect.NewBuiltins()}
	t.Cleanup(h.runner.Close)
	h.predeclared["struct"] = starlark.NewBuiltin("struct", starlarkstruct.Make)
	h.predeclared["vis"] = starlark.None
	h.predeclared["T"] = stubType{starlark.None}
	return h
}

// A stubType is a stub for a generic type: T[x] evaluates to the string "T[x]".
type stubType struct{ starlark.Value }

func (s stubType) Get(key starlark.Value) (starlark.Value, bool, error) {
	return starlark.String(fmt.Sprintf("T[%s]", key)), true, nil
}

func (h *testHost) defineBuiltin(name string, fn func(run *dialect.Run, args starlark.Tuple) (starlark.Value, error)) {
	h.predeclared[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		return fn(dialect.GetRun(thread), args)
	})
}

func (h *testHost) startRun() *dialect.Run { return h.runner.StartRun(h.Context(), h.timeout, nil) }

func (h *testHost) loadSource(src string) (starlark.StringDict, error) {
	run := h.startRun()
	defer run.ReleaseToPool()
	h.sources = new(dialect.Sources)
	return h.execFile(run, "main.star", src)
}

func (h *testHost) execFile(run *dialect.Run, name, src string) (starlark.StringDict, error) {
	program, err := dialect.CompileSource(name, []byte(src), h.predeclared.Has, h.limits)
	if err != nil {
		return nil, err
	}
	return h.sources.ExecProgram(run, program, h.predeclared, func(module string) (starlark.StringDict, error) {
		src, ok := h.moduleSources[module]
		if !ok {
			return nil, errors.New("no such file")
		}
		return h.execFile(run, module, src)
	})
}

func (h *testHost) mustLoad(src string) starlark.StringDict {
	h.Helper()
	globals, err := h.loadSource(src)
	if err != nil {
		h.Fatal(err)
	}
	return globals
}

func (h *testHost) callFunction(fn starlark.Value) (starlark.Value, error) {
	run := h.startRun()
	defer run.ReleaseToPool()
	return run.CallFunction(h.sources, fn, nil, nil)
}

// runMain loads src and calls its main function.
func (h *testHost) runMain(src string) (starlark.Value, error) {
	globals, err := h.loadSource(src)
	if err != nil {
		return nil, err
	}
	return h.callFunction(globals["main"])
}

func (h *testHost) getSignature(fn starlark.Value) (*dialect.Signature, error) {
	run := h.startRun()
	defer run.ReleaseToPool()
	return h.sources.ReadSignature(run, fn)
}

func requireScriptError(t testing.TB, err error) *dialect.Error {
	t.Helper()
	e, ok := errors.AsType[*dialect.Error](err)
	if !ok {
		t.Fatalf("got %v (%T), expected a *dialect.Error", err, err)
	}
	return e
}

func isRaceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
