package dialect

import (
	"cmp"
	"errors"
	"fmt"
)

// Limits are the resource limits of a script. A zero field selects its default.
type Limits struct {
	Depth   int   // nested calls; 1,000 by default
	Source  int   // bytes in a source file; 1 MiB by default
	Value   int   // bytes in a value; 64 MiB by default
	Nesting int   // containers within containers; 200 by default
	Heap    int64 // growth of the process's heap while a script that allocates runs; 1 GiB by default
	Steps   int64 // interpreter steps in one run and its children; no limit by default
}

// ApplyDefaults returns l with each zero field set to its default.
func (l Limits) ApplyDefaults() Limits {
	return Limits{
		Depth:   cmp.Or(l.Depth, 1000),
		Source:  cmp.Or(l.Source, 1<<20),
		Value:   cmp.Or(l.Value, 64<<20),
		Nesting: cmp.Or(l.Nesting, 200),
		Heap:    cmp.Or(l.Heap, 1<<30),
		Steps:   l.Steps,
	}
}

// ErrLimit is wrapped by the error for exceeding any of the [Limits]. A timeout wraps
// [context.DeadlineExceeded] instead, and a cancellation wraps [context.Canceled].
var ErrLimit = errors.New("limit exceeded")

// newLimitError returns an error that wraps ErrLimit.
func newLimitError(hint, format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Hint: hint, cause: ErrLimit}
}

// FormatByteSize formats n bytes in the largest binary unit that divides n exactly.
func FormatByteSize[N int | int64](n N) string {
	unit := "bytes"
	for _, largerUnit := range []string{"KiB", "MiB", "GiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, largerUnit
	}
	return fmt.Sprintf("%d %s", n, unit)
}
