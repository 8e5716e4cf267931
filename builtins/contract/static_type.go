package contract

import (
	"cmp"
	"reflect"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// GetStaticType returns t as a type in a signature, without its rules. A Literal keeps its strings, and its other values
// become their kinds. A Go type other than a function is Any.
func (t *Type) GetStaticType() (union dialect.StaticType) {
	addAlternative := func(alternative dialect.TypeAlternative) {
		if !slices.ContainsFunc(union, func(other dialect.TypeAlternative) bool { return reflect.DeepEqual(other, alternative) }) {
			union = append(union, alternative)
		}
	}
	for _, member := range t.getAlternatives() {
		switch member.kind {
		case anyKind:
			return nil
		case goKind:
			if member.goType != reflect.TypeFor[starlark.Callable]() {
				return nil
			}
			addAlternative(dialect.TypeAlternative{Name: string(dialect.FunctionKind)})
		case listKind:
			addAlternative(dialect.TypeAlternative{Name: string(dialect.ListKind), Element: member.elementType.GetStaticType()})
		case dictKind:
			addAlternative(dialect.TypeAlternative{Name: string(dialect.DictKind), Element: member.elementType.GetStaticType()})
		case recordKind:
			addAlternative(dialect.TypeAlternative{Name: member.record.getDeclaredName()})
		case literalKind:
			for _, alternative := range convertLiterals(member.literals) {
				addAlternative(alternative)
			}
		default:
			addAlternative(dialect.TypeAlternative{Name: member.String()})
		}
	}
	return union
}

func convertLiterals(literals []starlark.Value) (union dialect.StaticType) {
	var choices []string
	for _, literal := range literals {
		if text, ok := literal.(starlark.String); ok {
			choices = append(choices, string(text))
		} else {
			union = append(union, dialect.TypeAlternative{Name: string(dialect.GetValueKind(literal))})
		}
	}
	if choices != nil {
		union = slices.Insert(union, 0, dialect.TypeAlternative{Name: "Literal", Choices: choices})
	}
	return union
}

func (rt *recordType) getDeclaredName() string { return cmp.Or(rt.declaredName, rt.name) }

// DeclareRecord returns the members of the values of t, and the signature of its constructor. It returns false if t is
// not a record type.
func (t *Type) DeclareRecord() (dialect.TypeDeclaration, *dialect.BuiltinSignature, bool) {
	if t.kind != recordKind {
		return dialect.TypeDeclaration{}, nil, false
	}
	fields := make([]dialect.Declaration, len(t.record.fields))
	for i, field := range t.record.fields {
		fields[i] = dialect.Declaration{Name: field.Name, Doc: cmp.Or(field.Doc, field.Type.GetDescription()), Type: field.Type.GetStaticType()}
	}
	return DeclareRecordLike(t.record.getDeclaredName(), t.record.doc, append(fields, DeclareMembers(t.record.methods)...)), t.GetConstructorSignature(), true
}

// DeclareRecordLike returns the declaration of a type of [Record] values. It has members, and the methods of every
// record that they do not shadow.
func DeclareRecordLike(name, doc string, members []dialect.Declaration) dialect.TypeDeclaration {
	for _, method := range recordMethods.DeclareMembers() {
		if !slices.ContainsFunc(members, func(member dialect.Declaration) bool { return member.Name == method.Name }) {
			members = append(members, method)
		}
	}
	return dialect.TypeDeclaration{Name: name, Doc: doc, Members: members}
}
