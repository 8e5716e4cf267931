package starhost_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	starproto "go.starlark.net/lib/proto"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"google.golang.org/protobuf/reflect/protoregistry"
	_ "google.golang.org/protobuf/types/known/durationpb" // registers the descriptor that the script uses

	"github.com/starhost-dev/starhost/starhost"
)

type targetList struct{ names []string }

func (l *targetList) addTarget(_ context.Context, in struct{ Name string }) (int, error) {
	l.names = append(l.names, in.Name)
	return len(l.names), nil
}

func (l *targetList) newObject() *starhost.Object {
	return starhost.NewObject("targets", l,
		starhost.Func{Name: "add", Handler: starhost.Typed(l.addTarget)},
		starhost.Func{Name: "upload", Handler: starhost.Typed(l.addTarget), Capabilities: []string{starhost.CapabilityNetwork}})
}

func TestObjects(t *testing.T) {
	type objectInput struct {
		Targets *starhost.Object `json:"targets"`
	}
	shared := new(targetList)
	host := startMemoryHost(t, starhost.Options{Permissions: &starhost.Permissions{State: true}, Modules: []starhost.Module{{
		Name: "build", Constants: map[string]any{"shared": shared.newObject(), "PLATFORMS": []string{"linux"}, "TIMEOUT": time.Minute},
		Funcs: []starhost.Func{
			{Name: "new", Handler: starhost.Typed(func(context.Context, noArguments) (*starhost.Object, error) { return new(targetList).newObject(), nil })},
			{Name: "join", Handler: starhost.Typed(func(_ context.Context, in objectInput) (string, error) {
				return strings.Join(in.Targets.Unwrap().(*targetList).names, "+"), nil
			})},
		},
	}}})
	loadScript(t, host, "fill", buildTool("fill", "targets", "targets.add('a')\nreturn targets"))
	targets := new(targetList)
	if object, err := host.Invoke[*starhost.Object](t.Context(), "fill", objectInput{targets.newObject()}); err != nil || object.Unwrap() != targets || !slices.Equal(targets.names, []string{"a"}) {
		t.Errorf("got %v, %v and the targets %q; expected the same object with one target", object, err, targets.names)
	}
	loadScript(t, host, "a", buildTool("a", "", "t = build.new()\nt.add('x')\nt.add(Name = build.PLATFORMS[0])\nreturn '%s %s %s %s' % (build.join(t), t, dir(t), build.TIMEOUT)"))
	expectInvoke(t, host, "a", nil, `x+linux <targets> ["add", "upload"] 1m0s`)

	for statement, expected := range map[string]string{
		"build.shared.names":            "has no .names",
		"build.shared.upload('a')":      "permissions deny network",
		"build.shared.add(1)":           "got 1, expected str",
		"build.join('text')":            "expected starhost.Object",
		"build.PLATFORMS.append('mac')": "frozen",
		"vis.state['k'] = build.shared": "expected plain data",
		"return build.shared":           "expected plain data",
	} {
		loadScript(t, host, "a", buildTool("a", "", statement))
		if _, err := host.Call(t.Context(), "a", nil); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", statement, err, expected)
		}
	}
	expectError(t, host.Validate(t.Context(), "b", []byte("build.shared.add('a')")), starhost.CodeFailed, "not available at load time")
	if len(shared.names) != 0 {
		t.Errorf("got the targets %q, expected none", shared.names)
	}
}

func TestCallbacks(t *testing.T) {
	type callbackInput struct{ Fn starhost.Callback }
	var saved starhost.Callback
	var savedCtx context.Context
	sumConcurrently := func(ctx context.Context, in callbackInput) (int, error) {
		results, errs := make([]int, 4), make([]error, 4)
		var group sync.WaitGroup
		for i := range results {
			group.Go(func() { results[i], errs[i] = in.Fn.Call[int](ctx, i) })
		}
		group.Wait()
		return results[0] + results[1] + results[2] + results[3], errors.Join(errs...)
	}
	host := startMemoryHost(t, starhost.Options{Limits: starhost.Limits{Steps: 10_000}, Modules: []starhost.Module{{Name: "lib", Funcs: []starhost.Func{
		{Name: "sum", Pure: true, Handler: starhost.Typed(sumConcurrently)},
		{Name: "save", Handler: starhost.Typed(func(ctx context.Context, in callbackInput) (bool, error) {
			saved, savedCtx = in.Fn, ctx //nolint:fatcontext // the test uses it after the call
			return true, nil
		})},
		{Name: "run_saved", Handler: starhost.Typed(func(ctx context.Context, _ noArguments) (int, error) { return saved.Call[int](ctx) })},
		{Name: "ignore_error", Handler: starhost.Typed(func(ctx context.Context, in callbackInput) (bool, error) {
			_, err := in.Fn.Call[any](ctx)
			return err == nil, nil
		})},
	}}}})
	loadScript(t, host, "a", "AT_LOAD = lib.sum(lambda i: i)\n"+buildTool("a", "",
		"def add(i):\n    vis.state['n'] = vis.state.get('n', 0) + i\n    return lib.sum(lambda j: i * j)\n"+
			"lib.save(lambda: 1000)\nreturn AT_LOAD + lib.sum(add) + vis.state['n'] + lib.run_saved()"))
	expectInvoke(t, host, "a", nil, 6+36+6+1000)

	_, err := saved.Call[int](savedCtx)
	expectError(t, err, starhost.CodeFailed, "expired")
	for statement, expected := range map[string][2]string{
		"lib.run_saved()": {starhost.CodeFailed, "expired"},
		"lib.sum(*[5])":   {starhost.CodeFailed, "got 5, expected function"},
		"lib.sum(lambda i: vis.fail('no', code = 'custom'))":    {"custom", "no"},
		"lib.sum(lambda i: 'text')":                             {starhost.CodeInvalidResult, "does not fit int"},
		"lib.ignore_error(lambda: [i for i in range(1000000)])": {starhost.CodeLimit, "10000 steps"},
	} {
		loadScript(t, host, "a", buildTool("a", "", statement))
		_, err := host.Call(t.Context(), "a", nil)
		expectError(t, err, expected[0], expected[1])
	}
	expectError(t, host.Validate(t.Context(), "b", []byte("lib.sum(lambda i: vis.shell('true'))")), starhost.CodeFailed, "not available at load time")
}

func TestPredeclaredProtoModule(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{
		Predeclared: starlark.StringDict{"proto": starproto.Module},
		InitThread:  func(thread *starlark.Thread) { starproto.SetPool(thread, protoregistry.GlobalFiles) },
	})
	loadScript(t, host, "a", "types = proto.file('google/protobuf/duration.proto')\n"+
		buildTool("a", "", "return proto.unmarshal(types.Duration, proto.marshal(types.Duration(seconds = 7))).seconds"))
	expectInvoke(t, host, "a", nil, 7)
}

func TestContextOf(t *testing.T) {
	type tenantKey struct{}
	waitForDeadline := starlark.NewBuiltin("wait", func(thread *starlark.Thread, _ *starlark.Builtin, _ starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		ctx := starhost.ContextOf(thread)
		if tenant, ok := ctx.Value(tenantKey{}).(string); ok {
			return starlark.String(tenant), ctx.Err()
		}
		<-ctx.Done()
		return nil, context.Cause(ctx)
	})
	shared := starlark.NewList(nil)
	host := startMemoryHost(t, starhost.Options{Predeclared: starlark.StringDict{"json": starlarkstruct.FromStringDict(starlarkstruct.Default, starlark.StringDict{"wait": waitForDeadline, "shared": shared})}})
	loadScript(t, host, "a", buildTool("a", "", "return json.wait()"))
	if actual, err := host.Invoke[string](context.WithValue(t.Context(), tenantKey{}, "acme"), "a", nil); err != nil || actual != "acme" {
		t.Errorf("got %q, %v; expected the context's value", actual, err)
	}
	_, err := host.Call(starhost.WithLimits(t.Context(), starhost.CallLimits{Tool: time.Millisecond}), "a", nil)
	expectError(t, err, starhost.CodeTimeout)
	expectError(t, host.Validate(t.Context(), "b", []byte("json.wait()")), starhost.CodeFailed, "not at load time")
	expectError(t, host.Validate(t.Context(), "b", []byte("json.shared.append(1)")), starhost.CodeFailed, "frozen")
}

func TestModuleFunctionsPassNilObjectsAndUntypedNativeValues(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{Modules: []starhost.Module{{Name: "m", Funcs: []starhost.Func{
		{Name: "echo", Handler: starhost.Typed(func(_ context.Context, in struct{ Object *starhost.Object }) (*starhost.Object, error) {
			return in.Object, nil
		})},
		{Name: "describe", Handler: starhost.Typed(func(_ context.Context, in struct{ Value any }) (string, error) {
			return fmt.Sprintf("%T", in.Value), nil
		})},
		{Name: "wait", Handler: starhost.Typed(func(ctx context.Context, _ noArguments) (bool, error) {
			if <-ctx.Done(); !errors.Is(ctx.Err(), context.DeadlineExceeded) {
				t.Errorf("got %v from the context, expected a timeout", ctx.Err())
			}
			return false, nil
		})},
	}}}})
	loadScript(t, host, "a", buildTool("a", "", "return str([m.echo(), m.echo(None), m.describe(b'a'), m.describe(time.second)])"))
	expectInvoke(t, host, "a", nil, `[None, None, "[]uint8", "time.Duration"]`)
	loadScript(t, host, "a", buildTool("a", "", "m.wait()"))
	_, err := host.Call(starhost.WithLimits(t.Context(), starhost.CallLimits{Tool: 50 * time.Millisecond}), "a", nil)
	expectError(t, err, starhost.CodeTimeout)
}

func TestModuleReplacesFallbackBuiltin(t *testing.T) {
	module := starhost.Module{Name: "map", Constants: map[string]any{"zoom": 3}}
	host := startMemoryHost(t, starhost.Options{Modules: []starhost.Module{module}, SandboxModules: []starhost.Module{{Name: "filter"}}})
	loadScript(t, host, "a", buildTool("a", "", "return str(filter(None, [0, map.zoom]))"))
	expectInvoke(t, host, "a", nil, "[3]")
	for _, modules := range [][]starhost.Module{{module, module}, {{Name: "max"}}} {
		if _, err := starhost.New(starhost.Options{Dirs: []string{}, DataDir: t.TempDir(), Modules: modules}); err == nil || !strings.Contains(err.Error(), "conflicts") {
			t.Errorf("%s: got %v, expected a name conflict", modules[0].Name, err)
		}
	}
}
