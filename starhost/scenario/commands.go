package scenario

import (
	"errors"
	"io"
	"os/exec"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starhost-dev/starhost/starhost/internal/command"
)

// A scriptCommand implements one scenario command. isNegated is true if the command is prefixed with "!".
type scriptCommand = func(ts *testscript.TestScript, isNegated bool, args []string)

// buildCommands returns the scenario commands that are added to testscript's built-in ones.
func (s *session) buildCommands() map[string]scriptCommand {
	commands := map[string]scriptCommand{binaryName: s.runBinary}
	for _, name := range command.ListCommandNames() {
		commands[name] = func(ts *testscript.TestScript, isNegated bool, args []string) {
			console := &command.Console{Stdin: &lazyStdin{ts: ts}, Stdout: ts.Stdout(), Stderr: ts.Stderr(), Dir: ts.MkAbs("."), Environ: s.listVariables}
			host := s.ensureHost(ts, nil)
			console.AskForm = s.caller.Ask
			s.checkExitStatus(ts, isNegated, console.RunCommand(s.ctx, host, append([]string{name}, args...)))
		}
	}
	for name, run := range map[string]func(*testscript.TestScript, []string){
		"status": s.runStatusCommand, "host": s.runHostCommand, "await": s.runAwaitCommand, "answer": s.runAnswerCommand, "stub": s.runStubCommand, "sent": s.runSentCommand,
	} {
		commands[name] = func(ts *testscript.TestScript, isNegated bool, args []string) {
			if isNegated {
				ts.Fatalf("unsupported: ! %s", name)
			}
			run(ts, args)
		}
	}
	return commands
}

// runBinary implements the starhost command.
func (s *session) runBinary(ts *testscript.TestScript, isNegated bool, args []string) {
	err := ts.Exec(binaryName, args...)
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		s.checkExitStatus(ts, isNegated, exitErr.ExitCode())
		return
	}
	ts.Check(err)
	s.checkExitStatus(ts, isNegated, 0)
}

// checkExitStatus records status. It fails the scenario if status contradicts isNegated, or if a stub has
// reported an error.
func (s *session) checkExitStatus(ts *testscript.TestScript, isNegated bool, status int) {
	s.exitStatus = status
	ts.Check(s.ctx.Err())
	ts.Check(s.kit.CheckViolations())
	switch {
	case isNegated && status == 0:
		ts.Fatalf("unexpected command success")
	case !isNegated && status != 0:
		ts.Fatalf("unexpected command failure, with exit status %d", status)
	}
}

func (s *session) runStatusCommand(ts *testscript.TestScript, args []string) {
	if len(args) != 1 {
		ts.Fatalf("usage: status N")
	}
	expected, err := parseNonNegativeInt(args[0])
	switch ts.Check(err); {
	case s.exitStatus < 0:
		ts.Fatalf("no command has run yet that leaves a status; write starhost without exec to check its status")
	case s.exitStatus != expected:
		ts.Fatalf("got exit status %d, expected %d", s.exitStatus, expected)
	}
}

// A lazyStdin reads the input that testscript's stdin command has set. testscript passes that input only to
// a process, so the first Read runs cat.
type lazyStdin struct {
	ts      *testscript.TestScript
	content io.Reader
}

func (s *lazyStdin) Read(p []byte) (int, error) {
	if s.content == nil {
		if err := s.ts.Exec("cat"); err != nil {
			return 0, err
		}
		s.content = strings.NewReader(s.ts.ReadFile("stdout"))
	}
	return s.content.Read(p)
}
