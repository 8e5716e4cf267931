package starhost_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

type noArguments struct{}

type Paging struct {
	Limit int `json:"limit" default:"10" ge:"1" le:"100"`
}

type userQuery struct {
	Name string `json:"name" jsonschema:"Whom to look for." min_length:"1"`
	Sort string `json:"sort,omitempty" enum:"up,down"`
	Paging
	Since *time.Time `json:"since"`
	Tags  []string   `json:"tags,omitempty"`
}

type userRecord struct {
	Name    string         `json:"name" identifier:"true"`
	Tags    []string       `json:"tags"`
	Extra   map[string]int `json:"extra"`
	Manager *userRecord    `json:"manager,omitempty"`
}

func newGoTool[In, Out any](name string, fn func(context.Context, In) (Out, error)) starhost.Tool {
	return starhost.Tool{Name: name, Description: "A test.", Handler: starhost.Typed(fn)}
}

func newGoExtensionOptions(tools ...starhost.Tool) starhost.Options {
	return starhost.Options{Extensions: []starhost.Extension{{Name: "native", Description: "A test.", Tools: tools}}}
}

var findUserTool = newGoTool("people.find", func(_ context.Context, input userQuery) (userRecord, error) {
	switch input.Name {
	case "nobody":
		return userRecord{}, &starhost.Error{Code: starhost.CodeNotFound, Message: "no such user", Hint: "Ask around."}
	case "panic":
		panic("handler panic")
	}
	return userRecord{Name: fmt.Sprint(input.Name, input.Limit, input.Sort), Tags: input.Tags}, nil
})

func TestTypedTool(t *testing.T) {
	fixture := startHost(t, newGoExtensionOptions(findUserTool), "a.star", `
def ask():
    """Call Go."""
    return [vis.call("people.find", "ann", "up").name, vis.catch(vis.call, "people.find", "nobody").error.code]
def guard(call):
    if call.args["limit"] > 50:
        return vis.block("too many")
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(ask)], op_hooks = [vis.Guard(["people.*"], guard)]))
`)
	fixture.expectResult("people.find", map[string]any{"name": "ann"}, `{"name":"ann10","tags":[],"extra":{},"manager":null}`)
	fixture.expectResult("ask", nil, `["ann10up","not_found"]`)
	fixture.expectCallError("people.find", map[string]any{"name": "", "sort": "dwn", "limit": "0"}, starhost.CodeInvalidArguments,
		"name: ", `did you mean "down"`, "limit: got 0, expected at least 1")
	fixture.expectCallError("people.find", map[string]any{"name": "ann", "since": "yesterday"}, starhost.CodeInvalidArguments)
	fixture.expectCallError("people.find", map[string]any{"name": "ann", "limit": 51}, starhost.CodeBlocked, "too many")
	fixture.expectCallError("people.find", map[string]any{"name": "nobody"}, starhost.CodeNotFound, "no such user", "Ask around.")
	fixture.expectCallError("people.find", map[string]any{"name": "panic"}, starhost.CodeFailed, "handler panic")

	spec := fixture.Catalog(t.Context()).Tools[0]
	const expected = `people.find(name: str, sort: Literal["up", "down"] | None = None, limit: int = 10, since: str | None = None, tags: list[str] = []) -> userRecord`
	if spec.Usage != expected || !strings.HasSuffix(spec.File, "go_extension_test.go") || !strings.Contains(string(spec.InputSchema), "Whom to look for.") {
		t.Errorf("got %+v", spec)
	}
}

func TestToolWithSchema(t *testing.T) {
	const input = `{"type":"object","properties":{"z":{"type":"integer","multipleOf":2},"a":{"type":"string","default":"x"},"m":{}},"required":["z"],"additionalProperties":false}`
	echo := func(_ context.Context, args json.RawMessage) (any, error) { return args, nil }
	fixture := startHost(t, newGoExtensionOptions(starhost.Tool{
		Name: "echo", Description: "A test.", Handler: starhost.WithSchema(input, `{"type":"object","maxProperties":2}`, echo),
	}))
	result := fixture.expectResult("echo", map[string]any{"z": "4"}, `{"z":4,"a":"x"}`)
	if actual := string(result.Spec().InputSchema); actual != input {
		t.Errorf("got the input schema %s, expected the declared one", actual)
	}
	fixture.expectCallError("echo", map[string]any{"z": 3}, starhost.CodeInvalidArguments, "multipleOf")
	fixture.expectCallError("echo", map[string]any{"z": 2, "other": 1}, starhost.CodeInvalidArguments, "other")
	fixture.expectCallError("echo", map[string]any{"z": 2, "m": 1}, starhost.CodeInvalidResult, "maxProperties")
}

func TestInvalidGoDeclarationFailsOnlyItsExtension(t *testing.T) {
	validHandler := func(context.Context, noArguments) (int, error) { return 1, nil }
	for expected, invalidTool := range map[string]starhost.Tool{
		"no Handler":        {Name: "x", Description: "A test."},
		"no Description":    {Name: "x", Handler: starhost.Typed(validHandler)},
		"built-in":          newGoTool("shell", validHandler),
		"expected a struct": newGoTool("x", func(context.Context, int) (int, error) { return 0, nil }),
		"not plain data":    newGoTool("x", func(context.Context, noArguments) (chan int, error) { return nil, nil }),
		`did you mean "exe`: {Name: "x", Description: "A test.", Handler: starhost.Typed(validHandler), Capabilities: []string{"exe"}},
		"no anyOf":          {Name: "x", Description: "A test.", Handler: starhost.WithSchema(`{"type":"object","anyOf":[{}]}`, "", nil)},
	} {
		fixture := startHost(t, newGoExtensionOptions(invalidTool), "a.star", buildScript("a", counterScript, "bump"))
		fixture.expectResult("bump", nil, "1")
		if info := fixture.Extensions(t.Context())[0]; info.Status != starhost.StatusFailed || !strings.Contains(info.Error.Message, expected) {
			t.Errorf("got %v, %v; expected a failure with %q", info.Status, info.Error, expected)
		}
	}
}

func TestGoExtensionSupportsEveryHandlerKind(t *testing.T) {
	isActive := true
	countTool := newGoTool("count", func(ctx context.Context, _ noArguments) (total int, _ error) {
		scope := starhost.ScopeOf(ctx)
		scope.Feedback("counted in " + scope.Env().Channel)
		scope.Publish(starhost.Presentation{Summary: "half way"})
		if err := scope.Call("bump", map[string]any{"by": 5}, &total); err != nil {
			return 0, err
		}
		return total, scope.State(func(state *starhost.State) error {
			var storedTotal int
			_, err := state.Get("n", &storedTotal)
			total += storedTotal
			return errors.Join(err, state.Set("n", total))
		})
	})
	countTool.Activity = &starhost.Display{Label: "Count", EndOnly: true, Render: func(_ string, call starhost.Call) *starhost.Presentation {
		return &starhost.Presentation{Summary: fmt.Sprint("got ", call.Result)}
	}}
	noteResource := newGoTool("notes://{day}", func(_ context.Context, input struct {
		Day int `json:"day"`
	},
	) ([]byte, error) {
		return []byte{byte(input.Day)}, nil
	})
	noteResource.Completions = map[string]func(context.Context, string) ([]string, error){
		"day": func(ctx context.Context, partial string) ([]string, error) { return []string{partial + "1"}, ctx.Err() },
	}
	var activities []string
	fixture := startHost(t, starhost.Options{
		OnActivity: func(activity starhost.Activity) {
			activities = append(activities, activity.Phase+" "+activity.Headline+" "+activity.Summary)
		},
		Extensions: []starhost.Extension{{
			Name: "native", Alias: "Go", Tools: []starhost.Tool{countTool}, Resources: []starhost.Tool{noteResource},
			Prompts: []starhost.Tool{newGoTool("look", func(context.Context, noArguments) ([]starhost.Message, error) {
				return []starhost.Message{{Role: "assistant", Content: starhost.Content{Type: "image", Data: "AA==", MIMEType: "image/png"}}}, nil
			})},
			Commands: []starhost.Command{{Name: "say", Run: func(_ context.Context, args []string) (starhost.Reply, error) {
				return starhost.Reply{OK: true, Title: strings.Join(args, "+")}, nil
			}}},
			Hooks: []starhost.Hook{{Ops: []string{"shell"}, Guard: true, Run: func(_ context.Context, call starhost.Call) (starhost.Verdict, error) {
				return starhost.Verdict{Decision: "block", Reason: fmt.Sprint("not ", call.Args["command"])}, nil
			}}},
			Context:    func(_ context.Context, env starhost.Env) (any, error) { return map[string]any{"via": env.Channel}, nil },
			Prompt:     func(context.Context, starhost.Env) (string, error) { return "Count things.", nil },
			Activation: func(context.Context, starhost.Env) (bool, error) { return isActive, nil },
			Pages:      fstest.MapFS{"docs/counting.md": {Data: []byte("# How to count\n")}},
		}},
	}, "a.star", buildScript("a", counterScript, "bump"))
	ctx := t.Context()
	expectEqual := func(actual, expected any, err error) {
		t.Helper()
		if err != nil || fmt.Sprint(actual) != fmt.Sprint(expected) {
			t.Errorf("got %v, %v; expected %v", actual, err, expected)
		}
	}
	expectEqual(fixture.expectResult("count", nil, "5").Feedback, []string{"counted in api"}, nil)
	expectEqual(activities, []string{"progress Count half way", "start bump ", "success bump ", "success Count got 5"}, nil)
	fixture.expectResult("count", nil, "15")
	resource, err := fixture.Resource(ctx, "notes://7")
	expectEqual(resource.Data, "Bw==", err)
	values, err := fixture.Complete(ctx, "notes://{day}", "day", "3")
	expectEqual(values, []string{"31"}, err)
	prompt, err := fixture.Prompt(ctx, "look", nil)
	expectEqual(prompt.Messages[0].Content.Type, "image", err)
	reply, err := fixture.Run(ctx, "say", "a", "b")
	expectEqual(reply.Title, "a+b", err)
	modelContext := fixture.BuildModelContext(ctx)
	expectEqual(modelContext.Prompt+string(modelContext.Context), "## Go\nCount things."+`{"via":"api"}`, nil)
	expectEqual(fixture.Catalog(ctx).Pages[0].Summary, "How to count", nil)

	isActive = false
	fixture.expectCallError("count", nil, starhost.CodeUnknownTool, "inactive")
	_, err = fixture.Emit(ctx, starhost.Op{Name: "shell", Args: map[string]any{"command": "ls"}})
	expectError(t, err, starhost.CodeBlocked, "not ls", "go_extension_test.go")
}

func TestModules(t *testing.T) {
	type operands struct {
		A int `json:"a"`
		B int `json:"b" default:"1"`
	}
	divideHandler := starhost.Typed(func(_ context.Context, input operands) (int, error) {
		if input.B == 0 {
			return 0, errors.New("by zero")
		}
		return input.A / input.B, nil
	})
	modules := []starhost.Module{{Name: "calc", Funcs: []starhost.Func{
		{Name: "divide", Handler: divideHandler, Pure: true},
		{Name: "remote", Handler: divideHandler, Capabilities: []string{"network"}},
	}}}
	fixture := startHost(t, starhost.Options{Modules: modules, SandboxModules: modules}, "a.star", buildScript("a", `
HALF = calc.divide(8, b = 2)
def use():
    """Use the module."""
    return [HALF, calc.remote(3), vis.catch(calc.divide, 1, 0).error.message]
`, "use", `use, name = "confined", capabilities = []`), "b.star", "calc.remote(1)")
	fixture.expectResult("use", nil, `[4,3,"calc.divide: by zero"]`)
	fixture.expectCallError("confined", nil, starhost.CodeDenied, "calc.remote", "network")
	expectError(t, fixture.Extensions(t.Context())[1].Error, starhost.CodeFailed, "calc.remote is not available at load time")

	fixture.expectCallError("calc.divide", map[string]any{"a": 1}, starhost.CodeUnknownTool)
	result, err := fixture.Do(t.Context(), starhost.Request{Tool: "calc.divide", Values: []any{9, 3}, Sandboxed: true})
	if err != nil || result.Value() != int64(3) {
		t.Errorf("got %v, %v", result.Value(), err)
	}
	modules[0].Funcs[0].Handler = starhost.Handler{}
	expectError(t, startHost(t, starhost.Options{Modules: modules}).Check(false)[0].Error, starhost.CodeFailed, "calc.divide has an invalid declaration")
	modules[0].Name = "json"
	if _, err := starhost.New(starhost.Options{Modules: modules, DataDir: t.TempDir()}); err == nil {
		t.Error("New accepted a module named json")
	}
}

func TestMiddleware(t *testing.T) {
	var callOrder []string
	newMiddleware := func(name string) starhost.Middleware {
		return func(next starhost.CallFunc) starhost.CallFunc {
			return func(ctx context.Context, req starhost.Request) (*starhost.Result, error) {
				switch callOrder = append(callOrder, name); req.Tool {
				case "cached":
					return starhost.NewResult([]int{1})
				case "refused":
					return nil, errors.New("not now")
				}
				return next(ctx, req)
			}
		}
	}
	fixture := startHost(t, starhost.Options{Middleware: []starhost.Middleware{newMiddleware("outer"), newMiddleware("inner")}}, "a.star", buildScript("a", counterScript, "bump"))
	fixture.expectResult("bump", nil, "1")
	fixture.expectResult("cached", nil, "[1]")
	fixture.expectCallError("refused", nil, starhost.CodeFailed, "not now")
	if !slices.Equal(callOrder, []string{"outer", "inner", "outer", "outer"}) {
		t.Errorf("the middleware ran in the unexpected order %q", callOrder)
	}
}
