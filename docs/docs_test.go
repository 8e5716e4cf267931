//go:build unix

// Package docs_test runs the examples in README.md and docs/*.md against the compiled binary.
//
// Each page runs in one shell session, so cd and export persist. The session starts in the
// empty directory ~/project of a temporary home, with starhost, git and go on the PATH.
// $CLONE is the path of this repository, which a page must not modify.
//
// Each "console" block is executed. A line that starts with "$ " is a command, continued by a
// trailing backslash or by lines that start with "> ". The following lines are the expected
// stdout and stderr, with ~ for the home directory. In expected output, "..." matches any
// substring of a line or, as a whole line, any number of lines. A command may exit with a
// nonzero status only if the page has expected output for it; "echo $?" prints the status.
//
// HTML comments, which are not rendered, contain the directives:
//
//	<!-- file: PATH -->    saves the next block to PATH
//	<!-- append: PATH -->  adds the next block to PATH
//	<!-- run: COMMAND -->  runs a command, which must succeed; it may span lines
//	<!-- skip: REASON -->  leaves the next block alone, as one that can't run here
//
// Other blocks are not executed. A block marked "sh", "bash" or "shell" requires a
// file or skip directive, so that no command is unintentionally untested.
package docs_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/builtins/shell"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

func TestPages(t *testing.T) {
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "../cmd/starhost").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	env := buildSharedEnv(t, bin)
	pages, _ := filepath.Glob("*.md") // Glob fails only for a malformed pattern
	readme, _ := filepath.Glob("../README.md")
	for _, page := range slices.Concat(readme, pages) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, failure := range runPage(t, string(text), env) {
				t.Errorf("\n%s:%s", page, failure)
			}
		})
	}
}

// buildSharedEnv returns the environment variables that all pages share.
func buildSharedEnv(t *testing.T, bin string) []string {
	clone, err := filepath.Abs("..")
	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN"}
	values, goErr := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err := cmp.Or(err, goErr); err != nil {
		t.Fatal(err)
	}
	env := []string{
		"CLONE=" + clone, "PATH=" + bin + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=you", "GIT_AUTHOR_EMAIL=you@example.com", "GIT_COMMITTER_NAME=you", "GIT_COMMITTER_EMAIL=you@example.com",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=init.defaultBranch", "GIT_CONFIG_VALUE_0=main",
	}
	for i, value := range strings.Split(string(values), "\n")[:len(names)] {
		env = append(env, names[i]+"="+value)
	}
	return env
}

// A step is one shell command of a documentation page.
type step struct {
	line          int
	command       string
	expectedLines []string
	hidden        bool // the command must succeed, and its output is not compared
}

// runPage executes the page text and returns its failure messages, each prefixed with a line number.
func runPage(t *testing.T, text string, env []string) (failures []string) {
	steps, err := parsePage(text)
	if err != nil {
		return []string{err.Error()}
	}
	home := pathutil.ResolveRealPath(t.TempDir())
	// The script prints each step's exit status between two record separators (0x1E). The subshell preserves $?.
	script := []byte("exec 2>&1; mkdir project && cd project\n")
	for _, s := range steps {
		script = fmt.Appendf(script, "%s\n%s\n", s.command, `step_status=$?; printf '\036%s\036' $step_status; (exit $step_status)`)
	}
	file := filepath.Join(t.TempDir(), "page.sh")
	if err := os.WriteFile(file, script, 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	result, err := shell.RunCommand(ctx, shell.Command{Argv: []string{"sh", file}, Dir: home, Env: append(slices.Clone(env), "HOME="+home)})
	parts := strings.Split(strings.ReplaceAll(result.Stdout, home, "~"), "\x1e")
	for i, s := range steps {
		if 2*i+1 >= len(parts) {
			return append(failures, fmt.Sprintf("%d: the shell ended (%v) in: %s\n%s", s.line, err, s.command, parts[len(parts)-1]))
		}
		actual, status := parts[2*i], parts[2*i+1]
		hasExpectedOutput := slices.ContainsFunc(s.expectedLines, func(line string) bool { return strings.Trim(line, ". ") != "" })
		if status != "0" && !hasExpectedOutput || !s.hidden && !matchesOutput(actual, s.expectedLines) {
			failures = append(failures, fmt.Sprintf("%d: $ %s\nexited with %s, and printed:\n%s\nthe page has:\n%s", s.line, s.command, status, actual, strings.Join(s.expectedLines, "\n")))
		}
	}
	return failures
}

// matchesOutput reports whether actual matches the expected lines, ignoring trailing whitespace.
func matchesOutput(actual string, expected []string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(normalizeWhitespace(strings.Join(expected, "\n"))) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`))
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(normalizeWhitespace(actual))
}

func normalizeWhitespace(text string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.TrimRight(text, " \n")) {
		b.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	return b.String()
}

var (
	directivePattern = regexp.MustCompile(`(?s)\A<!--\s*(\w+):\s*(.*?)\s*-->`)
	fencePattern     = regexp.MustCompile("^( *)(```+)(\\w*)")
)

func parsePage(text string) (steps []step, _ error) {
	var verb, operand string // the pending directive, which applies to the next block
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		if line := strings.TrimSpace(lines[i]); strings.HasPrefix(line, "<!--") {
			m := directivePattern.FindStringSubmatch(strings.TrimSpace(strings.Join(lines[i:], "\n")))
			switch {
			case m == nil:
			case m[1] == "run":
				steps = append(steps, step{line: i + 1, command: m[2], hidden: true})
			case m[1] == "file" || m[1] == "append" || m[1] == "skip":
				verb, operand = m[1], m[2]
			default:
				return nil, fmt.Errorf("%d: got a comment with %q, expected file, append, run or skip", i+1, m[1])
			}
		}
		m := fencePattern.FindStringSubmatch(lines[i])
		if m == nil {
			continue
		}
		start, language := i+1, m[3]
		var block []string
		for i++; i < len(lines) && strings.TrimSpace(lines[i]) != m[2]; i++ {
			block = append(block, strings.TrimPrefix(lines[i], m[1]))
		}
		switch {
		case verb == "skip":
		case verb != "":
			steps = append(steps, newSaveStep(start, verb, operand, block))
		case language == "console":
			commands, err := parseConsole(start, block)
			if steps = append(steps, commands...); err != nil {
				return nil, err
			}
		case language == "sh" || language == "bash" || language == "shell":
			return nil, fmt.Errorf("%d: make this a console block, or say why it can't run with <!-- skip: REASON -->", start)
		}
		verb = ""
	}
	return steps, nil
}

func newSaveStep(line int, verb, path string, block []string) step {
	redirect := map[string]string{"file": ">", "append": ">>"}[verb]
	content := strings.Join(block, "\n")
	return step{line: line, hidden: true, command: fmt.Sprintf("mkdir -p %s && cat %s %s <<'END_OF_BLOCK'\n%s\nEND_OF_BLOCK", filepath.Dir(path), redirect, path, content)}
}

func parseConsole(start int, block []string) (steps []step, _ error) {
	for i, line := range block {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			steps = append(steps, step{line: start + i + 1, command: command})
			continue
		}
		if len(steps) == 0 {
			return nil, fmt.Errorf("%d: a console block starts with a $ line", start)
		}
		last := &steps[len(steps)-1]
		// Output lines can also start with "> ", so that prefix continues only a here-document or an unclosed quote.
		isUnterminated := strings.Contains(last.command, "<<") || strings.Count(last.command, "'")%2 == 1
		if last.expectedLines == nil && (strings.HasSuffix(last.command, `\`) || isUnterminated && strings.HasPrefix(line+" ", "> ")) {
			last.command += "\n" + strings.TrimPrefix(strings.TrimPrefix(line, ">"), " ")
		} else {
			last.expectedLines = append(last.expectedLines, line)
		}
	}
	return steps, nil
}

// TestRunPageDetectsFailures checks that runPage reports a failure for each kind of incorrect page.
func TestRunPageDetectsFailures(t *testing.T) {
	console := func(lines ...string) string { return "```console\n" + strings.Join(lines, "\n") + "\n```\n" }
	for name, c := range map[string]struct{ page, failure string }{
		"files":         {"<!-- file: a/b -->\n```\n$x\n```\n<!-- append: a/b -->\n```\ny\n```\n" + console("$ cd a", "$ cat b", "$x", "y", "$ pwd", "~/project/a"), ""},
		"wildcards":     {console("$ seq 10 15", "1...", "...", "15"), ""},
		"status":        {console("$ sh -c 'echo no; exit 3'", "no", "$ echo $?", "3"), ""},
		"continued":     {console("$ cat <<END", "> a", "> END", "a", `$ echo b \`, "  c", "b c"), ""},
		"skipped":       {"<!-- skip: it fails -->\n" + console("$ false"), ""},
		"wrong output":  {"text\n" + console("$ echo a", "b"), "3: $ echo a"},
		"extra output":  {console("$ seq 2", "1"), "2: $ seq 2"},
		"failure":       {console("$ false", "..."), "exited with 1"},
		"failed set-up": {"<!-- run: false -->\n", "exited with 1"},
		"early exit":    {console("$ exit 0", "$ true"), "the shell ended"},
		"untested":      {"```sh\ntrue\n```\n", "make this a console block"},
	} {
		actual := strings.Join(runPage(t, c.page, []string{"PATH=" + os.Getenv("PATH")}), "\n")
		if (actual == "") != (c.failure == "") || !strings.Contains(actual, c.failure) {
			t.Errorf("%s: got the failures %q, expected %q", name, actual, c.failure)
		}
	}
}
