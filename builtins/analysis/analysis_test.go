package analysis_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// TestDiagnostics analyzes each file in testdata/*.txtar. A comment "# error RULE: TEXT" or "# warning RULE: TEXT" expects
// a diagnostic on its line whose message contains TEXT, and a line without one expects none.
func TestDiagnostics(t *testing.T) {
	loader := newLoader(t)
	for _, file := range listTestFiles(t) {
		t.Run(file.Name, func(t *testing.T) {
			diagnostics := analyzeSource(t, loader, string(file.Data)).Diagnostics
			for i, line := range strings.Split(string(file.Data), "\n") {
				for _, expectation := range strings.Split(line, "  # ")[1:] {
					label, text, _ := strings.Cut(expectation, ": ")
					j := slices.IndexFunc(diagnostics, func(d parser.Diagnostic) bool {
						return d.Range.Start.Line == i+1 && formatLabel(d) == label && strings.Contains(d.Message, text)
					})
					if j < 0 {
						t.Errorf("line %d has no diagnostic %s", i+1, expectation)
						continue
					}
					diagnostics = slices.Delete(diagnostics, j, j+1)
				}
			}
			for _, d := range diagnostics {
				t.Errorf("line %d has the unexpected diagnostic %s: %s", d.Range.Start.Line, formatLabel(d), d.Message)
			}
		})
	}
}

func formatLabel(d parser.Diagnostic) string {
	if d.Warning {
		return "warning " + d.Rule
	}
	return "error " + d.Rule
}

func listTestFiles(tb testing.TB) (files []txtar.File) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		files = append(files, txtar.Parse(data).Files...)
	}
	if len(files) == 0 {
		tb.Fatal("there are no test files")
	}
	return files
}

// The files whose names start with "valid" call their own functions, which proves that the analyzer must accept them.
func TestValidFilesRun(t *testing.T) {
	for _, file := range listTestFiles(t) {
		if strings.HasPrefix(file.Name, "valid") {
			if _, err := executeSource(t, newLoader(t), string(file.Data)); err != nil {
				t.Errorf("%s: %v", file.Name, err)
			}
		}
	}
}

// FuzzAnalyze checks that every diagnostic has a position and a message, that the fixes end, and that a file without
// errors compiles.
func FuzzAnalyze(f *testing.F) {
	for _, file := range listTestFiles(f) {
		f.Add(string(file.Data))
	}
	f.Add("def f(a: list[str,] = [], *b: int, c: 'é' = lambda x, y: 1, **d: Any) -> dict[\n1, # c\n]:\n\treturn f'{a * 3 % c!r:>{d}}'\n")
	loader := newLoader(f)
	f.Fuzz(func(t *testing.T, text string) {
		result := analyzeSource(t, loader, applyFixes(t, loader, text))
		for _, d := range result.Diagnostics {
			if d.Range.Start.Line < 1 || d.Range.Start.Column < 1 || d.Message == "" {
				t.Fatalf("got %+v", d)
			}
		}
		if dialect.NewDiagnosticError(result.Diagnostics) != nil {
			return
		}
		program, err := dialect.CompileFile(result.File, loader.Predeclared.Has)
		if err == nil {
			_, err = dialect.DecodeProgram("main.star", []byte(result.File.Text), program.EncodeBytecode())
		}
		if scriptErr, ok := errors.AsType[*dialect.Error](err); ok && !strings.Contains(scriptErr.Message, "undefined: vis") {
			t.Fatal(err)
		}
	})
}

// generateExtension returns a typical extension of about lineCount lines.
func generateExtension(lineCount int) string {
	const template = `Task# = record("Task#", title = str, days = Annotated[int, Field(ge = 1)], owner = str | None)

def plan#(title: str, days: int = 1, tags: list[str] = []) -> Task#:
    """Plan a task."""
    words = [word.strip().lower() for word in title.split(",") if word]
    if not words or re.search(r"\bnever#\b", title):
        vis.fail(f"the title {title!r} has {len(words):>3} words", hint = "Name it.")
    for tag in tags:
        vis.state.setdefault(tag.upper(), []).append("%s: %d" % (title, days))
    return Task#(" ".join(words), days)

def guard#(call):
    for command in shlex.commands(call.args["command"], call.args["cwd"]):
        if command.name == "rm" and "-r" in command.flags:
            return vis.block("no", hint = "Use trash.")

symbols.append(vis.Symbol(plan#, tag = "mutation"))
hooks.append(vis.Guard(["shell"], guard#))

`
	var text strings.Builder
	text.WriteString("symbols, hooks = [], []\n")
	for i := range lineCount / strings.Count(template, "\n") {
		text.WriteString(strings.ReplaceAll(template, "#", fmt.Sprint(i)))
	}
	return text.String() + `vis.register_extension(vis.Extension("big", "A test.", symbols = symbols, op_hooks = hooks))`
}

// BenchmarkAnalyze analyzes a file with a half-typed line, as after a keystroke.
func BenchmarkAnalyze(b *testing.B) {
	for _, lineCount := range []int{200, 2000, 20_000} {
		text, loader := strings.Replace(generateExtension(lineCount), "    for tag", "    vis.fs.read(title.\n    for tag", 1), newLoader(b)
		b.Run(fmt.Sprint(lineCount, "-lines"), func(b *testing.B) {
			for b.Loop() {
				if diagnostics := analyzeSource(b, loader, text).Diagnostics; len(diagnostics) != 1 {
					b.Fatal(diagnostics)
				}
			}
		})
	}
}

// BenchmarkLargeSource analyzes files near the size limit that repeat constructs which could take superlinear time.
func BenchmarkLargeSource(b *testing.B) {
	for name, line := range map[string]string{
		"defs": "def f#(a: int = 1): return a * a\n", "undefined": "name# = nome#\n", "branches": "if len: a# = 1\n",
		"members": "vis.blok#\n", "reassignments": "a = [a]\n", "python": "del a[x is None]\n", "brackets": "f(#\n",
		"fstrings": `f"{a}" `, "one-line": "a#, ", "decorators": "@d\ndef f#(): assert x\n",
	} {
		var text strings.Builder
		for i := 0; text.Len() < 1<<20-100; i++ {
			text.WriteString(strings.ReplaceAll(line, "#", fmt.Sprint(i)))
		}
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for loader := newLoader(b); b.Loop(); {
				parser.ApplySafeFixes([]byte(text.String()), analyzeSource(b, loader, text.String()).Diagnostics)
			}
		})
	}
}
