package dialect_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// sampleSource defines a constructor of a new sample for each ValueKind. The list holds ints, so that more calls succeed.
const sampleSource = `
samples = {
    "None": lambda: None, "bool": lambda: True, "int": lambda: 2, "float": lambda: 1.5, "str": lambda: "1", "bytes": lambda: b"1",
    "list": lambda: [1, 2, 3], "tuple": lambda: ("1",), "dict": lambda: {"1": 2}, "set": lambda: set([2]),
    "Callable": lambda: lambda *args: 1, "": lambda: range(0), "empty list": lambda: [], "empty tuple": lambda: (), "empty dict": lambda: {}, "empty set": lambda: set(),
}`

// A coreCaller calls core functions and methods with sample arguments.
type coreCaller struct {
	*testing.T
	thread       *starlark.Thread
	names        starlark.StringDict
	constructors *starlark.Dict
}

func newCoreCaller(t *testing.T) *coreCaller {
	names := maps.Clone(starlark.Universe)
	maps.Copy(names, dialect.NewBuiltins())
	samples := newTestHost(t, dialect.Limits{}).mustLoad(sampleSource)["samples"].(*starlark.Dict)
	return &coreCaller{t, &starlark.Thread{Print: func(*starlark.Thread, string) {}}, names, samples}
}

func (c *coreCaller) mustCall(function starlark.Value, args ...starlark.Value) starlark.Value {
	result, err := starlark.Call(c.thread, function, args, nil)
	if err != nil {
		c.Fatal(err)
	}
	return result
}

func (c *coreCaller) newSample(name starlark.Value) starlark.Value {
	constructor, _, _ := c.constructors.Get(name)
	return c.mustCall(constructor)
}

// visitCalls calls visit with every combination of at most remainingCount further samples, by position and by keyword.
func visitCalls(samples starlark.Tuple, keywords []string, args starlark.Tuple, kwargs []starlark.Tuple, remainingCount int, visit func(starlark.Tuple, []starlark.Tuple)) {
	if visit(args, kwargs); remainingCount == 0 {
		return
	}
	for _, sample := range samples {
		if len(kwargs) == 0 {
			visitCalls(samples, keywords, append(args, sample), nil, remainingCount-1, visit)
		}
		for i, keyword := range keywords {
			visitCalls(samples, keywords[i+1:], args, append(kwargs, starlark.Tuple{starlark.String(keyword), sample}), remainingCount-1, visit)
		}
	}
}

func checkCall(signature *dialect.BuiltinSignature, args starlark.Tuple, kwargs []starlark.Tuple) error {
	matcher := signature.NewMatcher()
	for i, arg := range slices.Concat(args, make(starlark.Tuple, len(kwargs))) {
		var paramIndex int
		var err error
		if i < len(args) {
			paramIndex, err = matcher.MatchPositional(len(args))
		} else {
			pair := kwargs[i-len(args)]
			paramIndex, err = matcher.MatchKeyword(string(pair[0].(starlark.String)))
			arg = pair[1]
		}
		if err == nil {
			err = signature.GetParams()[paramIndex].CheckKind(dialect.GetValueKind(arg))
		}
		if err != nil {
			return err
		}
	}
	return matcher.CheckMissing()
}

// hasExactType reports whether v is of the result type t, without the conversions that parameters allow.
func hasExactType(v starlark.Value, t dialect.StaticType) bool {
	return t == nil || slices.ContainsFunc(t, func(alternative dialect.TypeAlternative) bool {
		if alternative.Name != string(dialect.GetValueKind(v)) {
			return alternative.Name == "T"
		}
		return alternative.Element == nil || !slices.ContainsFunc(slices.Collect(starlark.Elements(v.(starlark.Iterable))), func(element starlark.Value) bool {
			return !hasExactType(element, alternative.Element)
		})
	})
}

// checkDeclaration checks declaration against each call that succeeds. getFunction is called again after each success,
// which may have modified its receiver.
func (c *coreCaller) checkDeclaration(declaration dialect.Declaration, getFunction func() starlark.Value) {
	var samples starlark.Tuple
	for _, name := range c.constructors.Keys() {
		samples = append(samples, c.newSample(name))
	}
	samples.Freeze()
	keywords := []string{"other"}
	for _, param := range declaration.Signature.GetParams() {
		keywords = append(keywords, param.Name)
	}
	function, successCount := getFunction().(starlark.Callable), 0
	var firstErr error
	visitCalls(samples, slices.Compact(keywords), nil, nil, 3, func(args starlark.Tuple, kwargs []starlark.Tuple) {
		result, err := function.CallInternal(c.thread, args, kwargs)
		if firstErr != nil || err != nil {
			return
		}
		function, successCount = getFunction().(starlark.Callable), successCount+1
		if firstErr = checkCall(declaration.Signature, args, kwargs); firstErr == nil && !hasExactType(result, declaration.Signature.GetResult()) {
			firstErr = errors.New("got the result " + result.String())
		}
		if firstErr != nil {
			c.Errorf("%s%s, called with %s and %s: %v", declaration.Name, declaration.Signature, args, kwargs, firstErr)
		}
	})
	if successCount == 0 && declaration.Name != "fail" || declaration.Doc == "" {
		c.Errorf("%s: got %d successful calls and the doc %q, expected at least one call and a doc", declaration.Name, successCount, declaration.Doc)
	}
}

func listDeclarationNames(declarations []dialect.Declaration) (names []string) {
	for _, declaration := range declarations {
		names = append(names, declaration.Name)
	}
	return names
}

func TestCoreFunctionDeclarationsMatchBehavior(t *testing.T) {
	c := newCoreCaller(t)
	expected := slices.DeleteFunc(c.names.Keys(), func(name string) bool { return name == "None" || name == "True" || name == "False" })
	if actual := listDeclarationNames(dialect.ListCoreFunctions()); !slices.Equal(actual, expected) {
		t.Fatalf("got %v, expected %v", actual, expected)
	}
	for _, declaration := range dialect.ListCoreFunctions() {
		c.checkDeclaration(declaration, func() starlark.Value { return c.names[declaration.Name] })
	}
}

func TestCoreTypeDeclarationsMatchBehavior(t *testing.T) {
	c := newCoreCaller(t)
	for _, declaration := range dialect.ListCoreTypes() {
		newReceiver := func() starlark.Value { return c.newSample(starlark.String(declaration.Name)) }
		var expected []string
		for name := range c.mustCall(c.names["dir"], newReceiver()).(*starlark.List).Elements() {
			expected = append(expected, string(name.(starlark.String)))
		}
		if actual := listDeclarationNames(declaration.Members); !slices.Equal(actual, expected) {
			t.Fatalf("%s: got %v, expected %v", declaration.Name, actual, expected)
		}
		for _, member := range declaration.Members {
			c.checkDeclaration(member, func() starlark.Value {
				return c.mustCall(c.names["getattr"], newReceiver(), starlark.String(member.Name))
			})
		}
	}
}
