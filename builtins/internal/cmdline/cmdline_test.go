package cmdline_test

import (
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/starhost-dev/starhost/builtins/internal/cmdline"
)

// The listed commands are tested through shlex.commands. The lines in this file are only parsed, never run.

func TestLinesOverLimitsAreRejected(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(64 << 20))
	const repeatCount = 200_000
	repeat := strings.Repeat
	for name, line := range map[string]string{
		"size":          repeat("a", 8<<20+1),
		"subshells":     repeat("( ", repeatCount),
		"substitutions": repeat("$(", repeatCount),
		"closed":        repeat("$(a ", 300) + repeat(")", 300),
		"blocks":        repeat("{ ", repeatCount),
		"parameters":    repeat("${a:-", repeatCount),
		"arithmetic":    "((" + repeat("(", repeatCount),
		"sum":           "((" + repeat("1+", repeatCount) + "1))",
		"tests":         "[[ " + repeat("! ", repeatCount),
		"in a script":   "sh -c '" + repeat("$(", repeatCount) + "'",
		"in env -S":     "env -S '" + repeat("$(", repeatCount) + "'",
		"in a pattern":  "a @(" + repeat("$(", repeatCount) + repeat(")", repeatCount) + ")",
		"wrappers":      repeat("sudo ", 5000) + "a",
		"evals":         repeat("eval ", 5000) + "a",
		"products":      "a " + repeat("{a,b}", 60),
		"nested braces": "a " + repeat("{a,", repeatCount),
		"directories":   repeat("cd a;", 20_000),
		"formats":       "printf '" + repeat("a", 10_000) + "%s' " + repeat("b ", 10_000),
		"commands":      repeat("a\n", 100_001),
	} {
		if _, err := cmdline.ListCommands(line, cmdline.Options{}); !errors.Is(err, cmdline.ErrTooComplex) {
			t.Errorf("%s: got %.100v, expected ErrTooComplex", name, err)
		}
	}
}

func TestLongLinesAreParsed(t *testing.T) {
	const repeatCount = 5000
	for name, test := range map[string]struct {
		line     string
		commands int
	}{
		"list":     {strings.Repeat("a && b || ", repeatCount) + "c", 2*repeatCount + 1},
		"pipeline": {strings.Repeat("a | ", repeatCount) + "c", repeatCount + 1},
		"document": {"cat >f <<'E'\n" + strings.Repeat("if (a) { b($c[0]) }\n", 1<<18) + "E\n", 1},
		// Each substitution is walked once, though its text is parsed again at each level.
		"evals": {strings.Repeat(`eval "$(`, 40) + "a" + strings.Repeat(`)"`, 40), 81},
	} {
		if commands, err := cmdline.ListCommands(test.line, cmdline.Options{}); err != nil || len(commands) != test.commands {
			t.Errorf("%s: got %d commands and error %v, expected %d", name, len(commands), err, test.commands)
		}
	}
}

func TestCancellationErrorIsReturned(t *testing.T) {
	errCancelled := errors.New("stop")
	if _, err := cmdline.ListCommands("a", cmdline.Options{CheckCancelled: func() error { return errCancelled }}); !errors.Is(err, errCancelled) {
		t.Errorf("got %v, expected %v", err, errCancelled)
	}
}

func quoteWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

var wrappers = []func(script string) string{
	func(s string) string { return "sh -c " + quoteWord(s) },
	func(s string) string { return "eval " + quoteWord(s) },
	func(s string) string { return "sudo -u root env -i A=1 timeout -s KILL 5 bash -lc " + quoteWord(s) },
	func(s string) string { return "su root -c " + quoteWord(s) },
	func(s string) string { return "flock -w1 lock nice -n 5 dash -ec " + quoteWord(s) },
	func(s string) string { return "printf %s " + quoteWord(s) + " | sh" },
}

// FuzzCommands checks that ListCommands never panics, and that its result for a wrapped line includes every command of the line.
func FuzzCommands(f *testing.F) {
	for i, line := range []string{
		`cd x && A=1 git push -f >log 2>&1 | tee "$(a ${b:-c})"`,
		`sudo -Eu root -- env -C / -S 'a b' xargs -I{} -n1 sh -c 'a {}'`,
		`find . -exec a {} + -execdir b \; ; trap 'c' EXIT; alias d=e`,
		"cat <<-E | bash -s\n\ta `b`\n\tE\n",
		`a {b,c{1..03}} $'\x41\u00e9\101\cA' @(d|$(e)) <(f) ~/g*`,
		`f() { pushd a; popd; cd -; }; for i in 1; do f; done; time -p case a in b) c;; esac`,
		`watch -n1 --exec su - --comm=a; export -n A+=b C=(d); coproc a; zsh -c 'a &| ${(f)b}'; ksh -c 'a |&'`,
		"a 'b'\\\n#; c # d\\\ne `f #\\\\\ng` \"${h:-'$(i)'}\"",
		`printf '%s\n' a b | . /dev/stdin; echo -ne 'a\n' | sh; ((a[$(b)]++)); [[ $(c) ]]`,
	} {
		f.Add(line, uint8(i))
	}
	f.Fuzz(func(t *testing.T, line string, wrapper uint8) {
		unwrapped, err := cmdline.ListCommands(line, cmdline.Options{Cwd: "/p"})
		// Quoting changes how NUL and CRLF are parsed, and a line could contain a literal placeholder.
		if err != nil || !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\r\uFDD0") || strings.Contains(line, `\u`) {
			return
		}
		outer := wrappers[int(wrapper)%len(wrappers)](" " + line) // the space prevents it from being parsed as an option
		wrapped, err := cmdline.ListCommands(outer, cmdline.Options{Cwd: "/p"})
		if errors.Is(err, cmdline.ErrTooComplex) {
			return
		}
		isSameCommand := func(a, b cmdline.Command) bool {
			return a.Name == b.Name && slices.Equal(a.Args, b.Args) && slices.Equal(a.Paths, b.Paths) && (b.Dynamic || !a.Dynamic)
		}
		if len(wrapped) < len(unwrapped) || !slices.EqualFunc(unwrapped, wrapped[len(wrapped)-len(unwrapped):], isSameCommand) {
			t.Errorf("%q: got %+v and error %v, expected it to end with %+v", outer, wrapped, err, unwrapped)
		}
	})
}
