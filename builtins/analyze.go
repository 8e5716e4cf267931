package builtins

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// getPredeclaredMembers returns the members whose values [getSharedPredeclared] holds.
var getPredeclaredMembers = sync.OnceValue(newPredeclaredMembers)

// AnalyzeEntry analyzes the entry file of src and the files that it loads, and executes none of them. testNames is
// nil unless the entry is a test file. The error is an [*extension.Error] for an entry that cannot be read.
func (l *Loader) AnalyzeEntry(ctx context.Context, src Source, testNames *TestPredeclared) (*analysis.Result, error) {
	load := l.beginLoad(ctx, src)
	defer load.endLoad()
	load.addTestNames(testNames)
	result, err := load.getAnalyzer().AnalyzeFile(src.Entry)
	if err != nil {
		return nil, extension.AsError(err).SetDefaultPosition(load.resolvePath(src.Entry), 1)
	}
	return result, nil
}

// ListDiagnostics returns the diagnostics of result and of the files that it loads, with their source lines.
func ListDiagnostics(result *analysis.Result) (diagnostics []parser.Diagnostic) {
	for _, file := range result.ListResults() {
		diagnostics = append(diagnostics, dialect.AddSourceLines(file.Diagnostics, file.File)...)
	}
	return diagnostics
}

func (load *loadContext) getAnalyzer() *analysis.Analyzer {
	if load.analyzer == nil {
		env := analysis.Environment{LookUpName: load.describeName, ListNames: load.predeclared.Keys, ListTypes: ListTypes, CheckOp: load.loader.CheckOp}
		if load.testNames != nil {
			env.ListTypes = sync.OnceValue(func() []dialect.TypeDeclaration { return slices.Concat(ListTypes(), load.testNames.ListTypes()) })
		}
		load.analyzer, load.checkedResults = analysis.New(env, loadFiles{load}, load.run.GetLimits()), map[*analysis.Result]bool{}
	}
	return load.analyzer
}

// describeName returns the member for a predeclared name.
func (load *loadContext) describeName(name string) (contract.Member, bool) {
	value, ok := load.predeclared[name]
	members := getPredeclaredMembers()
	switch i := slices.IndexFunc(members, func(member contract.Member) bool { return member.Name == name }); {
	case name == "vis":
		// Outside a test, vis.testing has no known members: a test may load the file, and call the function that uses it.
		testing := contract.Member{Name: "testing", Doc: "Stubs and helpers for `*_test.star` files.", Value: load.vis.testingModule}
		if module, isModule := testing.Value.(*contract.Module); isModule {
			testing.Doc = module.Doc
		}
		return newModuleMember(&contract.Module{Name: name, Doc: load.vis.Doc, Members: append(slices.Clip(load.vis.Members), testing)}), true
	case !ok || !isSameBuiltin(value, getSharedPredeclared()[name]): // the embedder's own
		member := contract.Member{Name: name, Value: value}
		if module, isModule := value.(*contract.Module); isModule {
			member.Doc = module.Doc
		}
		return member, ok
	case i >= 0:
		return members[i], true
	}
	return analysis.DescribeCoreName(name, value), true
}

// isSameBuiltin reports whether value is builtin, which may be nil. Unlike an embedder's value, each builtin is comparable.
func isSameBuiltin(value, builtin starlark.Value) bool { return builtin != nil && value == builtin }

// loadFiles gives the analyzer the files of a load.
type loadFiles struct{ *loadContext }

// ResolveLoad implements [analysis.Files].
func (f loadFiles) ResolveLoad(name, module string) (string, error) {
	return f.resolveModule(name, module)
}

// ReadFile implements [analysis.Files].
func (f loadFiles) ReadFile(name string) (string, []byte, error) {
	source, err := f.readSource(name)
	if errors.Is(err, fs.ErrNotExist) {
		notFoundErr := extension.Errorf(extension.CodeNotFound, "there is no file %s", f.resolvePath(name))
		if path.Ext(name) != ".star" && !f.isExternal(name) {
			notFoundErr.Hint = `Give the whole file name, as in load("helpers.star", "name"). Modules such as json and re need no load.`
		}
		err = notFoundErr
	}
	return f.resolvePath(name), source, err
}

// analyzeFile returns the parsed file name. It fails if that file, or one that it loads, has an error.
func (load *loadContext) analyzeFile(name string) (*parser.File, error) {
	result, err := load.getAnalyzer().AnalyzeFile(name)
	if err != nil {
		return nil, err
	}
	if load.src.IsLastGood || load.checkedResults[result] {
		return result.File, nil
	}
	hasError := false
	for _, file := range result.ListResults() {
		load.checkedResults[file] = true
		// Executing a load statement that has an error gives a typed error, with its traceback.
		hasError = hasError || slices.ContainsFunc(file.Diagnostics, func(d parser.Diagnostic) bool { return !d.Warning && d.Rule != analysis.LoadRule })
	}
	if hasError {
		return nil, dialect.NewDiagnosticError(ListDiagnostics(result))
	}
	return result.File, nil
}
