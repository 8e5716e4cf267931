package stdlib

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/internal/pyre"
)

// A patternValue is the value that re.compile returns.
type patternValue struct{ *pyre.Pattern }

var (
	_ starlark.HasAttrs   = patternValue{}
	_ starlark.Comparable = patternValue{}
)

func (p patternValue) String() string {
	if p.Flags != 0 {
		return fmt.Sprintf("re.compile(%s, %d)", starlark.String(p.Source).String(), p.Flags)
	}
	return fmt.Sprintf("re.compile(%s)", starlark.String(p.Source).String())
}

func (patternValue) Type() string            { return "re.Pattern" }
func (patternValue) Freeze()                 {}
func (patternValue) Truth() starlark.Bool    { return true }
func (p patternValue) Hash() (uint32, error) { return starlark.String(p.Source).Hash() }

func (p patternValue) CompareSameType(op syntax.Token, y starlark.Value, _ int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, errors.New("re.Pattern values support only == and !=")
	}
	other := y.(patternValue)
	return (p.Source == other.Source && p.Flags == other.Flags) == (op == syntax.EQL), nil
}

var getPatternAttributes = sync.OnceValue(func() contract.Attributes[patternValue] {
	attributes := contract.Attributes[patternValue]{
		{Name: "pattern", Type: "str", Doc: "The source of the pattern.", Get: func(p patternValue) starlark.Value { return starlark.String(p.Source) }},
		{Name: "flags", Type: "int", Doc: "The flags that were passed to re.compile.", Get: func(p patternValue) starlark.Value { return starlark.MakeInt(int(p.Flags)) }},
		{Name: "groups", Type: "int", Doc: "The number of groups.", Get: func(p patternValue) starlark.Value { return starlark.MakeInt(len(p.GroupNames) - 1) }},
		{
			Name: "groupindex", Type: "dict[str, int]", Doc: "The number of each named group.",
			Get: func(p patternValue) starlark.Value {
				return p.buildGroupDict(func(i int) starlark.Value { return starlark.MakeInt(i) })
			},
		},
	}
	for _, op := range listSearchOps() {
		summary, _, _ := strings.Cut(op.doc, "\n")
		attributes = append(attributes, contract.Attribute[patternValue]{Name: op.name, Signature: dialect.DeclareSignature(op.methodSignature), Doc: summary, Call: op.callMethod})
	}
	return attributes
})

func (p patternValue) Attr(name string) (starlark.Value, error) {
	return getPatternAttributes().GetValue(p, "", name), nil
}
func (patternValue) AttrNames() []string { return getPatternAttributes().ListNames() }

// buildGroupDict returns a dict that maps the name of each named group to getValue of its index.
func (p patternValue) buildGroupDict(getValue func(group int) starlark.Value) starlark.Value {
	dict := new(starlark.Dict)
	for i, name := range p.GroupNames {
		if name != "" {
			_ = dict.SetKey(starlark.String(name), getValue(i)) // cannot fail: the dict is mutable and the key is a string
		}
	}
	return dict
}

// A matchValue is the value that a successful search returns.
type matchValue struct {
	pattern patternValue
	text    string
	spans   pyre.Match
}

var (
	_ starlark.HasAttrs = (*matchValue)(nil)
	_ starlark.Mapping  = (*matchValue)(nil)
)

func (m *matchValue) String() string {
	text, _ := m.spans.GetGroup(m.text, 0)
	return fmt.Sprintf("<re.Match span=(%d, %d), match=%q>", m.spans[0], m.spans[1], text)
}

func (*matchValue) Type() string          { return "re.Match" }
func (*matchValue) Freeze()               {}
func (*matchValue) Truth() starlark.Bool  { return true }
func (*matchValue) Hash() (uint32, error) { return 0, errors.New("unhashable type: re.Match") }

func (m *matchValue) Get(group starlark.Value) (starlark.Value, bool, error) {
	i, err := m.findGroupIndex(group)
	if err != nil {
		return nil, false, err
	}
	return m.getGroupOrDefault(i, starlark.None), true, nil
}

var matchAttributes = contract.Attributes[*matchValue]{
	{
		Name: "group", Signature: dialect.DeclareSignature("(*groups: int | str) -> str | tuple | None"), Call: (*matchValue).selectGroups,
		Doc: "Return the text of the match, of one group, or a tuple for several groups. A group that did not match is None.",
	},
	{
		Name: "groups", Signature: dialect.DeclareSignature("(default = None) -> tuple"), Call: (*matchValue).collectGroups,
		Doc: "Return the text of every group, with default for a group that did not match.",
	},
	{
		Name: "groupdict", Signature: dialect.DeclareSignature("(default = None) -> dict"), Call: (*matchValue).collectGroups,
		Doc: "Return the text of every named group, with default for a group that did not match.",
	},
	{
		Name: "start", Signature: dialect.DeclareSignature("(group: int | str = 0) -> int"), Call: (*matchValue).getPosition,
		Doc: "Return the offset of the start of a group, or -1 if it did not match.",
	},
	{
		Name: "end", Signature: dialect.DeclareSignature("(group: int | str = 0) -> int"), Call: (*matchValue).getPosition,
		Doc: "Return the offset of the end of a group, or -1 if it did not match.",
	},
	{Name: "span", Signature: dialect.DeclareSignature("(group: int | str = 0) -> tuple"), Call: (*matchValue).getPosition, Doc: "Return the start and the end of a group."},
	{
		Name: "expand", Signature: dialect.DeclareSignature("(template: str) -> str"), Call: (*matchValue).expandTemplate,
		Doc: "Return template with its group references replaced, as in re.sub.",
	},
	{Name: "lastindex", Type: "int | None", Get: (*matchValue).getLastIndex, Doc: "The number of the last group that matched."},
	{Name: "lastgroup", Type: "str | None", Get: (*matchValue).getLastName, Doc: "The name of the last group that matched."},
	{Name: "string", Type: "str", Get: func(m *matchValue) starlark.Value { return starlark.String(m.text) }, Doc: "The string that was searched."},
	{Name: "re", Type: "re.Pattern", Get: func(m *matchValue) starlark.Value { return m.pattern }, Doc: "The pattern that matched."},
}

func (m *matchValue) Attr(name string) (starlark.Value, error) {
	return matchAttributes.GetValue(m, "", name), nil
}
func (*matchValue) AttrNames() []string { return matchAttributes.ListNames() }

func (m *matchValue) getLastIndex() starlark.Value {
	if i := m.findLastGroup(); i > 0 {
		return starlark.MakeInt(i)
	}
	return starlark.None
}

func (m *matchValue) getLastName() starlark.Value {
	if name := m.pattern.GroupNames[m.findLastGroup()]; name != "" {
		return starlark.String(name)
	}
	return starlark.None
}

// collectGroups implements the methods groups and groupdict.
func (m *matchValue) collectGroups(call contract.BuiltinCall) (starlark.Value, error) {
	var fallback starlark.Value = starlark.None
	if err := call.UnpackArgs(&fallback); err != nil {
		return nil, err
	}
	if call.Name == "groups" {
		return m.getGroupsOrDefault(fallback), nil
	}
	return m.pattern.buildGroupDict(func(i int) starlark.Value { return m.getGroupOrDefault(i, fallback) }), nil
}

func (m *matchValue) findGroupIndex(group starlark.Value) (int, error) {
	switch group := group.(type) {
	case starlark.String:
		return m.pattern.FindGroupIndex(string(group))
	case starlark.Int:
		return m.pattern.FindGroupIndex(group.String())
	}
	return 0, fmt.Errorf("got %s, expected a group's number or name", group.Type())
}

func (m *matchValue) getGroupOrDefault(i int, fallback starlark.Value) starlark.Value {
	if text, ok := m.spans.GetGroup(m.text, i); ok {
		return starlark.String(text)
	}
	return fallback
}

func (m *matchValue) getGroupsOrDefault(fallback starlark.Value) starlark.Tuple {
	groups := make(starlark.Tuple, len(m.pattern.GroupNames)-1)
	for i := range groups {
		groups[i] = m.getGroupOrDefault(i+1, fallback)
	}
	return groups
}

func (m *matchValue) selectGroups(call contract.BuiltinCall) (starlark.Value, error) {
	var selectors starlark.Tuple
	if err := call.UnpackArgs(&selectors); err != nil || len(selectors) == 0 {
		return m.getGroupOrDefault(0, starlark.None), err
	}
	groups := make(starlark.Tuple, len(selectors))
	for i, group := range selectors {
		var err error
		if groups[i], _, err = m.Get(group); err != nil {
			return nil, call.WrapError(err)
		}
	}
	if len(groups) == 1 {
		return groups[0], nil
	}
	return groups, nil
}

// getPosition implements the methods start, end and span.
func (m *matchValue) getPosition(call contract.BuiltinCall) (starlark.Value, error) {
	var group starlark.Value = starlark.MakeInt(0)
	if err := call.UnpackArgs(&group); err != nil {
		return nil, err
	}
	i, err := m.findGroupIndex(group)
	if err != nil {
		return nil, call.WrapError(err)
	}
	start, end := starlark.MakeInt(m.spans[2*i]), starlark.MakeInt(m.spans[2*i+1])
	switch call.Name {
	case "start":
		return start, nil
	case "end":
		return end, nil
	}
	return starlark.Tuple{start, end}, nil
}

func (m *matchValue) expandTemplate(call contract.BuiltinCall) (starlark.Value, error) {
	var source string
	if err := call.UnpackArgs(&source); err != nil {
		return nil, err
	}
	template, err := m.pattern.ParseTemplate(source)
	if err != nil {
		return nil, call.WrapError(err)
	}
	output := boundedBuilder{sizeBudget: newSizeBudget(call)}
	err = template.ExpandMatch(m.text, m.spans, output.writeString)
	return output.buildString(), call.WrapError(err)
}

// findLastGroup returns the index of the outermost group among those with the greatest end offset, or 0 if no
// group matched.
func (m *matchValue) findLastGroup() int {
	lastGroup, end := 0, -1
	for i := 1; i < len(m.pattern.GroupNames); i++ {
		if m.spans[2*i+1] > end {
			lastGroup, end = i, m.spans[2*i+1]
		}
	}
	return lastGroup
}
