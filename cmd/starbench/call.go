package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dop251/goja"
	lua "github.com/yuin/gopher-lua"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// object is the Go representation of a script's arguments and results.
type object = map[string]any

// An engineLoader loads the script function greet into an interpreter, and returns a Go function that calls it.
type engineLoader func(*project) (greet func(object) (object, error), err error)

func listCallComparisons() []comparison {
	return []comparison{{
		name: "host-call", title: "`Host.Call`", kind: overheadRatio, requiredRatio: 3, goalRatio: 1.5, setUpStarhost: measureSequentialCalls(loadHostEngine),
		baselines:  []implementation{{"bare `starlark.Call`", measureSequentialCalls(loadBareEngine)}},
		references: []implementation{{"goja", measureSequentialCalls(loadGojaEngine)}, {"gopher-lua", measureSequentialCalls(loadLuaEngine)}},
	}, newInvokeComparison(), {
		name: "host-parallel", title: "`Host.Call` from two goroutines", kind: throughputRatio, requiredRatio: 1.6, goalRatio: 1.9, setUpStarhost: measureParallelCalls(loadHostEngine, 2),
		baselines: []implementation{{"one goroutine", measureParallelCalls(loadHostEngine, 1)}},
		// These references show how well the interpreter itself scales on this machine.
		references: []implementation{{"bare, one goroutine", measureParallelCalls(loadBareEngine, 1)}, {"bare, two goroutines", measureParallelCalls(loadBareEngine, 2)}},
	}}
}

// batchSize is the number of calls that are timed together, because one call is too short to time accurately.
const batchSize = 200

// timeBatch returns the duration of batchSize calls in seconds. It validates the results after timing them.
func timeBatch(greet func(object) (object, error)) (seconds float64, err error) {
	var results [batchSize]object
	args, startTime := object{"name": "world", "times": 2, "loud": false}, time.Now()
	for i := range results {
		if results[i], err = greet(args); err != nil {
			return 0, err
		}
	}
	seconds = time.Since(startTime).Seconds()
	for _, actual := range results {
		if len(actual) != 3 || actual["text"] != "hello world" || actual["times"] != int64(3) || actual["loud"] != true {
			return 0, fmt.Errorf("got %v, expected hello world, 3 and true", actual)
		}
	}
	return seconds, nil
}

// batchCount is the number of batches in one measurement. It is large enough that each includes garbage collection.
const batchCount = 50

// measureSequentialCalls measures the mean time of a call, excluding result validation.
func measureSequentialCalls(load engineLoader) setupFunc {
	return func(p *project) (measureFunc, error) {
		greet, err := load(p)
		return func() (total float64, _ error) {
			for range batchCount {
				seconds, err := timeBatch(greet)
				if err != nil {
					return 0, err
				}
				total += seconds
			}
			return total / (batchCount * batchSize), nil
		}, err
	}
}

// measureParallelCalls measures the wall-clock time divided by the total number of calls from goroutineCount goroutines.
func measureParallelCalls(load engineLoader, goroutineCount int) setupFunc {
	return func(p *project) (measureFunc, error) {
		measure, err := measureSequentialCalls(load)(p)
		return func() (float64, error) {
			var group sync.WaitGroup
			errs, startTime := make([]error, goroutineCount), time.Now()
			for i := range errs {
				group.Go(func() { _, errs[i] = measure() })
			}
			group.Wait()
			return time.Since(startTime).Seconds() / float64(goroutineCount*batchCount*batchSize), errors.Join(errs...)
		}, err
	}
}

const greetBody = `
    """Greet someone."""
    return {"text": "hello " + name, "times": times + 1, "loud": not loud}
`

func loadHostEngine(p *project) (func(object) (object, error), error) {
	host, err := startGreetHost(p, "def greet(name: str, times: int, loud: bool) -> dict:"+greetBody)
	return func(args object) (object, error) {
		res, err := host.Call(p.ctx, "greet", args)
		if err != nil {
			return nil, err
		}
		result, _ := res.Value().(object) // any other type fails the validation in timeBatch
		return result, nil
	}, err
}

// loadBareEngine is the minimal use of go.starlark.net: it converts the arguments, calls greet on a new thread
// without limits, and converts the result.
func loadBareEngine(*project) (func(object) (object, error), error) {
	globals, err := starlark.ExecFileOptions(new(syntax.FileOptions), new(starlark.Thread), "greet.star", "def greet(name, times, loud):"+greetBody, nil)
	greet := globals["greet"]
	return func(args object) (object, error) {
		kwargs := make([]starlark.Tuple, 0, len(args))
		for name, arg := range args {
			var v starlark.Value
			switch arg := arg.(type) {
			case string:
				v = starlark.String(arg)
			case int:
				v = starlark.MakeInt(arg)
			case bool:
				v = starlark.Bool(arg)
			}
			kwargs = append(kwargs, starlark.Tuple{starlark.String(name), v})
		}
		returned, err := starlark.Call(new(starlark.Thread), greet, nil, kwargs)
		if err != nil {
			return nil, err
		}
		result := make(object, 3)
		for key, v := range returned.(*starlark.Dict).Entries() {
			switch name := string(key.(starlark.String)); v := v.(type) {
			case starlark.String:
				result[name] = string(v)
			case starlark.Int:
				result[name], _ = v.Int64()
			case starlark.Bool:
				result[name] = bool(v)
			}
		}
		return result, nil
	}, err
}

// newGojaRuntime returns one goja runtime, so greet is not safe for concurrent use.
func newGojaRuntime() (vm *goja.Runtime, greet goja.Callable, err error) {
	vm = goja.New()
	_, err = vm.RunString(`function greet(args) { return {text: "hello " + args.name, times: args.times + 1, loud: !args.loud} }`)
	greet, _ = goja.AssertFunction(vm.Get("greet"))
	return vm, greet, err
}

func loadGojaEngine(*project) (func(object) (object, error), error) {
	vm, greet, err := newGojaRuntime()
	return func(args object) (object, error) {
		returned, err := greet(goja.Undefined(), vm.ToValue(args))
		if err != nil {
			return nil, err
		}
		return returned.Export().(object), nil
	}, err
}

// newLuaState returns one Lua state, so greet is not safe for concurrent use.
func newLuaState(p *project) (vm *lua.LState, greet lua.P, err error) {
	vm = lua.NewState()
	p.cleanups = append(p.cleanups, vm.Close)
	err = vm.DoString(`function greet(name, times, loud) return {text = "hello " .. name, times = times + 1, loud = not loud} end`)
	return vm, lua.P{Fn: vm.GetGlobal("greet"), NRet: 1, Protect: true}, err
}

func loadLuaEngine(p *project) (func(object) (object, error), error) {
	vm, greet, err := newLuaState(p)
	return func(args object) (object, error) {
		if err := vm.CallByParam(greet, lua.LString(args["name"].(string)), lua.LNumber(args["times"].(int)), lua.LBool(args["loud"].(bool))); err != nil {
			return nil, err
		}
		defer vm.Pop(1)
		result := make(object, 3)
		vm.CheckTable(-1).ForEach(func(key, v lua.LValue) {
			switch v := v.(type) {
			case lua.LString:
				result[key.String()] = string(v)
			case lua.LNumber:
				result[key.String()] = int64(v)
			case lua.LBool:
				result[key.String()] = bool(v)
			}
		})
		return result, nil
	}, err
}
