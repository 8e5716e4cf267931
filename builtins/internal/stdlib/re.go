package stdlib

import (
	"fmt"
	"math"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/internal/pyre"
)

const reDoc = `Regular expressions, with Python's function names and syntax, run by Go's engine.

Write patterns as raw strings: r"\d+". The time of a search is linear in the length of the text for every
pattern. For that reason there is no lookahead, lookbehind or backreference, and a repeat count is at most 1000.
Positions are byte offsets, as in slices. \w, \d and \s match Unicode characters, but \b uses only ASCII.
$ also matches before a final newline. To match that newline itself, write \n\Z, not $\n.

A match has group(*groups), groups(default), groupdict(default), start(group), end(group),
span(group), expand(template), lastindex, lastgroup, string and re. m[1] and m["name"] also return groups.`

func newRegexpModule() *contract.Module {
	cache := new(pyre.Cache)
	members := []contract.Member{
		newFunction("compile", "(pattern: re.Pattern | str, flags: int = 0) -> re.Pattern",
			"Compile a pattern and return it as a value.\n"+
				"The value has this module's functions as methods, and the fields pattern, flags, groups and groupindex.\n"+
				"Its search methods also accept pos and endpos.",
			func(call contract.BuiltinCall) (starlark.Value, error) {
				var source starlark.Value
				var flags int
				if err := call.UnpackArgs(&source, &flags); err != nil {
					return nil, err
				}
				return compilePattern(call, cache, source, flags)
			}),
		newFunction("escape", "(pattern: str) -> str", "Escape special characters, and return a pattern that matches exactly the given string.", escapePattern),
	}
	for _, op := range listSearchOps() {
		members = append(members, newFunction(op.name, op.functionSignature, op.doc, func(call contract.BuiltinCall) (starlark.Value, error) {
			var source starlark.Value
			var flags int
			search := searchRequest{BuiltinCall: call}
			if err := call.UnpackArgs(append(op.appendTargets(&search, &source), &flags)...); err != nil {
				return nil, err
			}
			var err error
			if search.pattern, err = compilePattern(call, cache, source, flags); err != nil {
				return nil, err
			}
			return op.run(&search)
		}))
	}
	for _, flag := range []struct {
		short, long, doc string
		value            pyre.Flags
	}{
		{"I", "IGNORECASE", "Flag: ignore case.", pyre.IgnoreCase},
		{"M", "MULTILINE", "Flag: ^ and $ match at the start and end of each line.", pyre.Multiline},
		{"S", "DOTALL", "Flag: a dot matches a newline too.", pyre.DotAll},
		{"X", "VERBOSE", "Flag: ignore spaces and # comments in the pattern.", pyre.Verbose},
		{"A", "ASCII", `Flag: \w, \d and \s match only ASCII.`, pyre.ASCII},
		{"U", "UNICODE", "Flag: \\w, \\d and \\s match Unicode characters. This is the default.", pyre.Unicode},
	} {
		value := starlark.MakeInt(int(flag.value))
		members = append(members, newConstant(flag.short, flag.doc, value), newConstant(flag.long, flag.doc, value))
	}
	return &contract.Module{Name: "re", Doc: reDoc, Members: members}
}

func compilePattern(call contract.BuiltinCall, cache *pyre.Cache, source starlark.Value, flags int) (patternValue, error) {
	switch source := source.(type) {
	case patternValue:
		if flags != 0 {
			return patternValue{}, fmt.Errorf("got flags with a compiled pattern; pass them to re.compile")
		}
		return source, nil
	case starlark.String:
		if limit := call.GetLimits().Source; len(source) > limit {
			return patternValue{}, fmt.Errorf("%w: got a pattern of %d bytes, expected at most %d", dialect.ErrLimit, len(source), limit)
		}
		compiled, err := cache.CompilePattern(string(source), pyre.Flags(flags))
		return patternValue{compiled}, err
	}
	return patternValue{}, fmt.Errorf("for parameter pattern: got %s, expected string or re.Pattern", source.Type())
}

func escapePattern(call contract.BuiltinCall) (starlark.Value, error) {
	var text string
	if err := call.UnpackArgs(&text); err != nil {
		return nil, err
	}
	var output strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			output.WriteByte('\\')
		}
		output.WriteByte(text[i])
	}
	return starlark.String(output.String()), newSizeBudget(call).reserveBytes(output.Len())
}

// A searchRequest holds the arguments of one call that applies a pattern to a string.
type searchRequest struct {
	contract.BuiltinCall
	pattern     patternValue
	text        string
	pos         int
	maxMatches  int // 0 means no limit
	replacement starlark.Value
}

// A searchOp is an operation that is available both as a function of re and as a method of a compiled pattern.
type searchOp struct {
	name, functionSignature, methodSignature, doc string
	run                                           func(*searchRequest) (starlark.Value, error)
	hasReplacement, hasLimit                      bool
}

func listSearchOps() [8]searchOp {
	const (
		patternParam     = "(pattern: re.Pattern | str, "
		flagsParam       = ", flags: int = 0) -> "
		findFunction     = patternParam + "string: str" + flagsParam
		findMethod       = "(string: str, pos: int = 0, endpos: int = None) -> "
		splitParams      = "string: str, maxsplit: int = 0"
		substituteParams = "repl: str | Callable, string: str, count: int = 0"
		optionalMatch    = "re.Match | None"
	)
	return [...]searchOp{
		{
			name: "search", functionSignature: findFunction + optionalMatch, methodSignature: findMethod + optionalMatch,
			run: (*searchRequest).findAnywhere, doc: "Return the first match anywhere in string, or None.",
		},
		{
			name: "match", functionSignature: findFunction + optionalMatch, methodSignature: findMethod + optionalMatch,
			run: (*searchRequest).matchAtStart, doc: "Return the match at the start of string, or None.",
		},
		{
			name: "fullmatch", functionSignature: findFunction + optionalMatch, methodSignature: findMethod + optionalMatch,
			run: (*searchRequest).matchFullString, doc: "Return the match if the pattern matches the whole string, or None.",
		},
		{
			name: "findall", functionSignature: findFunction + "list[str | tuple]", methodSignature: findMethod + "list[str | tuple]",
			run: (*searchRequest).findAll,
			doc: "Return a list with the text of each match.\n" +
				"If the pattern has one group, each item is that group. If it has several, each item is a tuple of the groups.",
		},
		{
			name: "finditer", functionSignature: findFunction + "list[re.Match]", methodSignature: findMethod + "list[re.Match]",
			run: (*searchRequest).listMatches, doc: "Return a list of all matches.",
		},
		{
			name: "split", functionSignature: patternParam + splitParams + flagsParam + "list[str | None]", methodSignature: "(" + splitParams + ") -> list[str | None]",
			run: (*searchRequest).splitString, hasLimit: true,
			doc: "Split string at each match, or at the first maxsplit matches. The result includes the pattern's groups.",
		},
		{
			name: "sub", functionSignature: patternParam + substituteParams + flagsParam + "str", methodSignature: "(" + substituteParams + ") -> str",
			run: (*searchRequest).substituteMatches, hasReplacement: true, hasLimit: true,
			doc: "Replace each match, or the first count matches, with repl.\n" +
				"repl is a string, in which \\1 and \\g<name> refer to groups, or a function that takes a match and returns a string.",
		},
		{
			name: "subn", functionSignature: patternParam + substituteParams + flagsParam + "tuple", methodSignature: "(" + substituteParams + ") -> tuple",
			run: (*searchRequest).substituteAndCount, hasReplacement: true, hasLimit: true,
			doc: "Like sub, but return the new string and the number of replacements.",
		},
	}
}

// appendTargets appends the targets of the parameters that the function and the method share.
func (op searchOp) appendTargets(search *searchRequest, targets ...any) []any {
	targets = append(make([]any, 0, 5), targets...)
	if op.hasReplacement {
		targets = append(targets, &search.replacement)
	}
	targets = append(targets, &search.text)
	if op.hasLimit {
		targets = append(targets, &search.maxMatches)
	}
	return targets
}

// callMethod runs op as a method of pattern.
func (op searchOp) callMethod(pattern patternValue, call contract.BuiltinCall) (starlark.Value, error) {
	search, endPos := searchRequest{BuiltinCall: call, pattern: pattern}, math.MaxInt
	targets := op.appendTargets(&search)
	if !op.hasLimit {
		targets = append(targets, &search.pos, &endPos)
	}
	if err := call.UnpackArgs(targets...); err != nil {
		return nil, err
	}
	search.text = search.text[:dialect.AlignOffset(search.text, min(max(endPos, 0), len(search.text)), false)]
	search.pos = dialect.AlignOffset(search.text, min(max(search.pos, 0), len(search.text)), false)
	result, err := op.run(&search)
	return result, wrapError(call, err)
}

func (s *searchRequest) findAnywhere() (starlark.Value, error) { return s.findFirst(pyre.AnchorNone) }
func (s *searchRequest) matchAtStart() (starlark.Value, error) { return s.findFirst(pyre.AnchorStart) }
func (s *searchRequest) matchFullString() (starlark.Value, error) {
	return s.findFirst(pyre.AnchorBoth)
}

func (s *searchRequest) findFirst(anchor pyre.Anchor) (starlark.Value, error) {
	match, err := s.pattern.FindMatch(s.text, s.pos, anchor)
	if match == nil {
		return starlark.None, err
	}
	return s.newMatch(match), nil
}

func (s *searchRequest) newMatch(match pyre.Match) *matchValue {
	return &matchValue{s.pattern, s.text, match}
}

func (s *searchRequest) visitMatches(visit func(pyre.Match) error) error {
	return s.pattern.VisitMatches(s.text, s.pos, s.maxMatches, visit)
}

// collectMatches returns a list with the result of convertMatch for each match.
func (s *searchRequest) collectMatches(convertMatch func(pyre.Match) starlark.Value) (starlark.Value, error) {
	var items []starlark.Value
	budget := newSizeBudget(s.BuiltinCall)
	err := s.visitMatches(func(match pyre.Match) error {
		items = append(items, convertMatch(match))
		return budget.reserveBytes(itemOverheadBytes*len(match)/2 + match[1] - match[0])
	})
	return starlark.NewList(items), err
}

func (s *searchRequest) listMatches() (starlark.Value, error) {
	return s.collectMatches(func(match pyre.Match) starlark.Value { return s.newMatch(match) })
}

func (s *searchRequest) findAll() (starlark.Value, error) {
	return s.collectMatches(func(match pyre.Match) starlark.Value {
		if groupCount := len(match)/2 - 1; groupCount <= 1 {
			text, _ := match.GetGroup(s.text, groupCount)
			return starlark.String(text)
		}
		return s.newMatch(match).getGroupsOrDefault(starlark.String(""))
	})
}

func (s *searchRequest) splitString() (starlark.Value, error) {
	var items []starlark.Value
	budget, offset := newSizeBudget(s.BuiltinCall), 0
	err := s.visitMatches(func(match pyre.Match) error {
		items = append(items, starlark.String(s.text[offset:match[0]]))
		if len(match) > 2 {
			items = append(items, s.newMatch(match).getGroupsOrDefault(starlark.None)...)
		}
		size := itemOverheadBytes*len(match)/2 + match[1] - offset
		offset = match[1]
		return budget.reserveBytes(size)
	})
	return starlark.NewList(append(items, starlark.String(s.text[offset:]))), err
}

func (s *searchRequest) substituteMatches() (starlark.Value, error) {
	text, _, err := s.replaceMatches()
	return text, err
}

func (s *searchRequest) substituteAndCount() (starlark.Value, error) {
	text, count, err := s.replaceMatches()
	return starlark.Tuple{text, starlark.MakeInt(count)}, err
}

func (s *searchRequest) replaceMatches() (text starlark.String, count int, err error) {
	output := boundedBuilder{sizeBudget: newSizeBudget(s.BuiltinCall)}
	writeReplacement, err := s.newReplacementWriter(output.writeString)
	if err != nil {
		return "", 0, err
	}
	offset := 0
	err = s.visitMatches(func(match pyre.Match) error {
		if err := output.writeString(s.text[offset:match[0]]); err != nil {
			return err
		}
		offset, count = match[1], count+1
		return writeReplacement(match)
	})
	if err != nil || count == 0 {
		return starlark.String(s.text), 0, err
	}
	err = output.writeString(s.text[offset:])
	return output.buildString(), count, err
}

// newReplacementWriter returns a function that writes the replacement for a match.
func (s *searchRequest) newReplacementWriter(write func(string) error) (func(pyre.Match) error, error) {
	switch repl := s.replacement.(type) {
	case starlark.String:
		template, err := s.pattern.ParseTemplate(string(repl))
		return func(match pyre.Match) error { return template.ExpandMatch(s.text, match, write) }, err
	case starlark.Callable:
		return func(match pyre.Match) error {
			result, err := starlark.Call(s.Thread, repl, starlark.Tuple{s.newMatch(match)}, nil)
			if err != nil || result == starlark.None {
				return err
			}
			text, ok := result.(starlark.String)
			if !ok {
				return fmt.Errorf("%s returned %s, expected string", repl.Name(), result.Type())
			}
			return write(string(text))
		}, nil
	}
	return nil, fmt.Errorf("for parameter repl: got %s, expected string or function", s.replacement.Type())
}
