package cmdline_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/internal/cmdline"
)

func TestListsLongerThanTheParserNestingLimit(t *testing.T) {
	const repeatCount = 10_500
	for name, test := range map[string]struct {
		prefix, element, suffix string
		commandCount            int
		lastDirectory           string
	}{
		"two splits":         {"cd x && ", "a && b && ", "c", 2*repeatCount + 2, "/p/x"},
		"fallback directory": {"cd x || ", "a || ", "c", repeatCount + 2, "/p"},
		"background":         {"cd x && ", "a && ", "b & c", repeatCount + 3, "/p"},
		"line breaks":        {"", "a &&\n", "c", repeatCount + 1, "/p"},
		"quoted operators":   {"", `a '&&' "||$(b)" && `, "c", 2*repeatCount + 1, "/p"},
		"test operators":     {"", "[[ a && b ]] && ", "c", 1, "/p"},
		"nested operators":   {"", "(a && b) && ", "c", 2*repeatCount + 1, "/p"},
	} {
		commands, err := cmdline.ListCommands(test.prefix+strings.Repeat(test.element, repeatCount)+test.suffix, cmdline.Options{Cwd: "/p"})
		if err != nil || len(commands) != test.commandCount {
			t.Errorf("%s: got %d commands and error %v, expected %d commands", name, len(commands), err, test.commandCount)
		} else if last := commands[len(commands)-1]; last.Name != "c" || last.Cwd != test.lastDirectory {
			t.Errorf("%s: the last command is %s in %s, expected c in %s", name, last.Name, last.Cwd, test.lastDirectory)
		}
	}
}

func TestParserNestingLimitIsErrTooComplex(t *testing.T) {
	const repeatCount = 10_500
	for name, line := range map[string]string{
		"pipeline":        strings.Repeat("a | ", repeatCount) + "c",
		"nested list":     "(" + strings.Repeat("a && ", repeatCount) + "c)",
		"arithmetic":      "((" + strings.Repeat("1 && ", repeatCount) + "1))",
		"after a list":    "a && b && ((" + strings.Repeat("1+", repeatCount) + "1))",
		"in single quote": `a "${b:-'$((` + strings.Repeat("1+", repeatCount) + `1))'}"`,
	} {
		if _, err := cmdline.ListCommands(line, cmdline.Options{}); !errors.Is(err, cmdline.ErrTooComplex) {
			t.Errorf("%s: got error %.100v, expected ErrTooComplex", name, err)
		}
	}
}
