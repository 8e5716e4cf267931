package dialect_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// An endlessIterable yields 0 forever. It is its own iterator.
type endlessIterable struct{ starlark.Value }

func (e endlessIterable) Iterate() starlark.Iterator { return e }
func (endlessIterable) Done()                        {}

func (endlessIterable) Next(element *starlark.Value) bool {
	*element = starlark.MakeInt(0)
	return true
}

func TestMapAndFilterStopWithoutScriptCode(t *testing.T) {
	for _, test := range []struct {
		src     string
		limits  dialect.Limits
		timeout time.Duration
		cause   error
		message string
	}{
		{"filter(None, zeros)", dialect.Limits{}, 20 * time.Millisecond, context.DeadlineExceeded, "timed out"},
		{"filter(bool, zeros)", dialect.Limits{Steps: 1000}, time.Minute, dialect.ErrLimit, "1000 steps"},
		{"map(abs, zeros)", dialect.Limits{Value: 4000}, time.Minute, dialect.ErrLimit, "result of map is larger"},
	} {
		h := newTestHost(t, test.limits)
		h.predeclared["zeros"], h.timeout = endlessIterable{starlark.None}, test.timeout
		if _, err := h.loadSource(test.src); !errors.Is(err, test.cause) || !strings.Contains(err.Error(), test.message) {
			t.Errorf("%s: got %v, expected %v with %q", test.src, err, test.cause, test.message)
		}
	}
}

func TestProviderReplacesFallbackBuiltins(t *testing.T) {
	evalChunk := newEvaluator(t, mapProvider{"map": starlark.MakeInt(1), "max": starlark.MakeInt(2), "keep": starlark.MakeInt(3)})
	evalChunk("keep = filter")
	if actual := evalChunk("[map, max(4, 5), keep(None, [0, 6])]"); actual != "[1, 5, [6]]" {
		t.Errorf("got %s", actual)
	}
}
