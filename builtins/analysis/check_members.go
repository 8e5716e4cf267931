package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// checkMember reports x if no value of its receiver has the member.
func (c *checker) checkMember(x *syntax.DotExpr, isCalled bool) {
	receiver, name := c.inferType(x.X), x.Name.Name
	lacksMember := func(s *shape) bool {
		return !s.hasDynamicFields && c.analyzer.findMember(s, name) == nil && !c.inspectedModules[s.name]
	}
	if hint := getPythonMethodHint(name); hint != "" && isCalled && receiver == nil && !c.keywordNames[name] && !c.testedMembers[name] && c.isDefined(x.X) {
		c.reportWarning(x.Name, unknownMemberRule, "no built-in type has the method "+name).Hint = hint
	}
	// The parser reports a name that is missing or is a keyword.
	if !parser.IsIdentifier(name) || c.testedMembers[name] || !receiver.matchesAll(lacksMember) {
		return
	}
	described := receiver[max(slices.IndexFunc(receiver, func(s *shape) bool { return s.kind != dialect.NoneKind }), 0)]
	message := described.name + " has no ." + name + " field or method"
	if described.module != nil {
		message = "module " + described.name + " has no member " + name
	}
	diagnostic := c.reportFailure(x.Name, unknownMemberRule, message)
	diagnostic.Hint = cmp.Or(getPythonMethodHint(name), dialect.FindHint(message+" "))
	if core := c.analyzer.findDeclaredType(c.getPredeclaredName(x.X)); core != nil && c.analyzer.findMember(core, name) != nil {
		diagnostic.Hint = "A type has no unbound methods. Write lambda x: x." + name + "()."
	}
	if id, ok := x.X.(*syntax.Ident); ok && c.getVariable(id) != nil {
		if shadowed := c.analyzer.findPredeclared(id.Name); shadowed != nil && c.analyzer.findMember(shadowed.typ.getOnlyShape(), name) != nil {
			diagnostic.Hint = "The variable " + id.Name + " hides the module of that name. Rename the variable."
		}
	}
	diagnostic.Warning = diagnostic.Warning || slices.ContainsFunc(receiver, func(s *shape) bool { return c.mayDifferInMember(s, name, isCalled) })
	memberNames := slices.Compact(slices.Sorted(slices.Values(receiver.listMemberNames())))
	if c.suggestName(diagnostic, name, memberNames); diagnostic.Hint == "" && diagnostic.Fix == nil && len(memberNames) > 0 {
		diagnostic.Hint = "It has " + strings.Join(memberNames, ", ") + "."
	}
}

// isDefined reports whether x is anything but a name that the file does not define.
func (c *checker) isDefined(x syntax.Expr) bool { return c.getPredeclaredName(x) == "" }

// mayDifferInMember reports whether a value that was only annotated as s can plausibly have the member name, which s
// lacks. A plain call checks no annotation, so a record may be passed for a dict, or a set for a list.
func (c *checker) mayDifferInMember(s *shape, name string, isCalled bool) bool {
	if !s.isUnenforced {
		return false
	}
	return !isCalled && !s.isRecord || c.keywordNames[name] || slices.ContainsFunc(dialect.ListCoreTypes(), func(core dialect.TypeDeclaration) bool {
		return c.analyzer.findMember(c.analyzer.findDeclaredType(core.Name), name) != nil
	})
}

// checkKey reports key if it is a string that container cannot have. With isOptional, the lookup gives a default.
func (c *checker) checkKey(container, key syntax.Expr, isOptional bool) {
	name, ok := getLiteralValue(key).(string)
	if !ok || !isOptional && c.testedKeys[name] {
		return
	}
	var keys []string
	var message string
	switch s := c.inferType(container).getOnlyShape(); {
	case s.keysOrigin != "":
		keys, message = s.keys, fmt.Sprintf("the arguments of %s have no key %q", s.keysOrigin, name)
	case s.isRecord && !s.hasDynamicFields && !s.isUnenforced && !isOptional:
		message = fmt.Sprintf("%s has no field %q", s.name, name)
		for _, field := range s.symbols {
			keys = append(keys, field.name)
		}
	}
	if message == "" || slices.Contains(keys, name) {
		return
	}
	diagnostic := c.reportFailure(key, unknownKeyRule, message)
	// A key with spaces is not a misspelled name, but a deliberate failure, as in a test of a failing guard.
	diagnostic.Warning, diagnostic.Hint = diagnostic.Warning || isOptional || strings.Contains(name, " "), "It has none."
	if len(keys) > 0 {
		diagnostic.Hint = "It has " + strings.Join(keys, ", ") + "."
	}
	if c.suggestName(diagnostic, name, keys); diagnostic.Fix != nil {
		diagnostic.Fix = newReplacementFix(diagnostic.Range, strconv.Quote(diagnostic.Fix.Edits[0].NewText))
	}
}
