package hooks_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/hooks"
)

func ExampleChain_RunHooks() {
	chain := hooks.NewChain([]hooks.Hook{{Ops: []string{"git.*"}, Guard: true}})
	outcome := chain.RunHooks("git.push", false, false, func(int) (hooks.Verdict, error) {
		return hooks.Verdict{Decision: hooks.Block, Reason: "main is frozen.", Hint: "Push a branch."}, nil
	})
	fmt.Println(outcome.Decision)
	fmt.Println(outcome.FormatReason())
	// Output:
	// block
	// main is frozen.
	// Hint: Push a branch.
}

// runHookChain runs one hook for each word in spec. A word is the hook's decision or "fail",
// with the prefix "guard:" for a guard. It returns the outcome, and the indexes of the hooks
// that ran.
func runHookChain(spec string, after, failOpen bool) (hooks.Outcome, []int) {
	var hookList []hooks.Hook
	var decisions []string
	for i, word := range strings.Fields(spec) {
		decision, isGuard := strings.CutPrefix(word, "guard:")
		decisions = append(decisions, decision)
		hookList = append(hookList, hooks.Hook{Ops: []string{"shell", "sh*", "shell"}, Guard: isGuard, After: after, Extension: "ext", File: "ext.star", Line: i + 1})
	}
	var runOrder []int
	return hooks.NewChain(hookList).RunHooks("shell", after, failOpen, func(i int) (hooks.Verdict, error) {
		runOrder = append(runOrder, i)
		if decisions[i] == "fail" {
			return hooks.Verdict{}, errors.New("hook error")
		}
		return hooks.Verdict{Decision: hooks.Decision(decisions[i])}, nil
	}), runOrder
}

func TestChainCombinesVerdicts(t *testing.T) {
	for _, test := range []struct {
		spec                       string
		after, failOpen            bool
		expected                   hooks.Decision
		runOrder                   []int
		verdictCount, warningCount int
		reason                     string
	}{
		{spec: "", expected: hooks.Pass},
		{spec: "pass guard:pass pass guard:", expected: hooks.Pass, runOrder: []int{1, 3, 0, 2}},
		{spec: "confirm block pass", expected: hooks.Block, runOrder: []int{0, 1}, verdictCount: 2, reason: "Blocked by a hook of ext (ext.star:2)."},
		{spec: "pass guard:block guard:confirm", expected: hooks.Block, runOrder: []int{1, 2}, verdictCount: 2, reason: "ext.star:2"},
		{spec: "guard:confirm pass", expected: hooks.Confirm, runOrder: []int{0, 1}, verdictCount: 1, reason: "asks for confirmation"},
		{spec: "fail pass", expected: hooks.Pass, runOrder: []int{0, 1}, verdictCount: 1, warningCount: 1},
		{spec: "guard:fail", expected: hooks.Block, runOrder: []int{0}, verdictCount: 1, reason: "the guard of ext (ext.star:1) failed on shell: hook error"},
		{spec: "guard:allow", expected: hooks.Block, runOrder: []int{0}, verdictCount: 1, reason: `got the decision "allow"`},
		{spec: "guard:fail", failOpen: true, expected: hooks.Pass, runOrder: []int{0}, verdictCount: 1, warningCount: 1},
		{spec: "guard:block", failOpen: true, expected: hooks.Block, runOrder: []int{0}, verdictCount: 1, reason: "Blocked"},
		{spec: "block fail guard:block pass", after: true, expected: hooks.Pass, runOrder: []int{0, 1, 3}, verdictCount: 1, warningCount: 2},
	} {
		actual, runOrder := runHookChain(test.spec, test.after, test.failOpen)
		if actual.Decision != test.expected || !slices.Equal(runOrder, test.runOrder) || len(actual.Verdicts) != test.verdictCount || len(actual.Warnings) != test.warningCount ||
			!strings.Contains(actual.FormatReason(), test.reason) || (actual.FormatReason() == "") != (test.reason == "") {
			t.Errorf("%q: ran %v, got %+v with reason %q", test.spec, runOrder, actual, actual.FormatReason())
		}
	}
}

func TestVerdictJSON(t *testing.T) {
	outcome, _ := runHookChain("fail", false, false)
	actual, err := json.Marshal(outcome.Verdicts[0])
	expected := `{"decision":"pass","reason":"the hook of ext (ext.star:1) failed on shell: hook error","extension":"ext","file":"ext.star","line":1,"error":"hook error"}`
	if err != nil || string(actual) != expected {
		t.Errorf("got %s, %v, expected %s", actual, err, expected)
	}
}

func TestHookLookupDoesNotAllocate(t *testing.T) {
	chain := hooks.NewChain([]hooks.Hook{{Ops: []string{"read"}}, {Ops: []string{"agent/*"}, After: true}})
	var nilChain *hooks.Chain
	allocs := testing.AllocsPerRun(10, func() {
		if !chain.HasHooks("read", false) || chain.HasHooks("read", true) || !chain.HasHooks("agent/a/b", true) || chain.HasHooks("agent/a", false) || nilChain.HasHooks("read", false) {
			t.Error("got an incorrect result from Chain.Has")
		}
	})
	if allocs != 0 {
		t.Errorf("got %v allocations, expected 0", allocs)
	}
}

func BenchmarkHas(b *testing.B) {
	for _, hookCount := range []int{0, 10, 10_000} {
		hookList := make([]hooks.Hook, hookCount)
		for i := range hookList {
			hookList[i].Ops = []string{fmt.Sprint("tool", i)}
		}
		chain := hooks.NewChain(hookList)
		b.Run(fmt.Sprint(hookCount), func(b *testing.B) {
			for b.Loop() {
				chain.HasHooks("marks.find", false)
			}
		})
	}
}

// TestPatternMatchAgreesWithRegexp compares every short pattern and name with a regular expression.
func TestPatternMatchAgreesWithRegexp(t *testing.T) {
	words := []string{""}
	for i := 0; len(words[i]) < 5; i++ {
		words = append(words, words[i]+"a", words[i]+".", words[i]+"*")
	}
	for _, pattern := range words {
		re := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		for _, op := range words {
			if actual := hooks.MatchOpName(pattern, op); actual != re.MatchString(op) {
				t.Fatalf("Match(%q, %q) = %t", pattern, op, actual)
			}
		}
	}
}
