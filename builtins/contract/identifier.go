package contract

import (
	"encoding/json"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// RecordObserver is optionally implemented by the local value of a [dialect.Run]. It receives identifiers
// when their record is created, before the script can copy them into untyped output.
type RecordObserver interface {
	// OnRecordCreated is called for each record that the run creates, if its type t contains an identifier.
	OnRecordCreated(t *Type, record starlark.Value)
}

func (t *Type) notifyRecordObserver(thread *starlark.Thread, record starlark.Value) {
	if run := dialect.GetRun(thread); run != nil {
		if observer, ok := run.GetLocal().(RecordObserver); ok {
			observer.OnRecordCreated(t, record)
		}
	}
}

// hasIdentifier reports whether a value of t can contain an identifier.
func (t *Type) hasIdentifier() bool {
	return t.rules.Identifier || t.elementType != nil && t.elementType.hasIdentifier() || t.record != nil && t.record.hasIdentifier ||
		slices.ContainsFunc(t.members, (*Type).hasIdentifier)
}

// VisitIdentifiers calls visit with the string form of each identifier in v, a validated value of t.
func (t *Type) VisitIdentifiers(v starlark.Value, visit func(string)) {
	t.MapStrings(v, func(text string, isIdentifier bool) string {
		if isIdentifier {
			visit(text)
		}
		return text
	})
}

// VisitIdentifiers calls visit with each identifier among the defaults and literal choices of the parameters.
func (c *Contract) VisitIdentifiers(visit func(string)) {
	for _, p := range c.Params {
		if p.Default != nil && p.Type.hasIdentifier() {
			p.Type.VisitIdentifiers(p.Default, visit)
		}
		for _, choice := range p.Type.GetChoices() {
			p.Type.VisitIdentifiers(starlark.String(choice), visit)
		}
	}
}

// BuildPseudonymSchema is [Contract.BuildInputSchema] for a caller that passes pseudonyms instead of
// identifiers. A pseudonym is an unconstrained string, regardless of the identifier's type and rules.
func (c *Contract) BuildPseudonymSchema() json.RawMessage {
	masked := *c
	masked.Params = slices.Clone(c.Params)
	for i, p := range c.Params {
		masked.Params[i].Type, masked.Params[i].ShowDefault = p.Type.toPseudonymType(false), p.ShowDefault && !p.Type.hasIdentifier()
	}
	return masked.BuildInputSchema()
}

func (t *Type) toPseudonymType(isIdentifier bool) *Type {
	if isIdentifier = isIdentifier || t.rules.Identifier; t.isRecursive || !isIdentifier && !t.hasIdentifier() {
		return t
	}
	pseudonymType := *t
	pseudonymType.rules = Rules{Description: t.rules.Description, Default: t.rules.Default}
	switch t.kind {
	case intKind, floatKind:
		pseudonymType.kind = stringKind
	case listKind, dictKind:
		pseudonymType.elementType = t.getElementType().toPseudonymType(isIdentifier)
	case unionKind:
		pseudonymType.members = slices.Clone(t.members)
		for i, member := range t.members {
			pseudonymType.members[i] = member.toPseudonymType(isIdentifier)
		}
	case recordKind:
		fields := slices.Clone(t.record.fields)
		for i, f := range fields {
			fields[i].Type = f.Type.toPseudonymType(isIdentifier)
		}
		pseudonymType.record = NewRecordType(t.record.name, t.record.doc, fields...).record
	}
	return &pseudonymType
}

// MapStrings returns a copy of v, a validated value of t, with fn applied to each string in it, including
// dict keys. For a numeric identifier, fn receives its decimal form.
func (t *Type) MapStrings(v starlark.Value, fn func(text string, isIdentifier bool) string) starlark.Value {
	m := stringMapper{mapString: fn}
	return m.mapValue(t, v, false)
}

// A stringMapper holds the state of one [Type.MapStrings] traversal.
type stringMapper struct {
	mapString func(text string, isIdentifier bool) string
	cache     dialect.WalkCache[mapContext, starlark.Value]
	// elementTypes caches the element type of each union, so that equal mapContext keys recur.
	elementTypes map[*Type]*Type
}

type mapContext struct {
	valueType    *Type
	isIdentifier bool
}

func (m *stringMapper) mapValue(t *Type, v starlark.Value, isIdentifier bool) starlark.Value {
	isIdentifier = isIdentifier || t.rules.Identifier
	switch x := v.(type) {
	case starlark.String:
		return starlark.String(m.mapString(string(x), isIdentifier))
	case starlark.Bytes:
		return starlark.Bytes(m.mapString(string(x), isIdentifier))
	case starlark.Int, starlark.Float:
		if isIdentifier {
			if mapped := m.mapString(x.String(), true); mapped != x.String() {
				return starlark.String(mapped)
			}
		}
	case *starlark.List, *starlark.Dict, *Record:
		mapped, ok := m.cache.LoadResult(v, mapContext{t, isIdentifier})
		if !ok {
			mapped = m.mapContainer(t, v, isIdentifier)
			m.cache.StoreResult(v, countElements(v), mapContext{t, isIdentifier}, mapped)
		}
		return mapped
	}
	return v
}

func (m *stringMapper) mapContainer(t *Type, v starlark.Value, isIdentifier bool) starlark.Value {
	switch x := v.(type) {
	case *starlark.List:
		items, elementType := make([]starlark.Value, x.Len()), m.getElementType(t)
		for i := range items {
			items[i] = m.mapValue(elementType, x.Index(i), isIdentifier)
		}
		return starlark.NewList(items)
	case *starlark.Dict:
		dict, elementType := starlark.NewDict(x.Len()), m.getElementType(t)
		for key, value := range IterateEntries(x) {
			mustSetKey(dict, m.mapValue(Any, key, false), m.mapValue(elementType, value, isIdentifier))
		}
		return dict
	}
	record := v.(*Record)
	values := make([]starlark.Value, len(record.values))
	for i, value := range record.values {
		values[i] = m.mapValue(record.typ.fields[i].Type, value, isIdentifier)
	}
	return &Record{typ: record.typ, values: values}
}

// getElementType returns the type of the elements in a container of type t. For a
// union, an element is an identifier if it is one in any member.
func (m *stringMapper) getElementType(t *Type) *Type {
	if t.kind != unionKind {
		return t.getElementType()
	}
	if m.elementTypes == nil {
		m.elementTypes = map[*Type]*Type{}
	}
	if m.elementTypes[t] == nil {
		elementTypes := []*Type{Any}
		for _, member := range t.members {
			elementTypes = append(elementTypes, member.getElementType())
		}
		m.elementTypes[t] = NewUnionType(elementTypes...)
	}
	return m.elementTypes[t]
}
