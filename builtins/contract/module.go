package contract

import (
	"fmt"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A Member is one name in a [Module], with its help text. It has an Fn or a Value.
type Member struct {
	Name string
	// Signature is set if the member is callable. Fn binds its arguments with it.
	Signature *dialect.BuiltinSignature
	// Type is the type of a member that is not callable, if Value does not determine it.
	Type dialect.StaticType
	// Usage is the subscript that follows the name in help, such as "[T]".
	Usage string
	Doc   string
	Fn    BuiltinFunc
	Value starlark.Value
}

// BuildValue returns m.Value, or a builtin that calls m.Fn and uses name in its error messages.
func (m Member) BuildValue(name string) starlark.Value {
	if m.Fn != nil {
		return NewBuiltin(name, m.Signature, m.Fn)
	}
	return m.Value
}

// FormatUsage returns the name, followed by the subscript, the signature or the type.
func (m Member) FormatUsage() string {
	if m.Usage != "" {
		return m.Name + m.Usage
	}
	return m.declare().FormatUsage()
}

func (m Member) declare() dialect.Declaration {
	return dialect.Declaration{Name: m.Name, Doc: m.Doc, Signature: m.Signature, Type: m.Type}
}

// DeclareMembers returns the declaration of each of members.
func DeclareMembers(members []Member) (declarations []dialect.Declaration) {
	for _, member := range members {
		declarations = append(declarations, member.declare())
	}
	return declarations
}

// A Module is a namespace of documented builtins. It must not change after
// its first use, and is then safe for concurrent use.
type Module struct {
	// Name is the full name, such as "vis.fs".
	Name    string
	Doc     string
	Members []Member

	once   sync.Once
	values starlark.StringDict
}

var _ starlark.HasAttrs = (*Module)(nil)

// Attr implements [starlark.HasAttrs].
func (m *Module) Attr(name string) (starlark.Value, error) {
	m.once.Do(func() {
		m.values = make(starlark.StringDict, len(m.Members))
		for _, member := range m.Members {
			m.values[member.Name] = member.BuildValue(m.Name + "." + member.Name)
		}
	})
	if v := m.values[name]; v != nil {
		return v, nil
	}
	return nil, starlark.NoSuchAttrError(fmt.Sprintf("module %s has no member %s", m.Name, name))
}

// AttrNames implements [starlark.HasAttrs].
func (m *Module) AttrNames() []string {
	names := make([]string, len(m.Members))
	for i, member := range m.Members {
		names[i] = member.Name
	}
	return names
}

func (m *Module) String() string { return "<module " + m.Name + ">" }

// Type implements [starlark.Value].
func (*Module) Type() string { return "module" }

// Freeze implements [starlark.Value]. Members are immutable already.
func (*Module) Freeze() {}

// Truth implements [starlark.Value].
func (*Module) Truth() starlark.Bool { return true }

// Hash implements [starlark.Value].
func (m *Module) Hash() (uint32, error) { return starlark.String(m.Name).Hash() }
