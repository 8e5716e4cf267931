package testkit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// A Test holds the state of one test function for assert and vis.testing. It is not safe for concurrent use.
type Test struct {
	Stubs  *StubRegistry
	Host   *starhost.Host
	Setenv func(name, value string)
	// Caller is the caller of the test's tool calls. [Test.RunFunction] replaces its OnActivity and OnNotice callbacks to
	// record those events.
	Caller starhost.Caller

	activity []starhost.Activity
	notices  []starhost.Notice
	feedback []string
	warnings []string

	failure *starhost.Error // the first assertion that failed
	skipped *SkipError
}

// SkipError is the error of a test that called vis.testing.skip.
type SkipError struct{ Reason string }

func (s *SkipError) Error() string { return s.Reason }

// BuildReference returns the documentation of assert and vis.testing, in the same form as [builtins.BuildReference].
func BuildReference() (members []contract.Member) {
	t := new(Test)
	for _, module := range []*contract.Module{t.newTestingModule(), t.newAssertModule()} {
		members = append(members, contract.Member{Name: module.Name, Doc: module.Doc, Value: module})
		for _, member := range module.Members {
			member.Name = module.Name + "." + member.Name
			members = append(members, member)
		}
	}
	return members
}

// LoadFile executes the test file of src. dir is the host's copy of the file's directory.
func (t *Test) LoadFile(ctx context.Context, dir string, src builtins.Source) (*hostapi.TestFile, error) {
	return hostapi.Get(t.Host).LoadTest(ctx, dir, src, t.newPredeclared())
}

// RunFunction calls function in file, which comes from [Test.LoadFile]. It returns the host's warnings, and an error if the
// test failed or was skipped.
func (t *Test) RunFunction(ctx context.Context, file *hostapi.TestFile, function string) (warnings []string, _ error) {
	t.Caller.OnActivity = func(event starhost.Activity) { t.activity = append(t.activity, event) }
	t.Caller.OnNotice = func(notice starhost.Notice) { t.notices = append(t.notices, notice) }
	warnings, err := file.RunTest(starhost.WithCaller(ctx, t.Caller), function, func(text string) { t.feedback = append(t.feedback, text) })
	hostErr, _ := errors.AsType[*starhost.Error](err)
	switch violations := t.Stubs.CheckViolations(); {
	case t.failure != nil && (hostErr == nil || hostErr.Code != codeAssertion): // the script caught the assertion error
		err = t.failure
	case violations != nil:
		positionedErr := *cmp.Or(hostErr, new(starhost.Error))
		positionedErr.Message = violations.Error()
		err = &positionedErr
	case t.skipped != nil && t.failure == nil:
		err = t.skipped
	case err == nil:
		err = t.Stubs.CheckUnused()
	}
	return slices.Compact(append(warnings, t.warnings...)), err
}
