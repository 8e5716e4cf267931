package terminal

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/starhost-dev/starhost/builtins/extension"
)

// FormatErrorDetails returns the lines that follow the message of err: the source line with a caret
// in caretStyle, the traceback and the hint. formatPath returns the display form of a file's path.
func (s *Screen) FormatErrorDetails(err *extension.Error, caretStyle Style, formatPath func(path string) string) string {
	var b strings.Builder
	if strings.TrimSpace(err.Source) != "" {
		lineNumber := strconv.Itoa(err.Line)
		line, caretOffset := s.formatExcerpt(err.Source, err.Column)
		fmt.Fprintf(&b, "  %s %s\n", s.ApplyStyle(Dim, lineNumber+" |"), line)
		if err.Column > 0 {
			fmt.Fprintf(&b, "  %s %*s%s\n", s.ApplyStyle(Dim, strings.Repeat(" ", len(lineNumber))+" |"), caretOffset, "", s.ApplyStyle(caretStyle, "^"))
		}
	}
	for _, line := range formatTraceback(err.Trace, formatPath) {
		fmt.Fprintf(&b, "  %s\n", s.ApplyStyle(Dim, SanitizeLine(line)))
	}
	if err.Hint != "" {
		b.WriteString(s.FormatLabeledLine(Cyan, "hint", err.Hint))
	}
	return b.String()
}

// FormatPosition returns "path:line:column", omitting line and column if they are 0.
func FormatPosition(path string, line, column int) string {
	for _, number := range []int{line, column} {
		if number > 0 {
			path += ":" + strconv.Itoa(number)
		}
	}
	return path
}

// formatTraceback returns one line for each caller of the innermost frame, innermost first. It omits
// the middle of a long traceback.
func formatTraceback(frames []extension.Frame, formatPath func(path string) string) (lines []string) {
	const innerCount, outerCount = 3, 2
	for i := len(frames) - 2; i >= 0; i-- {
		lines = append(lines, fmt.Sprintf("called from %s at %s", frames[i].Function, FormatPosition(formatPath(frames[i].File), frames[i].Line, 0)))
	}
	if omittedCount := len(lines) - innerCount - outerCount; omittedCount > 1 {
		return append(append(lines[:innerCount:innerCount], fmt.Sprintf("… %d more calls", omittedCount)), lines[innerCount+omittedCount:]...)
	}
	return lines
}
