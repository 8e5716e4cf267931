package terminal

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A Style is a color or a font attribute, expressed as the parameters of an SGR escape sequence.
type Style string

// The styles use the terminal's palette, so they are readable on any background.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Italic  Style = "3"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// ApplyStyle sanitizes text, and applies style if the screen supports color.
func (s *Screen) ApplyStyle(style Style, text string) string {
	if text = SanitizeText(text); !s.hasColor || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// FormatLabeledLine returns the line "label: text". Continuation lines of text are indented, so that they cannot be
// mistaken for separate messages.
func (s *Screen) FormatLabeledLine(style Style, label, text string) string {
	text = strings.ReplaceAll(strings.TrimRight(SanitizeText(text), "\n"), "\n", "\n  ")
	return s.ApplyStyle(style, SanitizeLine(label)+":") + " " + text + "\n"
}

// isUnsafeControl reports whether r can move the cursor, start an escape sequence or change the text
// direction.
func isUnsafeControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// SanitizeText returns text as valid UTF-8, with each control character except newline and tab replaced by its
// JSON escape (\uXXXX).
func SanitizeText(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	if !strings.ContainsFunc(text, isUnsafeControl) {
		return text
	}
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if isUnsafeControl(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// SanitizeLine sanitizes text, and replaces each newline and tab with a space.
func SanitizeLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(SanitizeText(text), "\n", " "), "\t", " ")
}

// IndentLines adds prefix to each non-empty line of text, and terminates the last line with a newline.
func IndentLines(text, prefix string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			b.WriteString(prefix + line)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// truncateLine truncates a sanitized line to at most width columns, including a final ellipsis. A width of
// 0 means no limit.
func truncateLine(line string, width int) string {
	if width <= 0 || uniseg.StringWidth(line) <= width {
		return line
	}
	end := 0
	for clusters := uniseg.NewGraphemes(line); clusters.Next() && clusters.Width() < width; {
		width -= clusters.Width()
		_, end = clusters.Positions()
	}
	return line[:end] + "…"
}

// formatExcerpt returns the source line formatted for display, and the display width of the text before
// column, a 1-based code point index. A long line is truncated to the part around column.
func (s *Screen) formatExcerpt(source string, column int) (line string, caretOffset int) {
	const gutterWidth, minWidth = 10, 20
	width := 160
	if terminalWidth, _ := s.getSize(); terminalWidth > 0 {
		width = max(terminalWidth-gutterWidth, minWidth)
	}
	formatRunes := func(runes []rune) string { return SanitizeLine(strings.ReplaceAll(string(runes), "\t", "    ")) }
	runes := []rune(strings.TrimRight(source, "\r\n"))
	caretIndex := min(max(column-1, 0), len(runes))
	prefix := formatRunes(runes[:caretIndex])
	if uniseg.StringWidth(prefix) > width*3/4 {
		prefix = "…" + formatRunes(runes[max(caretIndex-width/4, 0):caretIndex])
	}
	return truncateLine(prefix+formatRunes(runes[caretIndex:]), width), uniseg.StringWidth(prefix)
}

// FormatColumns formats rows in aligned columns. Column i has styles[i], and any remaining columns are
// plain. On a terminal, the widest columns are truncated until each row fits.
func (s *Screen) FormatColumns(rows [][]string, styles ...Style) string {
	widths, styles := s.computeColumnWidths(rows), append(slices.Clip(styles), Plain)
	var b strings.Builder
	for _, row := range rows {
		b.WriteString(s.formatRow(row, widths, styles...))
	}
	return b.String()
}

const columnGap = 2 // the number of spaces between columns

func (s *Screen) computeColumnWidths(rows [][]string) (widths []int) {
	const margin, minWidth, maxWidth = 4, 6, 1000
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = min(max(widths[i], uniseg.StringWidth(SanitizeLine(cell))), maxWidth)
		}
	}
	for terminalWidth, _ := s.getSize(); terminalWidth > 0 && len(widths) > 0; {
		totalWidth, largestWidth := margin-columnGap, slices.Max(widths)
		for _, width := range widths {
			totalWidth += width + columnGap
		}
		if totalWidth <= terminalWidth || largestWidth <= minWidth {
			break
		}
		widths[slices.Index(widths, largestWidth)]--
	}
	return widths
}

// formatRow formats one row. The last of styles also applies to any remaining cells.
func (s *Screen) formatRow(cells []string, widths []int, styles ...Style) string {
	var b strings.Builder
	for i, cell := range cells {
		cell = truncateLine(SanitizeLine(cell), widths[i])
		b.WriteString(s.ApplyStyle(styles[min(i, len(styles)-1)], cell) + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+columnGap))
	}
	return strings.TrimRight(b.String(), " ") + "\n"
}
