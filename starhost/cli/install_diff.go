package cli

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
)

// formatRedactedDiff returns the unified diff of the configuration file name, without the
// text that may contain an agent's credentials: unchanged lines, and the values of environment
// variables. A changed line can hold such a value if it gains a comma or is removed with the server's entry.
func formatRedactedDiff(name string, before, after []byte) string {
	unified := udiff.Unified(name, name, string(before), string(after))

	// Above 100 edits the diff is not minimal: it can list an unchanged line as both removed and added.
	lineCounts := map[string]int{}
	for line := range strings.Lines(unified) {
		lineCounts[line]++
	}
	unchangedCounts := map[string]int{}
	for line, removedCount := range lineCounts {
		if content, isRemoved := strings.CutPrefix(line, "-"); isRemoved && strings.ContainsFunc(content, isLetterOrDigit) {
			count := min(removedCount, lineCounts["+"+content])
			unchangedCounts[line], unchangedCounts["+"+content] = count, count
		}
	}

	variableValue := regexp.MustCompile(`(\b[A-Z][A-Z0-9_]*"?\s*[:=]\s*)"(?:[^"$\\]|\\.)(?:[^"\\]|\\.)*"`)
	var redacted strings.Builder
	for line := range strings.Lines(unified) {
		if unchangedCounts[line] > 0 {
			unchangedCounts[line]--
		} else if strings.ContainsAny(line[:1], "+-@") {
			redacted.WriteString(variableValue.ReplaceAllString(line, `$1"..."`))
		}
	}
	return redacted.String()
}

func isLetterOrDigit(char rune) bool { return unicode.IsLetter(char) || unicode.IsDigit(char) }
