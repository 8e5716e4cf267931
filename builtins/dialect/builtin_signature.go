package dialect

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
)

// A BuiltinSignature describes the parameters and the result of a builtin. It is the one source for binding the
// builtin's arguments, for its help, and for the static analysis of its calls. It is built on first use, so a
// process pays only for the builtins that it uses.
type BuiltinSignature struct {
	once   sync.Once
	text   string
	build  func() ([]BuiltinParam, StaticType)
	params []BuiltinParam
	result StaticType
}

// A BuiltinParam is one parameter of a [BuiltinSignature].
type BuiltinParam struct {
	Name             string
	Kind             ParamKind
	IsPositionalOnly bool
	Type             StaticType
	// Default is the source text of the default value, or "" if there is none.
	Default string
	// ExtraKinds lists the kinds that the builtin converts to Type, such as a float for an int. Any value of such a kind
	// may be valid, even if Type is a Literal.
	ExtraKinds []ValueKind

	isNameReusable bool // see [BuiltinSignature.WithReusableNames]
}

// DeclareSignature returns the signature that text declares in Python's syntax, as in
// `(pattern: str, /, *values, count: int = 0, **fields) -> list[str]`.
func DeclareSignature(text string) *BuiltinSignature { return &BuiltinSignature{text: text} }

// DeriveSignature returns a signature with the parameters and the result type that build returns.
func DeriveSignature(build func() ([]BuiltinParam, StaticType)) *BuiltinSignature {
	return &BuiltinSignature{build: build}
}

// WithReusableNames returns a copy of s in which a call can pass one of the first paramCount parameters by position, and
// also use its name as a keyword. That keyword belongs to **kwargs. If s has no **kwargs, the builtin must remove the
// positional argument before it calls [BuiltinSignature.UnpackArgs].
func (s *BuiltinSignature) WithReusableNames(paramCount int) *BuiltinSignature {
	return DeriveSignature(func() ([]BuiltinParam, StaticType) {
		params := slices.Clone(s.GetParams())
		for i := range paramCount {
			params[i].isNameReusable = true
		}
		return params, s.result
	})
}

// GetParams returns the parameters, which the caller must not modify.
func (s *BuiltinSignature) GetParams() []BuiltinParam {
	s.once.Do(func() {
		if s.build != nil {
			s.params, s.result = s.build()
		} else {
			s.params, s.result = parseSignature(s.text)
		}
	})
	return s.params
}

// GetResult returns the type of the result.
func (s *BuiltinSignature) GetResult() StaticType {
	s.GetParams()
	return s.result
}

func parseSignature(text string) (params []BuiltinParam, _ StaticType) {
	paramsText, resultText, _ := strings.CutLast(text[1:], ")")
	kind := Positional
	for _, declaration := range splitOutsideBrackets(paramsText, ',') {
		param := BuiltinParam{Kind: kind}
		declaration, param.Default, _ = strings.Cut(declaration, " = ")
		name, typeText, _ := strings.Cut(declaration, ": ")
		param.Name, param.Type = strings.TrimLeft(name, "*"), ParseStaticType(typeText)
		switch {
		case name == "/":
			for i := range params {
				params[i].IsPositionalOnly = true
			}
			continue
		case strings.HasPrefix(name, "**"):
			param.Kind = VariadicKwargs
		case strings.HasPrefix(name, "*"):
			param.Kind, kind = VariadicArgs, KeywordOnly
		}
		if param.Name != "" {
			params = append(params, param)
		}
	}
	return params, ParseStaticType(strings.TrimPrefix(resultText, " -> "))
}

// String returns p as it is written in a signature.
func (p BuiltinParam) String() string {
	text := map[ParamKind]string{VariadicArgs: "*", VariadicKwargs: "**"}[p.Kind] + p.Name
	if p.Type != nil {
		text += ": " + p.Type.String()
	}
	if p.Default != "" {
		text += " = " + p.Default
	}
	return text
}

// String returns the signature in the syntax of [DeclareSignature].
func (s *BuiltinSignature) String() string {
	var parts []string
	params := s.GetParams()
	for i, param := range params {
		if param.Kind == KeywordOnly && (i == 0 || params[i-1].Kind == Positional) {
			parts = append(parts, "*")
		}
		parts = append(parts, param.String())
		if param.IsPositionalOnly && (i+1 == len(params) || !params[i+1].IsPositionalOnly) {
			parts = append(parts, "/")
		}
	}
	text := "(" + strings.Join(parts, ", ") + ")"
	if s.result != nil {
		text += " -> " + s.result.String()
	}
	return text
}

// IsRequired reports whether every call must pass an argument for p.
func (p BuiltinParam) IsRequired() bool {
	return p.Default == "" && p.Kind != VariadicArgs && p.Kind != VariadicKwargs
}

// OmitsNone reports whether the argument None counts as omitted. That holds for a typed parameter with a default.
func (p BuiltinParam) OmitsNone() bool { return p.Default != "" && p.Type != nil }

// CheckKind returns an error if p accepts no argument of kind.
func (p BuiltinParam) CheckKind(kind ValueKind) error {
	if p.Type.AcceptsKind(kind) || kind == NoneKind && p.OmitsNone() || slices.Contains(p.ExtraKinds, kind) {
		return nil
	}
	hint := ""
	if kind == StringKind && slices.ContainsFunc(p.Type, func(alternative TypeAlternative) bool { return alternative.Name == "Iterable" }) {
		hint = "; a string is not iterable, so use s.split() or s.codepoints()"
	}
	return fmt.Errorf("for parameter %s: got %s, expected %s%s", p.Name, kind, p.Type, hint)
}

// CheckChoice returns an error if the only strings that p accepts are those of a Literal, and text is not one of them.
func (p BuiltinParam) CheckChoice(text string) error {
	var choices []string
	for _, alternative := range p.Type {
		if alternative.Name == string(StringKind) || slices.Contains(alternative.Choices, text) {
			return nil
		}
		choices = append(choices, alternative.Choices...)
	}
	if choices == nil || slices.Contains(p.ExtraKinds, StringKind) {
		return nil
	}
	return NewChoiceError(p.Name, text, slices.DeleteFunc(choices, func(choice string) bool { return choice == "" }))
}

// NewChoiceError returns the error for value, which is not one of the choices of the parameter or option called name.
func NewChoiceError(name, value string, choices []string) error {
	return fmt.Errorf("%s: got %q%s, expected one of %s", name, value, FormatSuggestion(value, choices), strings.Join(choices, ", "))
}

// An ArgumentMatcher assigns the arguments of one call to the parameters of a signature, by Python's rules.
// Call MatchPositional for each positional argument, then MatchKeyword for each keyword, and then CheckMissing.
type ArgumentMatcher struct {
	params          []BuiltinParam
	positionalCount int
	isMatched       []bool // indexed like params
	isBinding       bool   // the caller is [BuiltinSignature.UnpackArgs], not the analyzer
}

// NewMatcher returns a matcher for one call.
func (s *BuiltinSignature) NewMatcher() ArgumentMatcher {
	return ArgumentMatcher{params: s.GetParams(), isMatched: make([]bool, len(s.GetParams()))}
}

// MatchPositional returns the index of the parameter for the next of totalCount positional arguments.
func (m *ArgumentMatcher) MatchPositional(totalCount int) (int, error) {
	i := m.positionalCount
	switch {
	case i < len(m.params) && m.params[i].Kind == Positional:
		m.isMatched[i] = true
		m.positionalCount++
	case i == len(m.params) || m.params[i].Kind != VariadicArgs:
		return -1, fmt.Errorf("got %d positional arguments, expected at most %d", totalCount, i)
	}
	return i, nil
}

// MatchKeyword returns the index of the parameter for the keyword argument name.
func (m *ArgumentMatcher) MatchKeyword(name string) (int, error) {
	namedIndex := slices.IndexFunc(m.params, func(p BuiltinParam) bool { return p.Name == name && (p.Kind == Positional || p.Kind == KeywordOnly) })
	lastIndex := len(m.params) - 1
	hasKwargs := lastIndex >= 0 && m.params[lastIndex].Kind == VariadicKwargs
	isReused := namedIndex >= 0 && namedIndex < m.positionalCount && m.params[namedIndex].isNameReusable
	switch {
	case isReused && hasKwargs:
		return lastIndex, nil
	case isReused && !m.isBinding:
		return namedIndex, nil
	case namedIndex >= 0 && !m.params[namedIndex].IsPositionalOnly:
		if m.isMatched[namedIndex] {
			return -1, fmt.Errorf("got argument %s twice", name)
		}
		m.isMatched[namedIndex] = true
		return namedIndex, nil
	case hasKwargs:
		return lastIndex, nil
	case namedIndex >= 0:
		m.isMatched[namedIndex] = true
		return -1, fmt.Errorf("unexpected keyword argument %q; pass it by position", name)
	}
	keywords := m.ListKeywords()
	hint := FormatSuggestion(name, keywords)
	if hint == "" && len(keywords) > 0 {
		hint = "; it takes " + strings.Join(keywords, ", ")
	}
	return -1, fmt.Errorf("unexpected keyword argument %q%s", name, hint)
}

// ListKeywords returns the names of the parameters that can be passed by name.
func (m *ArgumentMatcher) ListKeywords() (names []string) {
	for _, param := range m.params {
		if !param.IsPositionalOnly && (param.Kind == Positional || param.Kind == KeywordOnly) {
			names = append(names, param.Name)
		}
	}
	return names
}

// CheckMissing returns an error that names each required parameter without an argument.
func (m *ArgumentMatcher) CheckMissing() error {
	var missingNames []string
	for i := range m.params {
		if !m.isMatched[i] && m.params[i].IsRequired() {
			missingNames = append(missingNames, m.params[i].Name)
		}
	}
	if missingNames == nil {
		return nil
	}
	return fmt.Errorf("missing argument for %s", strings.Join(missingNames, ", "))
}

// UnpackArgs binds args and kwargs to the parameters, and stores each argument in the target at its parameter's index,
// as [starlark.UnpackArg] does. The target of an omitted argument keeps its value. The target of *args is a
// *starlark.Tuple, and that of **kwargs a *[]starlark.Tuple. The error does not name the builtin.
//
// An argument that fails [BuiltinParam.CheckKind] or [BuiltinParam.CheckChoice] is always an error, so the analyzer never
// rejects a call that would succeed.
func (s *BuiltinSignature) UnpackArgs(args starlark.Tuple, kwargs []starlark.Tuple, targets ...any) error {
	matcher := s.NewMatcher()
	matcher.isBinding = true
	if len(targets) != len(s.params) {
		panic(fmt.Sprintf("got %d targets for the signature %s", len(targets), s))
	}
	for argIndex, arg := range args {
		i, err := matcher.MatchPositional(len(args))
		if err == nil && s.params[i].Kind == VariadicArgs {
			if *targets[i].(*starlark.Tuple) == nil {
				*targets[i].(*starlark.Tuple) = args[argIndex:]
			}
			err = s.params[i].CheckKind(GetValueKind(arg))
		} else if err == nil {
			err = s.params[i].unpackArg(arg, targets[i])
		}
		if err != nil {
			return err
		}
	}
	for _, pair := range kwargs {
		i, err := matcher.MatchKeyword(string(pair[0].(starlark.String)))
		if err == nil && s.params[i].Kind == VariadicKwargs {
			*targets[i].(*[]starlark.Tuple) = append(*targets[i].(*[]starlark.Tuple), pair)
		} else if err == nil {
			err = s.params[i].unpackArg(pair[1], targets[i])
		}
		if err != nil {
			return err
		}
	}
	return matcher.CheckMissing()
}

func (p *BuiltinParam) unpackArg(arg starlark.Value, target any) error {
	if arg == starlark.None && p.OmitsNone() {
		return nil
	}
	kindErr := p.CheckKind(GetValueKind(arg))
	if _, hasOwnMessages := target.(starlark.Unpacker); kindErr != nil && !hasOwnMessages {
		return kindErr
	}
	if err := starlark.UnpackArg(arg, target); err != nil {
		return fmt.Errorf("for parameter %s: %w", p.Name, err)
	}
	if text, ok := arg.(starlark.String); ok && kindErr == nil {
		return p.CheckChoice(string(text))
	}
	return kindErr
}

// A Declaration documents a function, a method or a field for help and for the analyzer.
type Declaration struct {
	Name, Doc string
	// Signature is nil for a field.
	Signature *BuiltinSignature
	// Type is the type of a field.
	Type StaticType
}

// FormatUsage returns the name, followed by the signature or the type.
func (d Declaration) FormatUsage() string {
	switch {
	case d.Signature != nil:
		return d.Name + d.Signature.String()
	case d.Type != nil && d.Type.String() != d.Name:
		return d.Name + ": " + d.Type.String()
	}
	return d.Name
}

// A TypeDeclaration documents a type of values, such as "str" or "re.Match", and lists all its fields and methods.
type TypeDeclaration struct {
	Name, Doc string
	Members   []Declaration
	// HasDynamicFields is true if a value can also have fields that Members does not list, as a struct does.
	HasDynamicFields bool
}
