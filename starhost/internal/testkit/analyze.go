package testkit

import (
	"context"
	"strings"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// IsTestFile reports whether name is that of a file of test functions.
func IsTestFile(name string) bool { return strings.HasSuffix(name, "_test.star") }

// AnalyzeFile analyzes the file src.Entry, which may be a test file, for host. It executes nothing.
func AnalyzeFile(ctx context.Context, host *starhost.Host, src builtins.Source) (*analysis.Result, error) {
	var testNames *builtins.TestPredeclared
	if IsTestFile(src.Entry) {
		testNames = new(new(Test).newPredeclared())
	}
	return hostapi.Get(host).AnalyzeFile(ctx, src, testNames)
}

func (t *Test) newPredeclared() builtins.TestPredeclared {
	return builtins.TestPredeclared{Assert: t.newAssertModule(), Testing: t.newTestingModule(), ListTypes: ListTypes}
}
