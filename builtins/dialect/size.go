package dialect

import (
	"iter"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// A Container is a host-defined value that holds other values. The size checks of this package traverse
// it. If it is also a [starlark.Iterable], [starlark.Elements] uses this Elements method for iteration.
type Container interface {
	starlark.Value
	Elements() iter.Seq[starlark.Value]
}

// CheckSize returns an error that wraps [ErrLimit] if v contains itself, is nested too
// deeply, or is too large. The size is a lower bound on the length of v's string form, so a
// shared element counts once per occurrence. The running time is bounded by limits for any v.
func CheckSize(v starlark.Value, limits Limits) error {
	limits = limits.ApplyDefaults()
	return checkSize(v, &limits)
}

func checkSize(v starlark.Value, limits *Limits) error {
	w := newSizeWalk(limits)
	return w.checkValue(v, limits)
}

func newSizeWalk(limits *Limits) sizeWalk {
	return sizeWalk{remainingBytes: limits.Value, remainingDepth: limits.Nesting}
}

// checkValue subtracts the size of v from w.remainingBytes, and returns an error if v is cyclic or exceeds a limit.
func (w *sizeWalk) checkValue(v starlark.Value, limits *Limits) error {
	switch {
	case w.visitValue(v):
		return nil
	case w.cyclic:
		return newLimitError("Copy the part that refers back, or leave it out.", "value contains itself")
	case w.remainingBytes < 0:
		return newTooLargeError("value", *limits)
	}
	return newTooDeepError(limits.Nesting)
}

func newTooLargeError(subject string, limits Limits) *Error {
	return newLimitError("Process the data in smaller chunks.", "%s is larger than the limit of %s", subject, FormatByteSize(limits.Value))
}

func newTooDeepError(maxDepth int) *Error {
	return newLimitError("Use a flat list instead of nested containers.", "value is nested more than %d deep", maxDepth)
}

type sizeWalk struct {
	remainingBytes, remainingDepth int // the unused parts of Limits.Value and Limits.Nesting

	// A cycle always exceeds a limit, so cycles are detected only while a failed walk unwinds.
	path   []starlark.Value
	cyclic bool

	sizes WalkCache[int, int] // keyed by container and remainingDepth
}

// visitValue reports whether v is within the remaining limits.
func (w *sizeWalk) visitValue(v starlark.Value) bool {
	w.remainingBytes -= 2 // one character and a separator
	switch v := v.(type) {
	case starlark.String:
		w.remainingBytes -= len(v)
	case starlark.Bytes:
		w.remainingBytes -= len(v)
	case starlark.Int:
		w.remainingBytes -= countBigIntBits(v) / 4
	case starlark.Float, starlark.Bool, starlark.NoneType:
	default:
		return w.remainingBytes >= 0 && (!isContainer(v) || w.visitContainer(v))
	}
	return w.remainingBytes >= 0
}

func (w *sizeWalk) visitContainer(v starlark.Value) bool {
	if size, ok := w.sizes.LoadResult(v, w.remainingDepth); ok {
		w.remainingBytes -= size
		return w.remainingBytes >= 0
	}
	remainingBefore := w.remainingBytes
	w.remainingDepth--
	if w.remainingDepth >= 0 && visitElements(v, w.visitValue) {
		w.remainingDepth++
		w.sizes.StoreResult(v, max(starlark.Len(v), 0), w.remainingDepth, remainingBefore-w.remainingBytes)
		return true
	}
	switch v.(type) {
	case *starlark.List, *starlark.Dict:
		w.cyclic = w.cyclic || slices.Contains(w.path, v)
		w.path = append(w.path, v)
	}
	return false
}

// countBigIntBits returns the bit length of i, or 0 if i fits in an int64.
func countBigIntBits(i starlark.Int) int {
	if _, ok := i.Int64(); ok {
		return 0
	}
	return i.BigInt().BitLen()
}

func isContainer(v starlark.Value) bool {
	switch v.(type) {
	case *starlark.Dict, *starlarkstruct.Struct, Container: // lists, tuples and sets are Containers
		return true
	}
	return false
}

// visitElements calls visit for each element of the container v, until visit returns false. It
// does not pass visit to an iterator, because that would make every walk escape to the heap.
func visitElements(v starlark.Value, visit func(starlark.Value) bool) bool {
	var elements []starlark.Value
	switch v := v.(type) {
	case *starlark.List:
		for i := range v.Len() {
			if !visit(v.Index(i)) {
				return false
			}
		}
	case *starlark.Dict:
		return visitEntries(v, visit)
	case starlark.Tuple:
		elements = v
	case *starlarkstruct.Struct:
		for _, name := range v.AttrNames() {
			field, _ := v.Attr(name)
			elements = append(elements, field)
		}
	case Container:
		elements = slices.Collect(v.Elements())
	}
	for _, element := range elements {
		if !visit(element) {
			return false
		}
	}
	return true
}

func visitEntries(d *starlark.Dict, visit func(starlark.Value) bool) bool {
	keys := d.Iterate()
	defer keys.Done()
	var key starlark.Value
	for keys.Next(&key) {
		if value, _, _ := d.Get(key); !visit(key) || !visit(value) {
			return false
		}
	}
	return true
}
