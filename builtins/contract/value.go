package contract

import (
	"fmt"
	"iter"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// CopyFrozen returns a frozen deep copy of the validated value v.
func CopyFrozen(v starlark.Value) starlark.Value {
	var cache dialect.WalkCache[struct{}, starlark.Value]
	return copyFrozenCached(v, &cache)
}

func copyFrozenCached(v starlark.Value, cache *dialect.WalkCache[struct{}, starlark.Value]) starlark.Value {
	frozen, ok := cache.LoadResult(v, struct{}{})
	if ok {
		return frozen
	}
	switch x := v.(type) {
	case *starlark.List:
		items := make([]starlark.Value, x.Len())
		for i := range items {
			items[i] = copyFrozenCached(x.Index(i), cache)
		}
		frozen = starlark.NewList(items)
	case *starlark.Dict:
		dict := starlark.NewDict(x.Len())
		for key, value := range IterateEntries(x) {
			mustSetKey(dict, key, copyFrozenCached(value, cache))
		}
		frozen = dict
	default:
		v.Freeze()
		return v
	}
	frozen.Freeze()
	cache.StoreResult(v, countElements(v), struct{}{}, frozen)
	return frozen
}

// mustSetKey sets d[key] to value. It panics unless d is mutable and key is hashable.
func mustSetKey(d *starlark.Dict, key, value starlark.Value) {
	if err := d.SetKey(key, value); err != nil {
		panic(fmt.Errorf("set key in new dict: %w", err))
	}
}

// IterateEntries is [starlark.Dict.Entries] in a form that the compiler inlines. With that method, every
// variable that the loop body uses escapes to the heap.
func IterateEntries(d *starlark.Dict) iter.Seq2[starlark.Value, starlark.Value] {
	return func(yield func(key, value starlark.Value) bool) {
		keys := d.Iterate()
		defer keys.Done()
		var key starlark.Value
		for keys.Next(&key) {
			if value, _, _ := d.Get(key); !yield(key, value) { // an existing key is always hashable
				return
			}
		}
	}
}
