package dialect

import (
	"testing"

	"go.starlark.net/starlark"
)

func TestMeasureRetainedCountsEachValueOnce(t *testing.T) {
	const megabyte = 1 << 20
	const src = `
def main():
    captured = "a" * (1 << 20)
    (lambda: captured)()
    shared = ["b" * (1 << 20)] * 100
    shared.append(shared)
    measure()
main()
`
	runner := NewRunner(Limits{})
	defer runner.Close()
	run := runner.StartRun(t.Context(), 0, nil)
	defer run.ReleaseToPool()
	var size int64
	var complete bool
	names := starlark.StringDict{"measure": starlark.NewBuiltin("measure", func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
		size, complete = run.measureRetained(1000 * megabyte)
		return starlark.None, nil
	})}
	program, err := CompileSource("main.star", []byte(src), names.Has, Limits{})
	if err == nil {
		_, err = new(Sources).ExecProgram(run, program, names, nil)
	}
	if err != nil || !complete || size/megabyte != 2 {
		t.Errorf("got size %d, complete %v, error %v; expected about 2 MiB", size, complete, err)
	}
}
