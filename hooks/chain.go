package hooks

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Hook specifies when a callback runs, and where it was declared.
type Hook struct {
	// Ops holds the patterns of the operation names that the hook applies to; see [MatchOpName].
	Ops []string
	// After makes the hook run after the operation. A Guard always runs before it.
	After bool
	// Guard makes a failure of the hook block the operation.
	Guard     bool
	Extension string
	File      string
	Line      int
	// Timeout is enforced by the runHook callback of [Chain.RunHooks]; zero selects that
	// callback's default.
	Timeout time.Duration
}

// A Chain finds and runs the hooks on an operation. It is immutable, so it is safe
// for concurrent use. A nil Chain has no hooks.
type Chain struct {
	hooks         []Hook
	before, after phaseIndex
}

// A phaseIndex indexes the hooks of one phase, before or after, by operation name.
type phaseIndex struct {
	exactHooks    map[string][]int
	wildcardHooks []wildcardHook
}

type wildcardHook struct {
	pattern   string
	hookIndex int
}

// NewChain returns the chain of the given hooks, which are in load order.
func NewChain(hooks []Hook) *Chain {
	c := &Chain{hooks: slices.Clone(hooks)}
	for i, hook := range hooks {
		phase := c.getPhaseIndex(hook.After && !hook.Guard)
		for _, op := range hook.Ops {
			if strings.Contains(op, "*") {
				phase.wildcardHooks = append(phase.wildcardHooks, wildcardHook{op, i})
				continue
			}
			if phase.exactHooks == nil {
				phase.exactHooks = map[string][]int{}
			}
			phase.exactHooks[op] = append(phase.exactHooks[op], i)
		}
	}
	return c
}

func (c *Chain) getPhaseIndex(after bool) *phaseIndex {
	if after {
		return &c.after
	}
	return &c.before
}

// HasHooks reports whether any hook matches op in the phase that after selects. It does not
// allocate.
func (c *Chain) HasHooks(op string, after bool) bool {
	if c == nil {
		return false
	}
	phase := c.getPhaseIndex(after)
	if len(phase.exactHooks[op]) > 0 {
		return true
	}
	for _, wildcard := range phase.wildcardHooks {
		if MatchOpName(wildcard.pattern, op) {
			return true
		}
	}
	return false
}

// ListMatchingHooks returns the indexes of the hooks that match op, without duplicates: guards first,
// then in load order.
func (c *Chain) ListMatchingHooks(op string, after bool) []int {
	if c == nil {
		return nil
	}
	phase := c.getPhaseIndex(after)
	indexes := slices.Clone(phase.exactHooks[op])
	for _, wildcard := range phase.wildcardHooks {
		if MatchOpName(wildcard.pattern, op) {
			indexes = append(indexes, wildcard.hookIndex)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int {
		switch {
		case c.hooks[a].Guard == c.hooks[b].Guard:
			return a - b
		case c.hooks[a].Guard:
			return -1
		}
		return 1
	})
	return slices.Compact(indexes)
}

// RunHooks calls runHook for each hook that matches op, with the hook's index in the list given
// to [NewChain]. The zero Verdict is a pass.
//
// Guards run first, and all of them run, so that the outcome has every verdict. Other hooks
// follow in load order until one verdict is a block. A block takes precedence over a
// confirm.
//
// A guard that fails blocks the operation, unless failOpen is set (see [TargetsExtensionFiles]). The
// failure is then only a warning, like that of any other hook. In the after phase the
// operation has already run, so every verdict is only a warning.
func (c *Chain) RunHooks(op string, after, failOpen bool, runHook func(index int) (Verdict, error)) Outcome {
	outcome := Outcome{Decision: Pass}
	for _, i := range c.ListMatchingHooks(op, after) {
		hook := &c.hooks[i]
		if outcome.Decision == Block && !hook.Guard {
			break
		}
		verdict, err := runHook(i)
		if err == nil {
			err = verdict.getError()
		}
		verdict.Extension, verdict.File, verdict.Line = hook.Extension, hook.File, hook.Line
		switch {
		case err != nil:
			outcome.addFailure(verdict, err, op, hook.Guard, failOpen)
		case verdict.Decision == Pass || verdict.Decision == "":
		case after:
			outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("the %s returned a %s for %s, which has already run: %s",
				verdict.formatOrigin("after hook"), verdict.Decision, op, verdict.Reason))
		default:
			outcome.addVerdict(verdict)
		}
	}
	return outcome
}

// getError returns v.Err, or an error if v.Decision is not a valid decision.
func (v Verdict) getError() error {
	switch v.Decision {
	case "", Pass, Confirm, Block:
		return v.Err
	}
	return fmt.Errorf("got the decision %q, expected pass, confirm or block", v.Decision)
}

func (o *Outcome) addVerdict(verdict Verdict) {
	o.Verdicts = append(o.Verdicts, verdict)
	if verdict.Decision != Pass && o.Decision != Block {
		o.Decision = verdict.Decision
	}
}

func (o *Outcome) addFailure(verdict Verdict, err error, op string, isGuard, failOpen bool) {
	kind := "hook"
	if isGuard {
		kind = "guard"
	}
	verdict.Err, verdict.Decision, verdict.Hint = err, Pass, ""
	verdict.Reason = fmt.Sprintf("the %s failed on %s: %v", verdict.formatOrigin(kind), op, err)
	if isGuard && !failOpen {
		verdict.Decision = Block
		verdict.Hint = "A guard that fails blocks what it guards. Its file can still be read and edited."
	} else {
		o.Warnings = append(o.Warnings, verdict.Reason)
	}
	o.addVerdict(verdict)
}
