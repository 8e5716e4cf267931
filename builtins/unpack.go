package builtins

import (
	"fmt"
	"math"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// secondsArg unpacks a non-negative number of seconds as a duration.
type secondsArg time.Duration

// Unpack implements [starlark.Unpacker].
func (s *secondsArg) Unpack(arg starlark.Value) error {
	count, ok := starlark.AsFloat(arg)
	if !ok || count < 0 || math.IsNaN(count) {
		return fmt.Errorf("got %s, expected a non-negative number of seconds", arg.Type())
	}
	const maxDuration = 100 * 365 * 24 * time.Hour
	*s = secondsArg(min(count*float64(time.Second), float64(maxDuration)))
	return nil
}

// listArg unpacks a list or tuple whose items each unpack as a T.
type listArg[T any] []T

// Unpack implements [starlark.Unpacker].
func (l *listArg[T]) Unpack(arg starlark.Value) error {
	items, ok := arg.(starlark.Indexable)
	if _, isIterable := arg.(starlark.Iterable); !ok || !isIterable {
		return fmt.Errorf("got %s, expected a list; put a single item in brackets", arg.Type())
	}
	*l = make([]T, items.Len())
	for i := range *l {
		if err := starlark.UnpackArg(items.Index(i), &(*l)[i]); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return nil
}

// bytesArg unpacks a string or bytes.
type bytesArg []byte

// Unpack implements [starlark.Unpacker].
func (d *bytesArg) Unpack(arg starlark.Value) error {
	switch arg := arg.(type) {
	case starlark.String:
		*d = bytesArg(arg)
	case starlark.Bytes:
		*d = bytesArg(arg)
	default:
		return fmt.Errorf("got %s, expected a string or bytes; json.encode converts data to a string", arg.Type())
	}
	return nil
}

// pairsArg unpacks a dict of strings, numbers or bools as (name, value) pairs. A list value yields one pair for
// each item, and None yields no pair.
type pairsArg [][2]string

// Unpack implements [starlark.Unpacker].
func (p *pairsArg) Unpack(arg starlark.Value) error {
	scalarType := contract.NewUnionType(contract.String, contract.Number, contract.Bool)
	arg, err := contract.NewDictType(contract.NewUnionType(scalarType, contract.NewListType(scalarType), contract.None)).ValidateValue("", arg, dialect.Limits{}.ApplyDefaults())
	if err != nil {
		return err
	}
	for name, value := range arg.(*starlark.Dict).Entries() {
		for i, items := 0, extension.WrapAsSequence(value); value != starlark.None && i < items.Len(); i++ {
			*p = append(*p, [2]string{contract.FormatValue(name), contract.FormatValue(items.Index(i))})
		}
	}
	return nil
}

// A handlerArg unpacks the function of a handler into target. It also accepts any value that is not of a core kind, such
// as a namespace, which [extensionBuilder] validates.
type handlerArg struct{ target *starlark.Value }

// Unpack implements [starlark.Unpacker].
func (h handlerArg) Unpack(arg starlark.Value) error {
	if kind := dialect.GetValueKind(arg); kind != dialect.FunctionKind && kind != dialect.OtherKind {
		return newHandlerTypeError(arg)
	}
	*h.target = arg
	return nil
}
