// Package cmdline lists the commands that a shell line would run, without
// running any of it.
//
// All branches and all function bodies are listed, so the list contains every command that the line
// can start directly. Script files and other interpreters are not analyzed.
package cmdline

import (
	"errors"
	"fmt"

	"mvdan.cc/sh/v3/syntax"
)

// A Command is one command of a shell line. Its words have had quotes removed; an expansion such as
// $HOME or $(date) keeps its source text.
type Command struct {
	Name      string   // base name; empty for redirects that belong to no single command
	Args      []string // every word after the name
	Flags     []string // each option up to any "=", and each letter of a short one
	Operands  []string // the other Args, and all that follow "--"
	Redirects []string // the files that it redirects from or to
	Writes    []string // those Redirects that are opened for writing
	Paths     []string // Operands and Redirects, resolved against Cwd
	Globs     []string // the words subject to filename expansion, resolved against Cwd
	Env       []string // NAME=value for each variable assignment that precedes the name
	Cwd       string   // working directory
	Dynamic   bool     // a word, the working directory or an input script is known only at run time
}

// Options configures [ListCommands]. The zero value is ready to use.
type Options struct {
	// Cwd is the initial working directory. If it is empty, a command's Cwd is empty or relative until
	// the line changes to an absolute path.
	Cwd string
	// Env, if not nil, enables static expansion of the variables in Env, of ~ if Env has HOME, of
	// $PWD, and of each variable that the line assigns exactly once.
	Env map[string]string
	// CheckCancelled, if not nil, is called periodically. If it returns an error, the scan stops with that error.
	CheckCancelled func() error
}

// ErrTooComplex is wrapped by the error for a line that exceeds a size or nesting limit.
var ErrTooComplex = errors.New("too complex")

const (
	maxLineLength = 8 << 20
	maxCommands   = 100_000
	maxDepth      = 200    // nesting depth of statements, wrappers and scripts
	maxFrames     = 20_000 // depth of the Go stack, including the caller's frames, and of an expression tree

	// The number of bytes copied and parsed is limited to minBudget + budgetPerByte*len(text).
	budgetPerByte = 16
	minBudget     = 8 << 20
)

// ListCommands lists the commands of text in source order, each before the commands that it wraps or
// substitutes. It returns an error if text, or a script that text passes to a shell, is neither valid
// bash nor valid zsh.
func ListCommands(text string, opts Options) ([]Command, error) {
	if len(text) > maxLineLength {
		return nil, fmt.Errorf("%w: got %d bytes, expected at most %d", ErrTooComplex, len(text), maxLineLength)
	}
	s := &scanner{checkCancelled: opts.CheckCancelled, budget: minBudget + budgetPerByte*len(text), chdirFunctions: map[string]bool{}}
	if s.env = opts.Env; s.env != nil {
		s.nameCounts = countNameOccurrences(text)
	}
	s.recordError(s.walkScript(text, syntax.LangZsh, &shellState{cwd: opts.Cwd}))
	if s.err != nil {
		return nil, s.err
	}
	return s.commands, nil
}

// A scanner collects the commands of one line. Its first error is sticky: later method calls do not
// affect the result, so callers need not check for it.
type scanner struct {
	commands       []Command
	source         string          // the script being walked
	placeholders   []string        // source text of each unresolved expansion; see newPlaceholder
	chdirFunctions map[string]bool // names of the functions that change the working directory
	env            map[string]string
	nameCounts     map[string]int // empty unless variables are expanded
	currentState   *shellState    // state of the statement whose words are being expanded
	depth          int
	budget         int
	checkCancelled func() error
	err            error
}

func (s *scanner) recordError(err error) {
	if s.err == nil {
		s.err = err
	}
}

// consumeBudget subtracts byteCount from the budget and reports whether the scan may continue.
func (s *scanner) consumeBudget(byteCount int) bool {
	if s.budget -= byteCount; s.budget < 0 && s.err == nil {
		s.err = fmt.Errorf("%w: the line expands to more than %d times its length", ErrTooComplex, budgetPerByte)
	}
	return s.err == nil
}

// enterLevel increments the nesting depth and reports whether the scan may continue. The caller must
// call exitLevel regardless of the result.
func (s *scanner) enterLevel() bool {
	if s.depth++; s.depth > maxDepth {
		s.recordError(newNestingError())
	}
	return s.canContinue()
}

// canContinue checks for cancellation and reports whether the scan is still free of errors.
func (s *scanner) canContinue() bool {
	if s.checkCancelled != nil {
		s.recordError(s.checkCancelled())
	}
	return s.err == nil
}

func (s *scanner) exitLevel() { s.depth-- }

func newNestingError() error { return fmt.Errorf("%w: the line is nested too deeply", ErrTooComplex) }
