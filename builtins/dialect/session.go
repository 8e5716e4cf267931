package dialect

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// lastValueName is the hidden global that receives the value of a chunk's final expression.
const lastValueName = hiddenPrefix + "value"

// A NameProvider supplies the names that a [Session] does not predeclare or define,
// and can replace those for which [IsFallbackBuiltin] holds.
type NameProvider interface {
	// LookupName returns the value of a name, or nil if it has none.
	LookupName(name string) starlark.Value
	// ListNames returns the names that can be suggested for a misspelled name.
	ListNames() []string
}

// A ChunkAnalyzer returns the diagnostics of chunk, including its parser's. names has the names of the session.
type ChunkAnalyzer func(names NameProvider, chunk *parser.File) []parser.Diagnostic

// A Session evaluates chunks of code in sequence, as a REPL does. The chunks share globals, which are never frozen.
// The load statement is not available, and hints do not mention vis. A Session is not safe for concurrent use.
type Session struct {
	sources  Sources
	provider NameProvider
	analyze  ChunkAnalyzer
	// names is the predeclared environment of every chunk, so a function sees later chunks'
	// assignments to any name that its own chunk does not assign.
	names         starlark.StringDict
	providedNames map[string]bool
}

// NewSession returns a session whose initial globals are names. It takes ownership of names.
func NewSession(names starlark.StringDict, provider NameProvider, analyze ChunkAnalyzer) *Session {
	return &Session{provider: provider, analyze: analyze, names: names, providedNames: map[string]bool{}}
}

// EvalChunk executes src and returns the value of its last statement if that is an expression, and otherwise None.
// Assignments made before an error are kept. Each chunk needs a unique filename. Any error is an [*Error].
func (s *Session) EvalChunk(run *Run, filename string, src []byte) (starlark.Value, error) {
	for name := range s.providedNames {
		s.loadFromProvider(name)
	}
	program, err := s.compileChunk(filename, src, run.GetLimits())
	if err != nil {
		return nil, removeVisFromHint(err)
	}
	s.sources.addProgram(program, s.names, run.GetLimits())
	var globals starlark.StringDict
	err = run.executeScript(&s.sources, func() (err error) {
		globals, err = program.compiled.Init(&run.thread, s.names)
		return err
	})
	for name, value := range globals {
		if !parser.IsHidden(name) {
			s.names[name] = value
			delete(s.providedNames, name)
		}
	}
	if err != nil {
		return nil, removeVisFromHint(err)
	}
	if value, ok := globals[lastValueName]; ok {
		return value, nil
	}
	return starlark.None, nil
}

func (s *Session) compileChunk(filename string, src []byte, limits Limits) (*Program, error) {
	file, err := ParseSource(filename, src, limits, parser.Options{})
	if err != nil {
		return nil, err
	}
	diagnostics := s.analyze(s, file)
	for _, stmt := range file.Tree.Stmts {
		if load, ok := stmt.(*syntax.LoadStmt); ok {
			diagnostics = []parser.Diagnostic{{File: filename, Range: parser.GetRange(load), Message: "there is no load here", Hint: parser.ModulesHint + " " + toolsHint}}
		}
	}
	if err := NewDiagnosticError(diagnostics, file); err != nil {
		return nil, err
	}
	return compileWithTransform(file, func(name string) bool { return s.LookupName(name) != nil }, s.transformChunk)
}

// LookupName returns the value of name in the session, or nil if it has none. It also
// returns nil for a standard builtin that the session has not replaced.
func (s *Session) LookupName(name string) starlark.Value {
	if !s.names.Has(name) && !starlark.Universe.Has(name) || IsFallbackBuiltin(s.names, name) {
		s.loadFromProvider(name)
	}
	return s.names[name]
}

func (s *Session) loadFromProvider(name string) {
	if value := s.provider.LookupName(name); value != nil {
		s.names[name], s.providedNames[name] = value, true
	}
}

// ListNames returns the sorted names that can be suggested to the user.
func (s *Session) ListNames() []string {
	definedNames := slices.DeleteFunc(slices.Collect(maps.Keys(s.names)), func(name string) bool {
		return s.providedNames[name] || parser.IsHidden(name)
	})
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(definedNames, starlark.Universe.Keys(), s.provider.ListNames()))))
}

// transformChunk rewrites a chunk to store its final expression in lastValueName, and
// to initialize each variable that it assigns with the value from earlier chunks.
func (s *Session) transformChunk(tree *syntax.File, r *rewriter) {
	if lastIndex := len(tree.Stmts) - 1; lastIndex >= 0 {
		if stmt, ok := tree.Stmts[lastIndex].(*syntax.ExprStmt); ok {
			pos := syntax.Start(stmt)
			tree.Stmts[lastIndex] = newAssignStmt(pos, newIdent(pos, lastValueName), stmt.X)
		}
	}
	var prologue []syntax.Stmt
	pos, seen := getStartPosition(tree), map[string]bool{}
	for _, b := range r.scopes[0].bindings {
		if s.names.Has(b.name) && !seen[b.name] {
			seen[b.name] = true
			prologue = append(prologue, newAssignStmt(pos, newIdent(pos, b.name), newIdent(pos, b.name)))
		}
	}
	tree.Stmts = append(prologue, tree.Stmts...)
}

const toolsHint = `Only tools reach files, commands, the network, the environment and state. apropos("") lists them.`

// removeVisFromHint rewrites the hint of err for code that has no vis module.
func removeVisFromHint(err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	e.Hint = strings.TrimSpace(strings.NewReplacer(
		parser.CatchHint, strings.Replace(parser.CatchHint, "vis.", "", 1),
		parser.FailHint, `Stop with fail("message").`,
		"outer variable. "+parser.StateHint, "outer variable. Return the new value, or keep it in a list or dict.",
		parser.StateHint+" To change a copy", "To change a copy",
		parser.StateHint, "Return the new value, or keep it in a list or dict.",
		parser.LoadHint, "", parser.SymbolHint, "",
	).Replace(e.Hint))
	isUnknownName := strings.HasPrefix(e.Message, "undefined: ") && !strings.Contains(e.Message, "did you mean")
	if isUnknownName && e.Hint == "" || strings.Contains(e.Hint, "vis.") {
		e.Hint = toolsHint
	}
	return e
}
