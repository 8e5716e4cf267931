package terminal

import (
	"regexp"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
)

// FormatTable formats rows in aligned columns below headings.
func (s *Screen) FormatTable(headings []string, rows [][]string) string {
	widths := s.computeColumnWidths(append([][]string{headings}, rows...))
	var b strings.Builder
	if len(headings) > 0 {
		b.WriteString(s.formatRow(headings, widths, Bold))
	}
	if len(headings) > 0 && s.supportsEscapes {
		separators := make([]string, len(widths))
		for i, width := range widths {
			separators[i] = strings.Repeat("─", width)
		}
		b.WriteString(s.formatRow(separators, widths, Dim))
	}
	for _, row := range rows {
		b.WriteString(s.formatRow(row, widths, Plain))
	}
	return b.String()
}

// FormatDiff colors the lines of a unified diff.
func (s *Screen) FormatDiff(text string) string {
	var b strings.Builder
	for line := range strings.Lines(SanitizeText(text)) {
		style := Plain
		switch {
		case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "diff "):
			style = Bold
		case strings.HasPrefix(line, "@@"):
			style = Cyan
		case line[0] == '+':
			style = Green
		case line[0] == '-':
			style = Red
		}
		b.WriteString(s.ApplyStyle(style, strings.TrimSuffix(line, "\n")) + "\n")
	}
	return b.String()
}

// getCodeTokenPattern returns a pattern with four capture groups: comments, strings, numbers and constants,
// and keywords that are common to many languages.
var getCodeTokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)((?:^|[ \t])(?:# |//).*)|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|\b(\d+(?:\.\d+)?|true|false|null|nil|True|False|None)\b|` +
		`\b(and|break|case|class|const|continue|def|elif|else|fn|for|from|func|function|if|import|in|lambda|let|load|not|or|package|return|struct|switch|type|var|while)\b`)
})

// FormatCode applies syntax highlighting to text. If language is empty, text is only sanitized.
func (s *Screen) FormatCode(text, language string) string {
	switch {
	case language == "diff":
		return s.FormatDiff(text)
	case !s.hasColor || language == "" || language == "text" || language == "console":
		return IndentLines(SanitizeText(text), "")
	}
	return IndentLines(s.highlightMatches(SanitizeText(text), getCodeTokenPattern(), Dim, Green, Yellow, Magenta), "")
}

// highlightMatches applies styles[i] to capture group i+1 of each match of pattern in text, and removes the
// part of the match that is outside the group.
func (s *Screen) highlightMatches(text string, pattern *regexp.Regexp, styles ...Style) string {
	var b strings.Builder
	copiedLength := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		for i, style := range styles {
			if groupStart, groupEnd := match[2*i+2], match[2*i+3]; groupStart >= 0 {
				b.WriteString(text[copiedLength:match[0]] + s.ApplyStyle(style, text[groupStart:groupEnd]))
				copiedLength = match[1]
			}
		}
	}
	return b.String() + text[copiedLength:]
}

var (
	getInlineSpanPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("`([^`]+)`|\\*\\*([^*]+)\\*\\*|\\B\\*([^*\\s][^*]*)\\*\\B")
	})
	getLinePrefixPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\s*)(#{1,6} |[-*+] |> |\d+\. |)`) })
)

// FormatMarkdown renders headings, lists, quotes, code and emphasis in color, and wraps long lines. Without
// color it returns the sanitized source, which is more readable than unstyled output.
func (s *Screen) FormatMarkdown(text string) string {
	if text = SanitizeText(text); !s.hasColor {
		return IndentLines(text, "")
	}
	var (
		b             strings.Builder
		isInCodeBlock bool
		language      string
	)
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		switch infoString, isFence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case isFence:
			if isInCodeBlock, language = !isInCodeBlock, infoString; !isInCodeBlock {
				language = ""
			}
		case isInCodeBlock || strings.HasPrefix(line, "|"):
			b.WriteString(IndentLines(s.FormatCode(line+"\n", language), "  "))
		default:
			b.WriteString(s.formatMarkdownLine(line))
		}
	}
	return b.String()
}

func (s *Screen) formatMarkdownLine(line string) string {
	prefixMatch := getLinePrefixPattern().FindStringSubmatch(line)
	indent, marker, content := prefixMatch[1], prefixMatch[2], line[len(prefixMatch[0]):]
	switch strings.TrimSpace(marker) {
	case "-", "*", "+":
		marker = "• "
	case ">":
		marker = "│ "
	default:
		if strings.HasPrefix(marker, "#") {
			return s.ApplyStyle(Bold, content) + "\n"
		}
	}
	hangingIndent := indent + strings.Repeat(" ", uniseg.StringWidth(marker))
	content = s.highlightMatches(s.wrapLine(content, len(hangingIndent)), getInlineSpanPattern(), Cyan, Bold, Italic)
	return indent + s.ApplyStyle(Dim, marker) + strings.ReplaceAll(content, "\n", "\n"+hangingIndent) + "\n"
}

// wrapLine inserts line breaks between the words of a sanitized line, so that it fits the terminal when
// indented by indentWidth columns.
func (s *Screen) wrapLine(line string, indentWidth int) string {
	const margin, maxWidth = 3, 110
	width, _ := s.getSize()
	if width == 0 {
		return line
	}
	var b strings.Builder
	usedWidth, availableWidth := 0, min(width, maxWidth)-indentWidth-margin
	for i, word := range strings.Split(line, " ") {
		wordWidth := uniseg.StringWidth(word)
		switch {
		case i == 0:
		case usedWidth+1+wordWidth > availableWidth:
			b.WriteByte('\n')
			usedWidth = 0
		default:
			b.WriteByte(' ')
			usedWidth++
		}
		b.WriteString(word)
		usedWidth += wordWidth
	}
	return b.String()
}
