package dialect

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"sync/atomic"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// Sources holds the source text of one extension's programs, so that errors can include source lines. The zero
// value is ready to use. One goroutine fills it during the load, and it is safe for concurrent use after that.
type Sources struct {
	sourceByFile map[string][]byte
	limitChecks  starlark.Tuple
	loadDepth    atomic.Int32 // number of active calls of [Sources.ExecProgram]
}

// ExecProgram executes program and returns its globals, frozen. Each load statement calls
// load, which may be nil, and which may call [Sources.ExecProgram] again with the same run. Any error is
// an [*Error]; an error from a loaded file keeps its position in that file.
func (s *Sources) ExecProgram(run *Run, program *Program, predeclared starlark.StringDict, load func(module string) (starlark.StringDict, error)) (starlark.StringDict, error) {
	names := make(starlark.StringDict, len(predeclared)+2)
	maps.Copy(names, predeclared)
	s.addProgram(program, names, run.GetLimits())

	outerLoad := run.thread.Load
	run.thread.Load = newLoadFunc(load)
	run.loadDepth++
	s.loadDepth.Add(1)
	defer func() {
		run.thread.Load = outerLoad
		run.loadDepth--
		s.loadDepth.Add(-1)
	}()

	var globals starlark.StringDict
	err := run.executeScript(s, func() (err error) {
		globals, err = program.compiled.Init(&run.thread, names)
		return err
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(globals, func(name string, _ starlark.Value) bool { return parser.IsHidden(name) })
	freezer := newFreezer(run.GetLimits())
	for _, name := range globals.Keys() {
		if err := freezer.freezeValue(globals[name]); err != nil {
			err.Message, err.File = "global "+name+": "+err.Message, program.compiled.Filename()
			if line := findAssignmentLine(program.source, name); line > 0 {
				err.Line, err.Column, err.Source = line, 1, getSourceLine(program.source, line)
			}
			return nil, err
		}
	}
	return globals, nil
}

// addProgram stores the source text of program, and adds to names the hidden names that rewritten code needs.
func (s *Sources) addProgram(program *Program, names starlark.StringDict, limits Limits) {
	if s.sourceByFile == nil {
		s.sourceByFile, s.limitChecks = map[string][]byte{}, newLimitChecks(s, limits)
	}
	s.sourceByFile[program.compiled.Filename()] = program.source
	names[checksName], names[signaturesName] = s.limitChecks, new(starlark.Dict)
}

// findAssignmentLine returns the number of the first line of text that starts with
// "name =", or 0. Compiled code does not record where a global was assigned.
func findAssignmentLine(text []byte, name string) int {
	lineNumber := 0
	for line := range bytes.Lines(text) {
		lineNumber++
		if before, _, ok := bytes.Cut(line, []byte("=")); ok && string(bytes.TrimRight(before, " \t")) == name {
			return lineNumber
		}
	}
	return 0
}

// A loadError carries an error that has a position in a loaded file.
type loadError struct{ scriptErr *Error }

func (e loadError) Error() string { return e.scriptErr.Error() }

func newLoadFunc(load func(string) (starlark.StringDict, error)) func(*starlark.Thread, string) (starlark.StringDict, error) {
	return func(_ *starlark.Thread, module string) (starlark.StringDict, error) {
		if load == nil {
			return nil, errors.New("load is not available here")
		}
		globals, err := load(module)
		if scriptErr, ok := errors.AsType[*Error](err); ok && scriptErr.File != "" {
			return nil, loadError{scriptErr}
		}
		return globals, err
	}
}

// NewErrorAt returns an error at pos that includes the source line. s may be nil.
func (s *Sources) NewErrorAt(pos syntax.Position, message, hint string) *Error {
	e := newErrorAt(pos, message, hint)
	s.attachSourceLine(e)
	return e
}

// attachSourceLine sets e.Source if it is empty and s has the file.
func (s *Sources) attachSourceLine(e *Error) {
	if s != nil && e.Source == "" {
		e.Source = getSourceLine(s.sourceByFile[e.File], e.Line)
	}
}

// getSourceLine returns the line of text with the 1-based lineNumber, or "".
func getSourceLine(text []byte, lineNumber int) string {
	for line := range bytes.Lines(text) {
		if lineNumber--; lineNumber == 0 {
			return strings.ToValidUTF8(string(bytes.TrimSuffix(line, []byte("\n"))), "\ufffd")
		}
	}
	return ""
}
