package contract

import (
	"fmt"

	"go.starlark.net/starlark"
)

// An Opaque wraps a Go value as a Starlark value that a script can store and pass, but not inspect.
type Opaque[T any] struct {
	// Name is the type name that scripts see.
	Name string
	Data *T
}

func (o Opaque[T]) String() string { return "<" + o.Name + ">" }

// Type implements [starlark.Value].
func (o Opaque[T]) Type() string { return o.Name }

// Freeze implements [starlark.Value].
func (Opaque[T]) Freeze() {}

// Truth implements [starlark.Value].
func (Opaque[T]) Truth() starlark.Bool { return true }

// Hash implements [starlark.Value].
func (o Opaque[T]) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable type: %s", o.Name) }
