// Package hostapi gives this module's front ends access to the host methods that are not part of
// the public API. The methods are declared in starhost/internal_api.go.
package hostapi

import (
	"context"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// An AccessToken is the argument of Host.Internal. Other modules cannot import this type.
type AccessToken struct{ _ struct{} }

// Get returns the internal API of host, which is a *starhost.Host. It is generic only to avoid an
// import cycle.
func Get[API any](host interface{ Internal(AccessToken) API }) API {
	return host.Internal(AccessToken{})
}

// A TestFile is a *_test.star file that is loaded together with the extension that it tests.
type TestFile struct {
	// TestNames names its test_* functions, sorted.
	TestNames []string
	// Programs holds the compiled files, so that another host can load the same source without
	// compiling it.
	Programs map[string]*dialect.Program
	// RunTest calls the function testName as a handler of the extension under test, with that
	// extension's state and environment variables. onFeedback receives each feedback message
	// immediately.
	RunTest func(ctx context.Context, testName string, onFeedback func(string)) (warnings []string, _ error)
}
