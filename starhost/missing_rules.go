package starhost

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
)

// A missingGuard is a guard that may apply to an operation but cannot run, because its extension
// has no runnable version or its op pattern is invalid.
type missingGuard struct {
	// patterns holds the op patterns that the guard is known to apply to.
	patterns []string
	// isFailed is true if its extension has failed, and hasUnknownOps if
	// patterns may be incomplete.
	isFailed, hasUnknownOps bool
	verdict                 hooks.Verdict
}

func newMissingGuard(entry *extensionEntry, cause *Error, reason, hint string) missingGuard {
	return missingGuard{verdict: hooks.Verdict{
		Decision: hooks.Confirm, Reason: reason, Hint: hint, Extension: entry.name, File: cause.File, Line: cause.Line, Err: cause,
	}}
}

// addFailedGuard records that entry, which has no runnable version, may declare a guard.
func (s *snapshot) addFailedGuard(entry *extensionEntry) {
	guard := newMissingGuard(entry, entry.err, fmt.Sprintf("%s failed to load and may hold a guard, so the rules are unknown: %v", entry.name, entry.err),
		"Fix the extension. Files in the extensions directories can still be read and edited.")
	guard.patterns, guard.isFailed, guard.hasUnknownOps = entry.summary.guardPatterns, true, entry.summary.hasUnknownOps
	s.missingGuards = append(s.missingGuards, guard)
}

// listMissingGuards returns a confirm verdict for each missing guard that applies to op. The guard
// of a failed extension applies to every operation of an agent or an embedder. If isToolCall is
// true, it applies only if its source names that tool, or if its operations are unknown and the
// caller is an MCP client.
func (r *requestContext) listMissingGuards(op string, isToolCall bool) (verdicts []hooks.Verdict) {
	for _, guard := range r.snapshot.missingGuards {
		if guard.isFailed && !isToolCall || guard.hasUnknownOps && r.GetEnv().Channel == "mcp" ||
			slices.ContainsFunc(guard.patterns, func(pattern string) bool { return hooks.MatchOpName(pattern, op) }) {
			verdicts = append(verdicts, guard.verdict)
			if r.isDebugLogEnabled() {
				r.logVerdict(op, hooks.Hook{Extension: guard.verdict.Extension, File: guard.verdict.File, Line: guard.verdict.Line}, guard.verdict, nil)
			}
		}
	}
	return verdicts
}

// A sourceSummary lists the guards and secrets found by a text search of an extension that fails
// to load. It may have false positives.
type sourceSummary struct {
	mayHaveGuard bool
	// guardPatterns holds the op patterns of the guards. hasUnknownOps is true if there may be
	// others, in an expression or in an unreadable file.
	guardPatterns []string
	hasUnknownOps bool
	secrets       []string
}

type summaryPatterns struct{ guard, secrets, stringLiteral, variableName *regexp.Regexp }

var getSummaryPatterns = sync.OnceValue(func() summaryPatterns {
	const (
		stringLiteral = `"[^"\n]*"|'[^'\n]*'`
		literalList   = `(\[(?:` + stringLiteral + `|[\s,])*\]\s*[,)])?`
	)
	return summaryPatterns{
		guard:         regexp.MustCompile(`\.Guard\b(?:\s*\(\s*(?:ops\s*=\s*)?` + literalList + `)?`),
		secrets:       regexp.MustCompile(`\bsecrets?["']?\s*[=:]?\s*` + literalList),
		stringLiteral: regexp.MustCompile(stringLiteral),
		variableName:  regexp.MustCompile(`["'][A-Z][A-Z0-9_]+["']`),
	}
})

// summarizeSources searches source files for guards and secrets. isComplete is false if some could not be read.
func summarizeSources(sources [][]byte, isComplete bool) sourceSummary {
	text := bytes.ReplaceAll(bytes.Join(sources, []byte("\n")), []byte{0}, nil) // without NULs, ASCII in UTF-16 matches too
	result := sourceSummary{mayHaveGuard: !isComplete || bytes.Contains(text, []byte("Guard")), hasUnknownOps: !isComplete}
	patterns := getSummaryPatterns()
	for _, match := range patterns.guard.FindAllSubmatch(text, -1) {
		result.guardPatterns = appendLiterals(result.guardPatterns, patterns.stringLiteral, match[1])
		result.hasUnknownOps = result.hasUnknownOps || match[1] == nil
	}
	hasComputedSecrets := false
	for _, match := range patterns.secrets.FindAllSubmatch(text, -1) {
		result.secrets = appendLiterals(result.secrets, patterns.stringLiteral, match[1])
		hasComputedSecrets = hasComputedSecrets || match[1] == nil && bytes.ContainsAny(match[0], "=:")
	}
	if hasComputedSecrets {
		result.secrets = appendLiterals(result.secrets, patterns.variableName, text)
	}
	return result
}

// appendLiterals appends each string literal that pattern finds in text, without its quotes.
func appendLiterals(list []string, pattern *regexp.Regexp, text []byte) []string {
	for _, literal := range pattern.FindAll(text, -1) {
		list = append(list, string(literal[1:len(literal)-1]))
	}
	return list
}

// summarizeDeclaration returns the guards and secrets of a Go extension whose declaration is
// invalid.
func (e *Extension) summarizeDeclaration() sourceSummary {
	result := sourceSummary{secrets: e.Secrets}
	for _, hook := range e.Hooks {
		if hook.Guard {
			result.mayHaveGuard, result.guardPatterns = true, append(result.guardPatterns, hook.Ops...)
		}
	}
	return result
}

// agentPrefix is the prefix of the op name of an agent's tool that has no built-in operation.
const agentPrefix = "agent/"

// An unknownPattern is an element of a hook's ops that matches no known operation or tool.
type unknownPattern struct {
	entry *extensionEntry
	hook  hooks.Hook
	err   *Error
	// isInvalid is false if the pattern may name a tool that is not installed.
	isInvalid bool
	// intendedOps holds the suggested replacements for the pattern.
	intendedOps []string
}

// findUnknownPatterns returns the hook patterns in entries that match no built-in operation, no
// element of programOps and no tool of entries.
func findUnknownPatterns(entries []*extensionEntry, programOps []string) (unknownPatterns []unknownPattern) {
	ops := append(hooks.ListBuiltinOps(), programOps...)
	var tools []string
	for _, entry := range entries {
		for i := 0; entry.lazyExtension != nil && i < len(entry.manifest.Hooks); i++ {
			hook := entry.manifest.Hooks[i]
			for _, pattern := range hook.Ops {
				if tools == nil && !slices.Contains(ops, pattern) {
					tools = listToolNames(entries)
				}
				if unknown, ok := checkOpPattern(pattern, hook.After, ops, tools); !ok {
					unknown.entry, unknown.hook, unknown.err = entry, hook, unknown.err.SetDefaultPosition(hook.File, hook.Line)
					unknownPatterns = append(unknownPatterns, unknown)
				}
			}
		}
	}
	return unknownPatterns
}

func listToolNames(entries []*extensionEntry) []string {
	names := []string{}
	for _, entry := range entries {
		for i := 0; entry.lazyExtension != nil && i < len(entry.manifest.RouteKeys); i++ {
			if routeKey := entry.manifest.RouteKeys[i]; routeKey.Kind.IsOperation() {
				names = append(names, routeKey.Name)
			}
		}
	}
	return names
}

// checkOpPattern reports whether a hook on pattern can run, given the known ops and tools. If it
// cannot, the first result describes the error.
func checkOpPattern(pattern string, after bool, ops, tools []string) (unknownPattern, bool) {
	if after && hooks.IsLifecycleOp(pattern) {
		return unknownPattern{isInvalid: true, err: extension.Errorf(CodeFailed, `an after hook on %q never runs, since that op has only the phase "before"`, pattern).
			WithHint(`Remove phase = "after".`)}, false
	}
	matchesPattern := func(op string) bool { return hooks.MatchOpName(pattern, op) }
	if slices.ContainsFunc(ops, matchesPattern) || slices.ContainsFunc(tools, matchesPattern) {
		return unknownPattern{}, true
	}
	var intendedOps []string
	for alternative := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return strings.ContainsRune("|, ", r) }) { // the separators of the agents' own matcher syntax
		if op := findIntendedOp(alternative, ops, tools); op != "" && op != pattern && !slices.Contains(intendedOps, op) {
			intendedOps = append(intendedOps, op)
		}
	}
	if intendedOps == nil {
		return unknownPattern{err: extension.Errorf(CodeFailed, "a hook is on the unknown op %q", pattern)}, strings.HasPrefix(pattern, agentPrefix)
	}
	suggestion := `"` + strings.Join(intendedOps, `", "`) + `"`
	err := extension.Errorf(CodeFailed, "a hook is on the unknown op %q (did you mean %s?), so it never runs", pattern, suggestion).
		WithHint(fmt.Sprintf("Write %s in its ops. For a tool that is not installed here, write %q.", suggestion, pattern+"*"))
	return unknownPattern{err: err, isInvalid: true, intendedOps: intendedOps}, false
}

// findIntendedOp returns the operation that name is most likely an alias or a misspelling of, or
// "".
func findIntendedOp(name string, ops, tools []string) string {
	if tool, ok := strings.CutPrefix(name, agentPrefix); ok {
		return cmp.Or(hooks.FindOpForAgentName(tool), name)
	}
	switch {
	case slices.Contains(ops, name) || slices.Contains(tools, name):
		return name
	case strings.HasPrefix(name, "mcp_"):
		return agentPrefix + name
	case strings.Contains(name, "*"):
		return ""
	}
	op := cmp.Or(hooks.FindOpForAgentName(name), dialect.FindClosestName(name, ops), dialect.FindClosestName(name, tools))
	if op == "" && unicode.IsUpper(rune(name[0])) { // most agents capitalize their tool names
		return agentPrefix + name
	}
	return op
}

// addUnknownPattern adds a warning for an invalid pattern. If the hook is a guard, its intended
// operations require confirmation.
func (s *snapshot) addUnknownPattern(unknown unknownPattern) {
	entry, hook := unknown.entry, unknown.hook
	if !unknown.isInvalid || entry.isUntrusted || entry.isShadowed && !hook.Guard {
		return
	}
	s.warnings = append(s.warnings, unknown.err.Error())
	if hook.Guard {
		guard := newMissingGuard(entry, unknown.err, fmt.Sprintf("a guard of %s cannot check this operation: %v", entry.name, unknown.err), unknown.err.Hint)
		guard.patterns = slices.DeleteFunc(unknown.intendedOps, func(op string) bool { return slices.Contains(hook.Ops, op) })
		s.missingGuards = append(s.missingGuards, guard)
	}
}

// listProgramOps returns the names of the embedder's operations and extension points.
func (h *Host) listProgramOps() []string { return slices.Concat(h.opts.Ops, h.opts.ExtensionPoints) }

// checkProgramOps returns an error if an element of ops, the value of [Options.Ops], is empty, is
// reserved or contains a wildcard.
func checkProgramOps(ops []string) error {
	for _, op := range ops {
		if op == "" || slices.Contains(hooks.ListBuiltinOps(), op) || strings.HasPrefix(op, agentPrefix) || strings.Contains(op, "*") {
			return fmt.Errorf("invalid Options.Ops name %q: it is reserved; expected a name that is not empty, has no *, does not start with %s, and is none of %s",
				op, agentPrefix, strings.Join(hooks.ListBuiltinOps(), ", "))
		}
	}
	return nil
}
