package starhost_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/starhost"
)

// dictModelScript applies steps to vis.state and to a plain dict, which each call returns for the
// next one, and fails if they differ. The dict emulates the two intended differences of vis.state:
// it stores copies, and assigning None deletes the key.
const dictModelScript = `
def copy(v):
    return json.decode(json.encode(v))

STEPS = {
    "set": lambda d, k, v: d.update([(k, copy(v))]),
    "get": lambda d, k, v: d.get(k, v),
    "index": lambda d, k, v: d[k],
    "in": lambda d, k, v: k in d,
    "pop": lambda d, k, v: d.pop(k),
    "pop or": lambda d, k, v: d.pop(k, v),
    "popitem": lambda d, k, v: d.popitem(),
    "setdefault": lambda d, k, v: d.setdefault(k, copy(v)),
    "append": lambda d, k, v: d.setdefault(k, []).append(copy(v)),
    "nest": lambda d, k, v: d[k].setdefault("in", []).append(copy(v)),
    "clear": lambda d, k, v: d.clear(),
    "look": lambda d, k, v: [len(d), bool(d), list(d), d.keys(), d.values(), d.items()],
    "wait": lambda d, k, v: vis.sleep(0),
}

def run(plain: dict, steps: list) -> dict:
    """Apply the steps."""
    for name, key, value in steps:
        actual, expected = [vis.catch(STEPS[name], d, key, value) for d in (vis.state, plain)]
        for key in [key for key in plain if plain[key] == None]:
            plain.pop(key)
        if actual.ok != expected.ok or repr(actual.value) != repr(expected.value):
            fail("%s gave %r, expected %r" % (name, actual, expected))
    if repr(dict(vis.state)) != repr(plain):
        fail("the state is %r, expected %r" % (dict(vis.state), plain))
    return plain
`

func TestStateMatchesDictModel(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	fixture := startHost(t, starhost.Options{}, "a.star", buildScript("a", dictModelScript, "run"))
	stepGenerator := rapid.Custom(func(t *rapid.T) string {
		names := strings.Split("set,set,get,index,in,pop,pop or,popitem,setdefault,append,nest,clear,look,wait", ",")
		return fmt.Sprintf("[%q, %q, %s]", rapid.SampledFrom(names).Draw(t, "name"), rapid.SampledFrom([]string{"z", "a", "", "é"}).Draw(t, "key"),
			rapid.SampledFrom([]string{"null", "0", "1.0", `"x"`, "[]", `{"z":1,"a":[2]}`, "123456789012345678901234567890"}).Draw(t, "value"))
	})
	rapid.Check(t, func(t *rapid.T) {
		dictJSON := "{}"
		for _, steps := range append([][]string{{`["clear", "", 0]`}}, rapid.SliceOfN(rapid.SliceOfN(stepGenerator, 1, 8), 1, 4).Draw(t, "calls")...) {
			result, err := fixture.Call(t.Context(), "run", map[string]any{"plain": dictJSON, "steps": "[" + strings.Join(steps, ",") + "]"})
			if err != nil {
				t.Fatal(err)
			}
			dictJSON = string(result.JSON())
		}
	})
}

// len, truth testing and iteration cannot return an error, so a denied access aborts the handler.
func TestDeniedStateFailsOnlyItsOwnCall(t *testing.T) {
	fixture := startHost(t, starhost.Options{}, "a.star", `
def count():
    """Count the keys."""
    return len(vis.state)

def one():
    """Return one."""
    return 1

vis.register_extension(vis.Extension("a", "For a test.", symbols = [vis.Symbol(count, capabilities = []), vis.Symbol(one)]))
`)
	for range 20 { // repeated because a later call only sometimes reuses the thread
		fixture.expectCallError("count", nil, starhost.CodeDenied, "vis.state", "read_state")
		fixture.expectResult("one", nil, "1")
	}
}
