package contract

import (
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// An Attribute is a field or a method of the values of the Go type T. A field has a Get, and a method has a Signature
// and a Call.
type Attribute[T any] struct {
	Name, Doc string
	// Type is the type of a field, in the syntax of [dialect.ParseStaticType].
	Type      string
	Get       func(T) starlark.Value
	Signature *dialect.BuiltinSignature
	Call      func(T, BuiltinCall) (starlark.Value, error)
}

// Attributes lists the fields and methods of the values of T. It is the one source for their lookup and their declaration.
type Attributes[T any] []Attribute[T]

// GetValue returns the field or the bound method of receiver that is called name, or nil if there is none. A method's
// error messages start with namePrefix and name.
func (attributes Attributes[T]) GetValue(receiver T, namePrefix, name string) starlark.Value {
	for i := range attributes {
		switch attribute := &attributes[i]; {
		case attribute.Name != name:
		case attribute.Get != nil:
			return attribute.Get(receiver)
		default:
			return NewBuiltin(namePrefix+name, attribute.Signature, func(call BuiltinCall) (starlark.Value, error) { return attribute.Call(receiver, call) })
		}
	}
	return nil
}

// ListNames returns the name of each attribute.
func (attributes Attributes[T]) ListNames() []string {
	names := make([]string, len(attributes))
	for i := range attributes {
		names[i] = attributes[i].Name
	}
	return names
}

// DeclareMembers returns the declaration of each attribute.
func (attributes Attributes[T]) DeclareMembers() (declarations []dialect.Declaration) {
	for _, attribute := range attributes {
		declarations = append(declarations, dialect.Declaration{
			Name: attribute.Name, Doc: attribute.Doc, Signature: attribute.Signature, Type: dialect.ParseStaticType(attribute.Type),
		})
	}
	return declarations
}
