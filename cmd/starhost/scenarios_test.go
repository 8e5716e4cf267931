package main

import (
	"flag"
	"testing"

	"github.com/starhost-dev/starhost/starhost/scenario"
)

var shouldUpdate = flag.Bool("update", false, "make a failing cmp rewrite the file that it expected")

func TestMain(m *testing.M) { scenario.Main(m, main) }

// TestScenarios runs every scenario under testdata. To select one, use go test -run Scenarios/reload/rename.
func TestScenarios(t *testing.T) {
	(&scenario.Suite{Update: *shouldUpdate}).Test(t, "../../testdata")
}
