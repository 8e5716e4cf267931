package contract

import (
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A validationCache holds the outcomes for containers that a validator has already processed.
type validationCache = dialect.WalkCache[validationContext, validationOutcome]

// A validationContext is everything besides the container that a validationOutcome depends on.
type validationContext struct {
	expected                     *Type
	depth                        int
	decodesStrings, copiesValues bool
}

// A validationOutcome is the result for one container, and its contribution to the validator's counters.
type validationOutcome struct {
	value                                   starlark.Value
	size, maxDepth, changeCount, errorCount int
}

// validateContainer is validateContainerUncached, memoized. In a very large value, the result can
// therefore have one converted copy for all the references to a shared container.
func (c *validator) validateContainer(t *Type, v starlark.Value, depth int) starlark.Value {
	context := validationContext{t, depth, c.decodesStrings, c.copiesValues}
	// A cached failure is reusable only once the error list is full, since each listed error needs its own path.
	if cached, ok := c.cache.LoadResult(v, context); ok && (cached.errorCount == 0 || len(c.fieldErrors) == maxFieldErrors) {
		c.addSize(cached.size, cached.maxDepth)
		c.changeCount, c.omittedCount = c.changeCount+cached.changeCount, c.omittedCount+cached.errorCount
		return cached.value
	}
	size, maxDepth, changeCount, errorCount := c.size, c.maxDepth, c.changeCount, c.countErrors()
	c.maxDepth = depth
	result := c.validateContainerUncached(t, v, depth)
	if !c.expandsShared {
		c.cache.StoreResult(v, countElements(v), context, validationOutcome{result, c.size - size, c.maxDepth, c.changeCount - changeCount, c.countErrors() - errorCount})
	}
	c.maxDepth = max(c.maxDepth, maxDepth)
	return result
}

// countElements returns the number of elements or fields in v, and 0 for an iterable of unknown length.
func countElements(v starlark.Value) int {
	if r, ok := v.(*Record); ok {
		return len(r.values)
	}
	return max(starlark.Len(v), 0)
}
