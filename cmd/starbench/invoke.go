package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/dop251/goja"
	lua "github.com/yuin/gopher-lua"

	"github.com/starhost-dev/starhost/starhost"
)

type greetInput struct {
	Name  string `json:"name"`
	Times int    `json:"times"`
	Loud  bool   `json:"loud"`
}

type greetOutput struct {
	Text  string `json:"text"`
	Times int    `json:"times"`
	Loud  bool   `json:"loud"`
}

// A typedEngineLoader is an engineLoader for a call from a struct to a struct.
type typedEngineLoader func(*project) (greet func(greetInput) (greetOutput, error), err error)

func newInvokeComparison() comparison {
	return comparison{
		name: "host-invoke", title: "`Host.Invoke`, from a struct to a struct", requiredRatio: 1, goalRatio: 2, setUpStarhost: measureTypedCalls(loadTypedHostEngine),
		baselines: []implementation{
			{"goja", measureTypedCalls(loadTypedGojaEngine)},
			{"gopher-lua, fields by position", measureTypedCalls(loadTypedLuaEngine)},
			{"gopher-lua, struct as a table", measureTypedCalls(loadTableLuaEngine)},
		},
	}
}

func measureTypedCalls(load typedEngineLoader) setupFunc {
	return func(p *project) (measureFunc, error) {
		greet, err := load(p)
		return func() (float64, error) {
			const callCount = batchCount * batchSize
			expected, startTime := greetOutput{"hello world", 3, true}, time.Now()
			for range callCount {
				if actual, err := greet(greetInput{"world", 2, false}); err != nil {
					return 0, err
				} else if actual != expected {
					return 0, fmt.Errorf("got %v, expected %v", actual, expected)
				}
			}
			return time.Since(startTime).Seconds() / callCount, nil
		}, err
	}
}

// typedGreetSource returns a record, which is a script's counterpart of a struct. The host validates its fields.
const typedGreetSource = `Greeting = record("Greeting", text = str, times = int, loud = bool)

def greet(name: str, times: int, loud: bool) -> Greeting:
    """Greet someone."""
    return Greeting("hello " + name, times + 1, not loud)
`

func loadTypedHostEngine(p *project) (func(greetInput) (greetOutput, error), error) {
	host, err := startGreetHost(p, typedGreetSource)
	return func(input greetInput) (greetOutput, error) { return host.Invoke[greetOutput](p.ctx, "greet", input) }, err
}

func startGreetHost(p *project, functionSource string) (*starhost.Host, error) {
	err := p.writeFile(getScriptPath("greet.star"), functionSource+
		`vis.register_extension(vis.Extension(name = "greet", description = "Greets.", symbols = [vis.Symbol(greet)]))`)
	if err != nil {
		return nil, err
	}
	host, err := starhost.New(starhost.Options{WorkDir: p.dir, DataDir: p.home, Trust: true})
	if err == nil {
		p.cleanups = append(p.cleanups, func() { host.Close() })
	}
	return host, err
}

// loadTypedGojaEngine uses goja's own conversion of structs.
func loadTypedGojaEngine(*project) (func(greetInput) (greetOutput, error), error) {
	vm, greet, err := newGojaRuntime()
	vm.SetFieldNameMapper(goja.TagFieldNameMapper("json", true))
	return func(input greetInput) (output greetOutput, _ error) {
		returned, err := greet(goja.Undefined(), vm.ToValue(input))
		if err == nil {
			err = vm.ExportTo(returned, &output)
		}
		return output, err
	}, err
}

// loadTypedLuaEngine converts each field by hand, without reflection or validation, because gopher-lua has no conversion of structs.
func loadTypedLuaEngine(p *project) (func(greetInput) (greetOutput, error), error) {
	vm, greet, err := newLuaState(p)
	return func(input greetInput) (greetOutput, error) {
		return callLuaGreet(vm, greet, lua.LString(input.Name), lua.LNumber(input.Times), lua.LBool(input.Loud))
	}, err
}

// loadTableLuaEngine is like loadTypedLuaEngine, but passes the struct as one value, as loadTypedGojaEngine does.
func loadTableLuaEngine(p *project) (func(greetInput) (greetOutput, error), error) {
	vm, greet, err := newLuaState(p)
	err = errors.Join(err, vm.DoString(`function greet(args) return {text = "hello " .. args.name, times = args.times + 1, loud = not args.loud} end`))
	greet.Fn = vm.GetGlobal("greet")
	return func(input greetInput) (greetOutput, error) {
		args := vm.CreateTable(0, 3)
		args.RawSetString("name", lua.LString(input.Name))
		args.RawSetString("times", lua.LNumber(input.Times))
		args.RawSetString("loud", lua.LBool(input.Loud))
		return callLuaGreet(vm, greet, args)
	}, err
}

func callLuaGreet(vm *lua.LState, greet lua.P, args ...lua.LValue) (greetOutput, error) {
	if err := vm.CallByParam(greet, args...); err != nil {
		return greetOutput{}, err
	}
	defer vm.Pop(1)
	table := vm.CheckTable(-1)
	return greetOutput{lua.LVAsString(table.RawGetString("text")), int(lua.LVAsNumber(table.RawGetString("times"))), lua.LVAsBool(table.RawGetString("loud"))}, nil
}
