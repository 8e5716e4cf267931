package starhost_test

// This file must import no package of this module except starhost.

import (
	"context"
	"errors"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
)

// aliasedTypes lists the types that package starhost aliases from other packages.
var aliasedTypes = []reflect.Type{
	reflect.TypeFor[starhost.Answer](), reflect.TypeFor[starhost.Block](), reflect.TypeFor[starhost.Content](),
	reflect.TypeFor[starhost.Decision](), reflect.TypeFor[starhost.Env](), reflect.TypeFor[starhost.Error](),
	reflect.TypeFor[starhost.Form](), reflect.TypeFor[starhost.FormField](), reflect.TypeFor[starhost.FormOption](),
	reflect.TypeFor[starhost.Frame](), reflect.TypeFor[starhost.Hints](), reflect.TypeFor[starhost.HookInfo](),
	reflect.TypeFor[starhost.Link](), reflect.TypeFor[starhost.Message](), reflect.TypeFor[starhost.Notice](),
	reflect.TypeFor[starhost.Op](), reflect.TypeFor[starhost.Page](), reflect.TypeFor[starhost.Param](),
	reflect.TypeFor[starhost.Presentation](), reflect.TypeFor[starhost.Replay](), reflect.TypeFor[starhost.ShellCommand](),
	reflect.TypeFor[starhost.ShellOutputTrimmer](), reflect.TypeFor[starhost.ShellResult](), reflect.TypeFor[starhost.Spec](),
	reflect.TypeFor[starhost.StateScope](), reflect.TypeFor[starhost.StateTx](), reflect.TypeFor[starhost.Store](),
	reflect.TypeFor[starhost.Verdict](), reflect.TypeFor[starhost.Diagnostic](), reflect.TypeFor[starhost.Range](),
	reflect.TypeFor[starhost.Position](), reflect.TypeFor[starhost.Fix](), reflect.TypeFor[starhost.Edit](),
}

// listReferencedTypes returns the types that the exported fields, methods,
// elements, parameters and results of parent refer to.
func listReferencedTypes(parent reflect.Type) (types []reflect.Type) {
	switch parent.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Chan:
		types = append(types, parent.Elem())
	case reflect.Func:
		types = slices.AppendSeq(slices.Collect(parent.Ins()), parent.Outs())
	case reflect.Struct:
		for field := range parent.Fields() {
			if field.IsExported() {
				types = append(types, field.Type)
			}
		}
	}
	for method := range parent.Methods() {
		if method.Name != "Internal" {
			types = append(types, method.Type)
		}
	}
	return types
}

func TestEveryTypeInThePublicAPIHasAnAlias(t *testing.T) {
	packagePath := reflect.TypeFor[starhost.Host]().PkgPath()
	modulePrefix := strings.TrimSuffix(packagePath, "starhost")
	queue := []reflect.Type{reflect.TypeOf(starhost.New), reflect.TypeOf(starhost.ScopeOf), reflect.TypeOf(starhost.NewResult)}
	visited := map[reflect.Type]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if visited[current] || current.PkgPath() != "" && !strings.HasPrefix(current.PkgPath(), modulePrefix) {
			continue
		}
		visited[current] = true
		if current.PkgPath() != "" && current.PkgPath() != packagePath && !slices.Contains(aliasedTypes, current) {
			t.Errorf("the public API refers to %s, which has no alias in package starhost", current)
		}
		queue = append(queue, listReferencedTypes(current)...)
	}
	for _, aliasedType := range aliasedTypes {
		if !visited[aliasedType] {
			t.Errorf("%s has an alias, but the public API does not refer to it", aliasedType)
		}
	}
}

func TestAliasCommentsListEveryField(t *testing.T) {
	var source string
	for _, fileName := range []string{"types.go", "errors.go"} {
		content, err := os.ReadFile(fileName)
		if err != nil {
			t.Fatal(err)
		}
		source += strings.ReplaceAll(string(content), "\r\n", "\n")
	}
	for _, aliasedType := range aliasedTypes {
		if aliasedType.Kind() != reflect.Struct {
			continue
		}
		comment := regexp.MustCompile(`(?m)(?:^//.*\n)+type \w+ = \w+\.` + aliasedType.Name() + `$`).FindString(source)
		for field := range aliasedType.Fields() {
			if field.IsExported() && !strings.Contains(comment, "//\t"+field.Name+" ") {
				t.Errorf("the comment on the alias of %s does not list the field %s", aliasedType, field.Name)
			}
		}
	}
}

func TestSentinelErrorsMatchByCode(t *testing.T) {
	sentinels := map[string]error{
		starhost.CodeUnknownTool: starhost.ErrUnknownTool, starhost.CodeInvalidArguments: starhost.ErrInvalidArguments,
		starhost.CodeInvalidResult: starhost.ErrInvalidResult, starhost.CodeNotFound: starhost.ErrNotFound,
		starhost.CodeFailed: starhost.ErrFailed, starhost.CodeBlocked: starhost.ErrBlocked,
		starhost.CodeDenied: starhost.ErrDenied, starhost.CodeTimeout: starhost.ErrTimeout,
		starhost.CodeCancelled: starhost.ErrCancelled, starhost.CodeLimit: starhost.ErrLimit,
	}
	fixture := startHost(t, starhost.Options{}, "a.star", buildScript("a", `
def fail_with_code(code: str):
    """Fail with the error code."""
    vis.fail("expected failure", code = code)
`, "fail_with_code"))
	for code := range sentinels {
		_, err := fixture.Call(t.Context(), "fail_with_code", map[string]any{"code": code})
		for sentinelCode, sentinel := range sentinels {
			if actual, expected := errors.Is(err, sentinel), code == sentinelCode; actual != expected {
				t.Errorf("errors.Is(error with code %s, sentinel of %s): got %v, expected %v", code, sentinelCode, actual, expected)
			}
		}
	}
}

func TestToolOptionConstantsAreValid(t *testing.T) {
	capabilities := []string{
		starhost.CapabilityReadState, starhost.CapabilityWriteState, starhost.CapabilityReadFS,
		starhost.CapabilityWriteFS, starhost.CapabilityExec, starhost.CapabilityNetwork,
	}
	for _, tool := range []starhost.Tool{
		{Tag: starhost.TagObservation, Sensitivity: starhost.SensitivityPublic, Expose: starhost.ExposeBoth},
		{Tag: starhost.TagMutation, Sensitivity: starhost.SensitivityInternal, Expose: starhost.ExposeDirect},
		{Tag: starhost.TagVerification, Sensitivity: starhost.SensitivityConfidential, Expose: starhost.ExposeSandbox},
		{Tag: starhost.TagExternal, Sensitivity: starhost.SensitivityRestricted},
	} {
		tool.Name, tool.Description, tool.Capabilities = "example", "A test.", capabilities
		tool.Handler = starhost.Typed(func(context.Context, noArguments) (bool, error) { return true, nil })
		if loadErrors := startHost(t, newGoExtensionOptions(tool)).LoadErrors(); len(loadErrors) > 0 {
			t.Errorf("tag %s: got the load errors %v, expected none", tool.Tag, loadErrors)
		}
	}
}

func TestEmbedderAnswersFormsAndInterceptsCommands(t *testing.T) {
	fixture := startHost(t, starhost.Options{
		Environ: func() []string { return nil },
		Shell: func(_ context.Context, command starhost.ShellCommand) (*starhost.ShellResult, error) {
			return &starhost.ShellResult{Stdout: "intercepted " + command.Line}, nil
		},
		Caller: starhost.Caller{Ask: func(_ context.Context, form starhost.Form) (starhost.Answer, error) {
			field := form.Fields[0]
			return starhost.Answer{Reason: starhost.AnswerSubmitted, Values: map[string]any{field.Name: field.Type == starhost.FieldCheckbox}}, nil
		}},
	}, "a.star", `
def run_build():
    """Run the build command."""
    return vis.shell("make").stdout
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(run_build)],
    op_hooks = [vis.Guard(["patch"], lambda call: vis.confirm("Delete the file?"))]))`)
	fixture.expectResult("run_build", nil, `"intercepted make"`)
	outcome, err := fixture.Emit(t.Context(), starhost.Op{Name: starhost.OpPatch, Args: map[string]any{"path": "a.txt", "kind": starhost.ChangeDelete}})
	if err != nil || outcome.Decision != starhost.DecisionPass || len(outcome.Verdicts) != 1 || outcome.Verdicts[0].Decision != starhost.DecisionConfirm {
		t.Errorf("got %+v, %v; expected a pass after one confirm", outcome, err)
	}
}
