package starhost_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
)

const greetToolSource = `
def greet(name, times, loud):
    """Greet someone."""
    return {"text": "hello " + name, "times": times + 1, "loud": not loud}
`

// newBareCaller returns the baseline for BenchmarkCall: a function that converts its arguments,
// calls greet on a new thread, and converts the result.
func newBareCaller(b *testing.B) func(map[string]any) any {
	globals, err := starlark.ExecFileOptions(new(syntax.FileOptions), new(starlark.Thread), "bare.star", greetToolSource, nil)
	if err != nil {
		b.Fatal(err)
	}
	return func(args map[string]any) any {
		kwargs := make([]starlark.Tuple, 0, len(args))
		for name, arg := range args {
			var value starlark.Value
			switch arg := arg.(type) {
			case string:
				value = starlark.String(arg)
			case int:
				value = starlark.MakeInt(arg)
			case bool:
				value = starlark.Bool(arg)
			}
			kwargs = append(kwargs, starlark.Tuple{starlark.String(name), value})
		}
		resultDict, err := starlark.Call(new(starlark.Thread), globals["greet"], nil, kwargs)
		if err != nil {
			b.Fatal(err)
		}
		result := make(map[string]any, 3)
		for key, value := range resultDict.(*starlark.Dict).Entries() {
			switch name := string(key.(starlark.String)); value := value.(type) {
			case starlark.String:
				result[name] = string(value)
			case starlark.Int:
				result[name], _ = value.Int64()
			case starlark.Bool:
				result[name] = bool(value)
			}
		}
		return result
	}
}

// BenchmarkCall alternates between Host.Call and a direct starlark.Call, and reports the ratio of
// their times.
func BenchmarkCall(b *testing.B) {
	const batchSize = 200
	annotatedSource := "def greet(name: str, times: int, loud: bool) -> dict:" + greetToolSource[len("\ndef greet(name, times, loud):"):]
	fixture, callBare := startHost(b, starhost.Options{}, "a.star", buildScript("a", annotatedSource, "greet")), newBareCaller(b)
	args := map[string]any{"name": "world", "times": 2, "loud": false}
	callHost := func(args map[string]any) any {
		result, err := fixture.Call(context.Background(), "greet", args)
		if err != nil {
			b.Fatal(err)
		}
		return result.Value()
	}
	if actual, expected := fmt.Sprint(callHost(args)), fmt.Sprint(callBare(args)); actual != expected {
		b.Fatalf("got %s, expected %s", actual, expected)
	}
	var durations [2]time.Duration
	for b.Loop() {
		for i, call := range []func(map[string]any) any{callHost, callBare} {
			startTime := time.Now()
			for range batchSize {
				call(args)
			}
			durations[i] += time.Since(startTime)
		}
	}
	b.ReportMetric(float64(durations[0])/float64(b.N*batchSize), "ns/op")
	b.ReportMetric(float64(durations[0])/float64(durations[1]), "x-bare")
}

// BenchmarkSaveToLive measures the time from writing a file until a call returns the result of the
// new version.
func BenchmarkSaveToLive(b *testing.B) {
	buildVersionScript := func(name string, version int) string {
		return buildScript(name, fmt.Sprintf("def %s():\n    \"\"\"Return the version.\"\"\"\n    return %d", name, version), name)
	}
	for _, extensionCount := range []int{1, 1000} {
		b.Run(fmt.Sprint(extensionCount, "-extensions"), func(b *testing.B) {
			var files []string
			for i := range extensionCount {
				files = append(files, fmt.Sprintf("e%d.star", i), buildVersionScript(fmt.Sprint("e", i), 0))
			}
			fixture := startHost(b, starhost.Options{Watch: true}, files...)
			var latencies []time.Duration
			for b.Loop() {
				changed, startTime := fixture.Changed(), time.Now()
				fixture.saveFile("e0.star", buildVersionScript("e0", len(latencies)+1))
				<-changed
				fixture.expectResult("e0", nil, fmt.Sprint(len(latencies)+1))
				latencies = append(latencies, time.Since(startTime))
			}
			slices.Sort(latencies)
			b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "median-ms")
		})
	}
}

func BenchmarkInvoke(b *testing.B) {
	type greeting struct {
		Text  string `json:"text"`
		Times int    `json:"times"`
		Loud  bool   `json:"loud"`
	}
	host := startHost(b, starhost.Options{}).Host
	loadScript(b, host, "greet", `Greeting = record("Greeting", text = str, times = int, loud = bool)`+"\n"+
		buildTool("greet", "text: str, times: int, loud: bool", `return Greeting("hello " + text, times + 1, not loud)`))
	ctx := b.Context()
	b.ReportAllocs()
	for b.Loop() {
		if actual, err := host.Invoke[greeting](ctx, "greet", greeting{"world", 2, false}); err != nil || actual != (greeting{"hello world", 3, true}) {
			b.Fatal(actual, err)
		}
	}
}

// BenchmarkThousandHosts reports what an idle host with one script retains after a call.
func BenchmarkThousandHosts(b *testing.B) {
	const hostCount = 1000
	measureUsage := func() (heapBytes uint64, goroutineCount, descriptorCount int) {
		time.Sleep(300 * time.Millisecond) // the watchdogs exit after 100 ms without a call
		runtime.GC()
		runtime.GC() // empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		descriptors, _ := os.ReadDir("/dev/fd") // absent on Windows
		return stats.HeapAlloc, runtime.NumGoroutine(), len(descriptors)
	}
	for b.Loop() {
		store, hosts := state.NewMemory(), make([]*starhost.Host, hostCount)
		heapBefore, goroutinesBefore, descriptorsBefore := measureUsage()
		for i := range hosts {
			hosts[i] = startMemoryHost(b, starhost.Options{Store: store, Namespace: strconv.Itoa(i), Permissions: &starhost.Permissions{State: true}})
			loadScript(b, hosts[i], "shop", quoteScript)
			if _, err := hosts[i].Invoke[any](b.Context(), "quote", order{Item: "tea", Count: 1}); err != nil {
				b.Fatal(err)
			}
		}
		heap, goroutines, descriptors := measureUsage()
		b.ReportMetric(float64(heap-heapBefore)/hostCount/1024, "KiB/host")
		b.ReportMetric(float64(goroutines-goroutinesBefore), "goroutines")
		b.ReportMetric(float64(descriptors-descriptorsBefore), "descriptors")
		runtime.KeepAlive(hosts)
	}
}
