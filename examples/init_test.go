package examples_test

import (
	"testing"

	"github.com/starhost-dev/starhost/examples"
)

// An example must not depend on another example or on a file that is not embedded.
func TestExamplesWorkAfterInit(t *testing.T) {
	for _, name := range examples.ListNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			project := t.TempDir()
			runStarhost(t, "-C", project, "init", name)
			runStarhost(t, "-C", project, "check", "--strict")
			runStarhost(t, "-C", project, "test")
		})
	}
}
