package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A shellState is the state that persists from one statement to the next. A subshell has a copy.
type shellState struct {
	cwd, oldCwd string
	hasOldCwd   bool // oldCwd is set
	dirStack    *dirStack
	variables   *variable
	stdin       *stream // nil while nothing is piped or redirected in
}

func (sh shellState) newSubshell() *shellState { return &sh }

// A stream is the standard input or output of a command.
type stream struct {
	text       string // the statically known content
	isComplete bool   // text is the entire content
}

// walkStatements walks list and returns its standard output.
func (s *scanner) walkStatements(list []*syntax.Stmt, sh *shellState) stream {
	var text strings.Builder
	isComplete := true
	for _, statement := range list {
		out := s.walkStatement(statement, sh)
		if s.consumeBudget(len(out.text)) {
			text.WriteString(out.text)
		}
		isComplete = isComplete && out.isComplete
	}
	return stream{text.String(), isComplete}
}

// walkStatement walks statement and returns its standard output.
func (s *scanner) walkStatement(statement *syntax.Stmt, sh *shellState) stream {
	defer s.exitLevel()
	if !s.enterLevel() || statement == nil {
		return stream{}
	}
	if statement.Background || statement.Coprocess || statement.Disown {
		sh = sh.newSubshell()
	}
	initialState := *sh
	c := call{}
	s.currentState = sh
	for _, r := range statement.Redirs {
		s.applyRedirect(r, &c, sh)
		s.addClobberTarget(r, statement.Cmd, &c)
	}

	var out stream
	isSimple := s.collectSimpleCommand(statement.Cmd, &c)
	if len(c.words) > 0 || len(c.redirects) > 0 {
		out = s.walkCall(c, sh)
	}
	if isSimple {
		s.walkSubstitutions(statement.Cmd, initialState)
		s.applyAssignments(statement.Cmd, c, sh)
	} else {
		out = s.walkCompound(statement.Cmd, sh)
	}
	for _, r := range statement.Redirs {
		s.walkSubstitutions(r, initialState)
	}
	// exec without arguments redirects the shell itself.
	if len(c.words) != 1 || c.words[0].text != "exec" {
		sh.stdin = initialState.stdin
	}
	return out
}

// collectSimpleCommand adds the words of cmd to c, and reports whether cmd has no nested statements.
func (s *scanner) collectSimpleCommand(cmd syntax.Command, c *call) bool {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		for _, a := range cmd.Assigns {
			c.env = append(c.env, s.expandAssignment(a)...)
		}
		for _, w := range cmd.Args {
			c.words = append(c.words, s.expandFields(w)...)
		}
	case *syntax.DeclClause:
		for _, a := range cmd.Assigns {
			c.env = append(c.env, s.expandAssignment(a)...)
		}
		c.words = []word{{text: cmd.Variant.Value}}
		for _, a := range cmd.Args {
			c.words = append(c.words, s.expandAssignment(a)...)
		}
	case *syntax.TimeClause:
		c.words = []word{{text: "time"}}
		if cmd.PosixFormat {
			c.words = append(c.words, word{text: "-p"})
		}
		// Before a simple command, the time keyword is treated like the time program.
		if cmd.Stmt != nil && len(cmd.Stmt.Redirs) == 0 {
			if timed, ok := cmd.Stmt.Cmd.(*syntax.CallExpr); ok {
				return s.collectSimpleCommand(timed, c)
			}
		}
		return false
	case nil, *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
	default:
		return false
	}
	return true
}

// walkCompound walks the statements inside cmd and returns their standard output.
func (s *scanner) walkCompound(cmd syntax.Command, sh *shellState) stream {
	switch cmd := cmd.(type) {
	case *syntax.BinaryCmd:
		return s.walkBinaryCommand(cmd, sh)
	case *syntax.Block:
		return s.walkStatements(cmd.Stmts, sh)
	case *syntax.Subshell:
		return s.walkStatements(cmd.Stmts, sh.newSubshell())
	case *syntax.TimeClause:
		return s.walkStatement(cmd.Stmt, sh)
	case *syntax.IfClause:
		var branches []*shellState
		for ; cmd != nil; cmd = cmd.Else {
			s.walkStatements(cmd.Cond, sh)
			branches = append(branches, s.walkBranch(cmd.Then, sh))
		}
		s.mergeBranches(branches, sh)
	case *syntax.CaseClause:
		s.walkSubstitutions(cmd.Word, *sh)
		var branches []*shellState
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				s.walkSubstitutions(pattern, *sh)
			}
			branches = append(branches, s.walkBranch(item.Stmts, sh))
		}
		s.mergeBranches(branches, sh)
	case *syntax.WhileClause:
		s.walkStatements(cmd.Cond, sh)
		s.mergeBranches([]*shellState{s.walkBranch(cmd.Do, sh)}, sh)
	case *syntax.ForClause:
		s.walkSubstitutions(cmd.Loop, *sh)
		s.walkForLoop(cmd, sh)
	case *syntax.RepeatClause:
		s.walkSubstitutions(cmd.Count, *sh)
		s.mergeBranches([]*shellState{s.walkBranch(cmd.Do, sh)}, sh)
	case *syntax.TryClause:
		s.walkStatements(cmd.Try.Stmts, sh)
		s.walkStatements(cmd.Always.Stmts, sh)
	case *syntax.FuncDecl:
		s.walkFunction(cmd, sh)
	case *syntax.CoprocClause:
		s.walkCoprocess(cmd, *sh)
	}
	return stream{}
}

// walkFunction walks the body of a function, and records whether a call changes the working directory.
func (s *scanner) walkFunction(function *syntax.FuncDecl, sh *shellState) {
	names := function.Names
	if function.Name != nil {
		names = []*syntax.Lit{function.Name}
	}
	if len(names) == 0 { // zsh calls an anonymous function immediately
		for _, argument := range function.Args {
			s.walkSubstitutions(argument, *sh)
		}
		s.walkStatement(function.Body, sh)
		return
	}
	body := sh.newSubshell()
	body.stdin = &stream{}
	if s.walkStatement(function.Body, body); body.cwd != sh.cwd {
		for _, name := range names {
			s.chdirFunctions[name.Value] = true
		}
	}
}

func (s *scanner) walkCoprocess(cmd *syntax.CoprocClause, sh shellState) {
	if cmd.Name != nil {
		s.walkSubstitutions(cmd.Name, sh)
	}
	sh.stdin = &stream{}
	s.walkStatement(cmd.Stmt, &sh)
}

// walkBranch walks statements that run conditionally, and returns the resulting state without modifying sh.
func (s *scanner) walkBranch(list []*syntax.Stmt, sh *shellState) *shellState {
	sh = sh.newSubshell()
	s.walkStatements(list, sh)
	return sh
}

// mergeBranches marks the working directory of sh as unknown if any branch changed it.
func (s *scanner) mergeBranches(branches []*shellState, sh *shellState) {
	if slices.ContainsFunc(branches, func(b *shellState) bool { return b.cwd != sh.cwd }) {
		s.changeDirectory(s.newPlaceholder("$PWD"), sh)
	}
}

// walkBinaryCommand walks a pipeline or a list joined by && and ||. The tree is left-associative, with
// one level for each operator, so it is flattened first.
func (s *scanner) walkBinaryCommand(cmd *syntax.BinaryCmd, sh *shellState) stream {
	binaryCmds := []*syntax.BinaryCmd{cmd}
	for len(cmd.X.Redirs) == 0 {
		left, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(cmd) {
			break
		}
		cmd = left
		binaryCmds = append(binaryCmds, cmd)
	}
	slices.Reverse(binaryCmds)
	if isPipe(cmd) {
		return s.walkPipeline(binaryCmds, *sh)
	}
	return s.walkAndOrList(binaryCmds, sh)
}

func (s *scanner) walkPipeline(binaryCmds []*syntax.BinaryCmd, sh shellState) stream {
	out := s.walkStatement(binaryCmds[0].X, sh.newSubshell())
	for _, binaryCmd := range binaryCmds {
		sh.stdin = new(out)
		out = s.walkStatement(binaryCmd.Y, sh.newSubshell())
	}
	return out
}

func (s *scanner) walkAndOrList(binaryCmds []*syntax.BinaryCmd, sh *shellState) stream {
	var text strings.Builder
	walkOperand := func(statement *syntax.Stmt, sh *shellState) {
		if out := s.walkStatement(statement, sh); s.consumeBudget(len(out.text)) {
			text.WriteString(out.text)
		}
	}
	previousState := *sh
	walkOperand(binaryCmds[0].X, sh)
	for _, binaryCmd := range binaryCmds {
		if binaryCmd.Op == syntax.AndStmt {
			previousState = *sh
			walkOperand(binaryCmd.Y, sh)
			continue
		}
		// The right operand of || runs with the state from before the failed command.
		fallback := previousState.newSubshell()
		if walkOperand(binaryCmd.Y, fallback); fallback.cwd != previousState.cwd {
			s.changeDirectory(s.newPlaceholder("$PWD"), sh)
		}
	}
	return stream{text: text.String()}
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// applyRedirect adds the target file of r to c, and updates sh.stdin if r redirects standard input.
func (s *scanner) applyRedirect(r *syntax.Redirect, c *call, sh *shellState) {
	var input stream
	isRead := true
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		input = stream{s.expandHereDocument(r), true}
	case syntax.WordHdoc:
		input = stream{s.expandParts(r.Word.Parts, unquoted).text + "\n", true}
	default:
		isRead = r.Op == syntax.RdrIn || r.Op == syntax.DplIn || r.Op == syntax.RdrInOut
		isWrite := r.Op != syntax.RdrIn && r.Op != syntax.DplIn
		if _, isProcessSubstitution := r.Word.Parts[0].(*syntax.ProcSubst); isProcessSubstitution {
			break
		}
		for _, file := range s.expandFields(r.Word) {
			isDescriptor := strings.Trim(file.text, "0123456789-") == ""
			if r.Op == syntax.DplIn || r.Op == syntax.DplOut && isDescriptor {
				continue
			}
			c.redirects = append(c.redirects, redirect{file, isWrite})
			input.isComplete = file.text == "/dev/null"
		}
	}
	if isRead && (r.N == nil || r.N.Value == "0") {
		sh.stdin = &input
	}
}
