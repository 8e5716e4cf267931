package contract

import (
	"sync"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// An ObjectType declares the records of one type that the host passes to scripts. Their fields are not validated. Its
// record type is built on first use, so a package-level ObjectType adds no work to initialization.
type ObjectType struct {
	// Name is the name in signatures, and RuntimeName the result of type(value).
	Name, RuntimeName string
	Doc               string
	// TruthField, if set, names the field that determines a record's truth value.
	TruthField string
	Fields     []ObjectField

	once sync.Once
	typ  *Type
}

// An ObjectField is one field of an [ObjectType]. Type has the syntax of [dialect.ParseStaticType].
type ObjectField struct{ Name, Type, Doc string }

// GetType returns the record type.
func (o *ObjectType) GetType() *Type {
	o.once.Do(func() {
		names := make([]string, len(o.Fields))
		for i, field := range o.Fields {
			names[i] = field.Name
		}
		o.typ = NewObjectType(o.RuntimeName, names...)
		o.typ.record.truthField = o.TruthField
	})
	return o.typ
}

// NewRecord returns a record with values, one for each field in order.
func (o *ObjectType) NewRecord(values ...starlark.Value) *Record {
	return o.GetType().NewRecord(values...)
}

// AsRecord returns v if it is a result of [ObjectType.NewRecord], else nil.
func (o *ObjectType) AsRecord(v starlark.Value) *Record { return o.GetType().AsRecord(v) }

// DeclareType returns the declaration of o. methods are those that its records get from [Type.WithMethods].
func (o *ObjectType) DeclareType(methods ...Member) dialect.TypeDeclaration {
	fields := make([]dialect.Declaration, len(o.Fields))
	for i, field := range o.Fields {
		fields[i] = dialect.Declaration{Name: field.Name, Doc: field.Doc, Type: dialect.ParseStaticType(field.Type)}
	}
	return DeclareRecordLike(o.Name, o.Doc, append(fields, DeclareMembers(methods)...))
}
