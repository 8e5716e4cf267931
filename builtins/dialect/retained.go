package dialect

import (
	"reflect"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A MemoryRetainer is a run's local value that retains memory for the script outside the script's variables.
type MemoryRetainer interface {
	// GetRetainedSize returns the approximate retained size in bytes. It is called on the run's goroutine.
	GetRetainedSize() int64
}

// Approximate sizes in bytes, for a memoryWalk.
const (
	referenceSize = 16  // of an interface value
	objectSize    = 48  // of a list, record or function, less its elements
	hashTableSize = 512 // of a dict or set with its first bucket
	hashEntrySize = 64
)

// maxMeasuredDepth is the call depth beyond which the operand stacks could hold significant memory.
const maxMeasuredDepth = 64

// comprehensionsName is a global that holds the first and last line of each comprehension in the file, in pairs.
const comprehensionsName = hiddenPrefix + "comprehensions"

// recordComprehension adds the lines of x to the value of comprehensionsName.
func (r *rewriter) recordComprehension(x *syntax.Comprehension) {
	for _, pos := range []syntax.Position{x.Lbrack, x.Rbrack} {
		r.comprehensionLines = append(r.comprehensionLines, &syntax.Literal{Token: syntax.INT, TokenPos: pos, Value: int64(pos.Line)})
	}
}

// isInComprehension reports whether line of fn's file is part of a comprehension.
func isInComprehension(fn *starlark.Function, line int32) bool {
	lines, _ := fn.Globals()[comprehensionsName].(starlark.Tuple)
	for i := 0; i < len(lines); i += 2 {
		firstLine, _ := starlark.AsInt32(lines[i])
		lastLine, _ := starlark.AsInt32(lines[i+1])
		if firstLine <= int(line) && int(line) <= lastLine {
			return true
		}
	}
	return false
}

// measureRetained estimates the bytes that the run keeps alive, and stops counting at maxSize. complete
// is false if the run may hold more where the interpreter gives no access: in the unfinished result
// of a comprehension, map or filter, the keys of sorted, or the operands of deep recursion.
// It must be called on the run's goroutine, between two steps.
func (r *Run) measureRetained(maxSize int64) (size int64, complete bool) {
	depth := r.thread.CallStackDepth()
	if depth > maxMeasuredDepth {
		return 0, false
	}
	w := memoryWalk{maxSize: maxSize, visited: map[uintptr]struct{}{}}
	if retainer, ok := r.local.(MemoryRetainer); ok {
		w.size = retainer.GetRetainedSize()
	}
	for i := range depth {
		frame := r.thread.DebugFrame(i)
		fn, isScript := frame.Callable().(*starlark.Function)
		if !isScript {
			if name := frame.Callable().Name(); name == "sorted" || name == "map" || name == "filter" {
				return 0, false
			}
			continue
		}
		if isInComprehension(fn, frame.Position().Line) {
			return 0, false
		}
		w.addValue(fn)
		for j := range frame.NumLocals() {
			_, local := frame.Local(j)
			w.addValue(unwrapCell(local))
		}
		if fn.Name() == "<toplevel>" { // its globals are not frozen yet; those of a Session are predeclared
			for _, names := range []starlark.StringDict{fn.Globals(), fn.Module().Predeclared()} {
				for _, v := range names {
					w.addValue(v)
				}
			}
		}
	}
	return w.drainPending(), true
}

// unwrapCell returns the value of a local variable. The interpreter keeps one that a
// closure captures in a cell, a struct whose only field is unexported.
func unwrapCell(local starlark.Value) starlark.Value {
	if t := reflect.TypeOf(local); t == nil || t.String() != "*starlark.cell" {
		return local
	}
	field := reflect.ValueOf(local).Elem().Field(0)
	content, _ := reflect.TypeAssert[starlark.Value](reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem())
	return content
}

// A memoryWalk sums the memory of the values that are reachable from a set of roots. Unlike
// a sizeWalk it counts a shared value once, and it does not recurse, so any depth is safe.
type memoryWalk struct {
	size, maxSize int64
	visited       map[uintptr]struct{} // by address
	pending       []starlark.Value     // counted, but their elements are not
}

// addValue counts v, which may be nil, and reports whether the walk is still below maxSize.
func (w *memoryWalk) addValue(v starlark.Value) bool {
	size := 0
	switch v := v.(type) {
	case starlark.String, starlark.Bytes:
		// Counting a short string again is cheaper than recording it in visited.
		if length := starlark.Len(v); length < objectSize || w.markVisited(v) {
			size = length
		}
	case starlark.Int:
		size = countBigIntBits(v) / 8
	case *starlark.Dict, *starlark.Set:
		if w.enqueueValue(v) {
			size = hashTableSize + starlark.Len(v)*hashEntrySize
		}
	case *starlark.Function, *closure, *starlark.Builtin, *boundMethod, Container:
		if w.enqueueValue(v) {
			size = objectSize
		}
	}
	w.size += int64(referenceSize + size)
	return w.size < w.maxSize
}

// markVisited reports whether v is seen for the first time. A value with no address always is.
func (w *memoryWalk) markVisited(v starlark.Value) bool {
	switch value := reflect.ValueOf(v); value.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.String:
		address := uintptr(value.UnsafePointer())
		if _, seen := w.visited[address]; seen {
			return false
		}
		w.visited[address] = struct{}{}
	default:
	}
	return true
}

func (w *memoryWalk) enqueueValue(v starlark.Value) bool {
	isNew := w.markVisited(v)
	if isNew {
		w.pending = append(w.pending, v)
	}
	return isNew
}

// drainPending counts the elements of the pending values, and returns the total.
func (w *memoryWalk) drainPending() int64 {
	for len(w.pending) > 0 && w.size < w.maxSize {
		v := w.pending[len(w.pending)-1]
		w.pending = w.pending[:len(w.pending)-1]
		visitReferences(v, w.addValue)
	}
	return w.size
}
