package dialect

import "go.starlark.net/starlark"

// A WalkCache memoizes the results of a recursive walk by the identity of each container.
// Without one, a walk over a value with shared parts, such as x = (x, x) repeated, takes
// time exponential in the value's memory. K is whatever else the result depends on.
//
// It stores nothing for the first cacheThreshold elements and only samples after that, so
// ordinary values cost no map. Each sample is a container that was not yet cached, which bounds
// the walk by cacheInterval elements for each distinct container. The zero value is ready to use.
type WalkCache[K comparable, R any] struct {
	results      map[walkKey[K]]R
	elementCount int // visited since the last sample
}

const (
	cacheThreshold = 1 << 18
	cacheInterval  = 1 << 10
)

type walkKey[K comparable] struct {
	address any // a pointer to the container, or to the first element of a tuple
	length  int // of a tuple
	context K
}

// newWalkKey returns the key of v, and false if v has no identity.
func newWalkKey[K comparable](v starlark.Value, context K) (walkKey[K], bool) {
	if tuple, ok := v.(starlark.Tuple); ok {
		if len(tuple) == 0 {
			return walkKey[K]{}, false
		}
		return walkKey[K]{&tuple[0], len(tuple), context}, true
	}
	return walkKey[K]{v, 0, context}, isContainer(v)
}

// LoadResult returns the result that was stored for container and context, if it was kept.
func (c *WalkCache[K, R]) LoadResult(container starlark.Value, context K) (result R, found bool) {
	if c.results != nil {
		if key, ok := newWalkKey(container, context); ok {
			result, found = c.results[key]
		}
	}
	return result, found
}

// StoreResult records result for a container whose elementCount direct elements have been
// walked, if the container is sampled.
func (c *WalkCache[K, R]) StoreResult(container starlark.Value, elementCount int, context K, result R) {
	c.elementCount += elementCount + 1
	if c.elementCount < cacheInterval || c.results == nil && c.elementCount < cacheThreshold {
		return
	}
	if key, ok := newWalkKey(container, context); ok {
		if c.results == nil {
			c.results = map[walkKey[K]]R{}
		}
		c.results[key], c.elementCount = result, 0
	}
}
