package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// listProcessComparisons returns the rows that start a new process for each measurement.
func listProcessComparisons() []comparison {
	baselines := []implementation{
		{"Python", measureGuardScript("guard.py", (*harness).findPython)},
		{"Node", measureGuardScript("guard.cjs", (*harness).findNode)},
		{"bash with jq", measureBashGuard},
	}
	// The difference from python3 -S shows the startup cost of the site packages on this machine.
	references := []implementation{{"`python3 -S`", measureGuardScript("guard.py", (*harness).findPython, "-S")}}
	return []comparison{
		{name: "guard", title: "One guard, in a new process", requiredRatio: 4, goalRatio: 6, setUpStarhost: measureStarhostGuard(1, false), baselines: baselines, references: references},
		{name: "guard-among-50", title: "One guard among 50 extensions", requiredRatio: 2, goalRatio: 4, setUpStarhost: measureStarhostGuard(50, false), baselines: baselines},
		{name: "guard-all-50", title: "50 extensions, each with a guard", requiredRatio: 2, goalRatio: 4, setUpStarhost: measureStarhostGuard(50, true), baselines: baselines},
		{name: "command", title: "`starhost call`, end to end", kind: overheadRatio, setUpStarhost: measureCallCommand, baselines: []implementation{{"an empty Go program", measureEmptyProgram}}},
	}
}

// measureStarhostGuard measures a guard in a project of extensionCount extensions. If allHaveGuards is set,
// every extension has a guard; otherwise only one does.
func measureStarhostGuard(extensionCount int, allHaveGuards bool) setupFunc {
	return func(p *project) (measureFunc, error) {
		if err := errors.Join(p.addScripts("guard.star"), p.addGeneratedExtensions(extensionCount-1, allHaveGuards)); err != nil {
			return nil, err
		}
		if _, err := p.measureCommand(p.buildStarhostArgv("list", "--json"), expectLoadedExtensions(extensionCount))(); err != nil {
			return nil, err
		}
		argv := p.buildStarhostArgv("hook", "claude")
		if last := formatExtensionName(extensionCount - 2); allHaveGuards && extensionCount > 1 {
			if _, err := p.timeGuardEvent(argv, last+" --purge", expectDenial(last+" may not be purged.")); err != nil {
				return nil, err
			}
		}
		return p.measureGuard(argv), nil
	}
}

func measureGuardScript(name string, findInterpreter func(*harness) (string, error), flags ...string) setupFunc {
	return func(p *project) (measureFunc, error) {
		path, err := findInterpreter(p.harness)
		if err != nil {
			return nil, err
		}
		return p.measureGuard(slices.Concat([]string{path}, flags, []string{name})), p.addScripts(name)
	}
}

func measureBashGuard(p *project) (measureFunc, error) {
	jq, err := p.findJQ()
	if err != nil {
		return nil, err
	}
	p.env = []string{"JQ=" + jq}
	return measureGuardScript("guard.sh", (*harness).findBash)(p)
}

// measureGuard measures the mean time of the guard argv for one allowed and one blocked command.
func (p *project) measureGuard(argv []string) measureFunc {
	return func() (float64, error) {
		allowed, allowErr := p.timeGuardEvent(argv, "go test ./... && git push origin main", expectOutput(""))
		blocked, blockErr := p.timeGuardEvent(argv, "go test ./... && git push --force origin main", expectDenial("Force pushes are not allowed."))
		return (allowed + blocked) / 2, cmp.Or(allowErr, blockErr)
	}
}

// timeGuardEvent runs argv with the event that Claude Code sends before a shell command. command is never executed.
func (p *project) timeGuardEvent(argv []string, command string, validate validator) (float64, error) {
	event := fmt.Sprintf(`{"session_id":"bench","transcript_path":"/dev/null","cwd":%s,"permission_mode":"default",`+
		`"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":%s},"tool_use_id":"toolu_1"}`, encodeJSON(p.dir), encodeJSON(command))
	reply, seconds, err := p.timeCommand(argv, event)
	if err != nil {
		return 0, err
	}
	return seconds, validate(reply)
}

func expectDenial(reason string) validator {
	type decision struct{ PermissionDecision, PermissionDecisionReason string }
	return expectJSON(func(reply struct{ HookSpecificOutput decision }) error {
		if actual := reply.HookSpecificOutput; actual.PermissionDecision != "deny" || !strings.Contains(actual.PermissionDecisionReason, reason) {
			return fmt.Errorf("got %+v, expected a denial whose reason contains %q", actual, reason)
		}
		return nil
	})
}

func measureCallCommand(p *project) (measureFunc, error) {
	return p.measureCommand(p.buildStarhostArgv("call", "add", "a=2", "b=3"), expectSum(5)), p.addScripts("server.star")
}

func measureEmptyProgram(p *project) (measureFunc, error) {
	return p.measureCommand([]string{p.getProgramPath("empty")}, expectOutput("")), nil
}
