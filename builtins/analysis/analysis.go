// Package analysis finds the mistakes in a script before it runs. The loader, the check command and the language
// server all use it.
//
// An error is code that is certain to fail if it runs, and a warning is a probable mistake. The analyzer never reports
// an error for a value whose type it does not know. It knows the types of literals, of the results of builtins, of
// annotated parameters, and of each variable whose every assignment has a known type. It ignores control flow, so a
// variable's type is the union of its assignments, and an operation is an error only if it fails for all of them.
//
// This package is exported only because package starhost needs it, and it has no compatibility promise.
package analysis

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// The values of [parser.Diagnostic.Rule] that the analyzer adds to the parser's.
const (
	// LoadRule is for a load statement whose file cannot be read, or that closes a cycle.
	LoadRule            = "load"
	undefinedNameRule   = "undefined-name"
	unknownMemberRule   = "unknown-member"
	unknownKeyRule      = "unknown-key"
	argumentsRule       = "arguments"
	argumentTypeRule    = "argument-type"
	operandTypeRule     = "operand-type"
	patternRule         = "pattern"
	formatRule          = "format"
	declarationRule     = "declaration"
	noEffectRule        = "no-effect"
	frozenGlobalRule    = "frozen-global"
	unusedNameRule      = "unused-name"
	unreachableCodeRule = "unreachable-code"
)

// An Environment describes the names that scripts can use without defining them.
type Environment struct {
	// LookUpName describes a predeclared name. It need not know the standard functions.
	LookUpName func(name string) (contract.Member, bool)
	// ListNames returns the names that LookUpName knows.
	ListNames func() []string
	// ListTypes returns the types that signatures name, other than the core types. It may be nil.
	ListTypes func() []dialect.TypeDeclaration
	// CheckOp returns an error if pattern, an op of a hook, is a misspelling of another operation. It may be nil.
	CheckOp func(pattern string) *extension.Error
}

// Files gives the analyzer the source files, which it identifies by name.
type Files interface {
	// ResolveLoad returns the name of the file that module, the argument of a load statement in the file name, refers to.
	ResolveLoad(name, module string) (string, error)
	// ReadFile returns the path that diagnostics show for the file name, and its content.
	ReadFile(name string) (path string, source []byte, err error)
}

// An Analyzer analyzes files that may load each other. It reads and analyzes each file once, and is not safe for
// concurrent use.
type Analyzer struct {
	env     Environment
	files   Files
	limits  dialect.Limits
	results map[string]*Result // by name; the value is nil while the file is being analyzed

	predeclared   map[string]*symbol              // caches findPredeclared
	declaredTypes map[string]*shape               // caches findDeclaredType
	members       map[memberKey]*symbol           // caches findMember
	coreTypes     map[dialect.ValueKind]valueType // caches getCoreType
}

// New returns an analyzer for files in env.
func New(env Environment, files Files, limits dialect.Limits) *Analyzer {
	return &Analyzer{
		env: env, files: files, limits: limits,
		results: map[string]*Result{}, predeclared: map[string]*symbol{}, declaredTypes: map[string]*shape{},
		members: map[memberKey]*symbol{}, coreTypes: map[dialect.ValueKind]valueType{},
	}
}

// A Result is the analysis of one file.
type Result struct {
	Name string
	File *parser.File
	// Diagnostics includes the parser's, and is sorted by position.
	Diagnostics []parser.Diagnostic

	analyzer      *Analyzer
	loadedResults map[*syntax.LoadStmt]*Result // of the load statements that succeed
	hasLoadError  bool
	nameTable
	registrations
	types map[syntax.Expr]valueType // caches inferType
}

// AnalyzeFile analyzes the file name and the files that it loads. It fails only if it cannot read that file.
func (a *Analyzer) AnalyzeFile(name string) (*Result, error) {
	if result, ok := a.results[name]; ok {
		return result, nil
	}
	path, source, err := a.files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file, err := dialect.ParseSource(path, source, a.limits, parser.Options{
		IsPredeclared: func(name string) bool { _, ok := a.env.LookUpName(name); return ok },
		CanLoad: func(module string) bool {
			target, err := a.files.ResolveLoad(name, module)
			if err == nil {
				_, _, err = a.files.ReadFile(target)
			}
			return err == nil
		},
	})
	if err != nil {
		return nil, err
	}
	a.results[name] = nil
	result := a.newResult(name, file)
	result.analyzeLoads()
	result.resolveNames()
	result.findRegistrations()
	result.checkFile()
	result.checkHookOps()
	result.reportUnusedNames()
	result.finishDiagnostics()
	a.results[name] = result
	return result, nil
}

func (a *Analyzer) newResult(name string, file *parser.File) *Result {
	return &Result{Name: name, File: file, Diagnostics: slices.Clone(file.Diagnostics), analyzer: a, types: make(map[syntax.Expr]valueType, len(file.Tokens)/4)}
}

// AnalyzeChunk is a [dialect.ChunkAnalyzer]. Earlier and later chunks share the globals of file, so their types are
// unknown, and it checks only names.
func AnalyzeChunk(names dialect.NameProvider, file *parser.File) []parser.Diagnostic {
	env := Environment{ListNames: names.ListNames, LookUpName: func(name string) (contract.Member, bool) {
		return contract.Member{Name: name}, names.LookupName(name) != nil
	}}
	result := New(env, nil, dialect.Limits{}).newResult("", file)
	result.resolveNames()
	c := checker{Result: result}
	syntax.Walk(file.Tree, func(node syntax.Node) bool {
		if comparison, ok := node.(*syntax.BinaryExpr); ok {
			c.checkTypeComparison(comparison)
		}
		return true
	})
	result.finishDiagnostics()
	return result.Diagnostics
}

// finishDiagnostics sorts the diagnostics, and drops those that follow from another: any of the analyzer's on a line with
// a syntax error, and a warning about the same text as an error.
func (r *Result) finishDiagnostics() {
	parserCount, syntaxErrorLines := len(r.File.Diagnostics), map[int]bool{}
	for _, diagnostic := range r.File.Diagnostics {
		if diagnostic.Rule == parser.SyntaxRule {
			syntaxErrorLines[diagnostic.Range.Start.Line] = true
		}
	}
	kept := slices.DeleteFunc(r.Diagnostics[parserCount:], func(d parser.Diagnostic) bool { return syntaxErrorLines[d.Range.Start.Line] })
	r.Diagnostics = r.Diagnostics[:parserCount+len(kept)]
	parser.SortDiagnostics(r.Diagnostics)
	r.Diagnostics = slices.CompactFunc(r.Diagnostics, func(next, previous parser.Diagnostic) bool {
		return next.Rule == unusedNameRule && next.Range == previous.Range
	})
}

// ListResults returns r and the results of the files that it loads, directly or not. A file precedes those that load it.
func (r *Result) ListResults() (results []*Result) {
	isVisited := map[*Result]bool{}
	var visit func(*Result)
	visit = func(result *Result) {
		if result == nil || isVisited[result] {
			return
		}
		isVisited[result] = true
		for _, stmt := range result.File.Tree.Stmts {
			if load, ok := stmt.(*syntax.LoadStmt); ok {
				visit(result.loadedResults[load])
			}
		}
		results = append(results, result)
	}
	visit(r)
	return results
}

// analyzeLoads analyzes the files that the top level loads.
func (r *Result) analyzeLoads() {
	r.loadedResults = map[*syntax.LoadStmt]*Result{}
	for _, stmt := range r.File.Tree.Stmts {
		load, ok := stmt.(*syntax.LoadStmt)
		if !ok {
			continue
		}
		name, err := r.analyzer.files.ResolveLoad(r.Name, load.ModuleName())
		if err == nil {
			r.loadedResults[load], err = r.analyzer.AnalyzeFile(name)
		}
		if err == nil && r.loadedResults[load] == nil {
			err = errors.New("load cycle: it loads this file, directly or not")
		}
		if err != nil {
			r.hasLoadError = true
			loadErr := extension.AsError(err)
			r.addDiagnostic(load.Module, LoadRule, "cannot load "+load.ModuleName()+": "+loadErr.Message).Hint = loadErr.Hint
		}
		if loaded := r.loadedResults[load]; loaded != nil && !loaded.File.HasSyntaxError && !loaded.hasLoadError {
			r.checkLoadedNames(load, loaded)
		}
	}
}

func (r *Result) checkLoadedNames(load *syntax.LoadStmt, loaded *Result) {
	for _, id := range load.From {
		if loaded.globals[id.Name] == nil && id.Name != "" && id.Name[0] != '_' { // the resolver reports the other names
			diagnostic := r.addDiagnostic(id, unknownMemberRule, load.ModuleName()+" does not define "+id.Name)
			r.suggestName(diagnostic, id.Name, slices.Collect(maps.Keys(loaded.globals)))
		}
	}
}

// addDiagnostic adds an error about node. The result is valid until the next call.
func (r *Result) addDiagnostic(node syntax.Node, rule, message string) *parser.Diagnostic {
	r.Diagnostics = append(r.Diagnostics, parser.Diagnostic{File: r.File.Tree.Path, Range: parser.GetRange(node), Rule: rule, Message: message})
	return &r.Diagnostics[len(r.Diagnostics)-1]
}

// maxSuggestionCount limits the searches for a similar name in one file, each of which takes linear time.
const maxSuggestionCount = 50

// suggestName adds the candidate that is closest to name, the text of diagnostic's range, to its message and as a fix.
func (r *Result) suggestName(diagnostic *parser.Diagnostic, name string, candidates []string) {
	if r.suggestionCount++; r.suggestionCount > maxSuggestionCount {
		return
	}
	if closest := dialect.FindClosestName(name, candidates); closest != "" {
		diagnostic.Message += ` (did you mean "` + closest + `"?)`
		diagnostic.Fix = cmp.Or(diagnostic.Fix, newReplacementFix(diagnostic.Range, closest))
	}
}

// newReplacementFix returns a fix that guesses the intended text, and so needs review.
func newReplacementFix(textRange parser.Range, text string) *parser.Fix {
	return &parser.Fix{Title: "Change to " + text, Edits: []parser.Edit{{Range: textRange, NewText: text}}}
}
