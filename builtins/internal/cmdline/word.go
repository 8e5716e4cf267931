package cmdline

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// A word is a shell word after quote removal, with a placeholder for each part that is known only at run time.
type word struct {
	text   string
	isGlob bool // it has an unquoted *, ? or [...]
}

// A placeholder is an index into scanner.placeholders between two Unicode noncharacters. The parser
// treats it as literal text, so it survives any quoting when a word is reparsed as a script, and the
// expansion that it replaces is walked only once.
const (
	placeholderStart = "\uFDD0"
	placeholderEnd   = "\uFDD1"
)

func (s *scanner) newPlaceholder(sourceText string) string {
	s.placeholders = append(s.placeholders, s.restorePlaceholders(sourceText))
	return placeholderStart + strconv.Itoa(len(s.placeholders)-1) + placeholderEnd
}

func hasPlaceholder(text string) bool { return strings.Contains(text, placeholderStart) }

// restorePlaceholders returns text with each placeholder replaced by its source text.
func (s *scanner) restorePlaceholders(text string) string {
	text = strings.ReplaceAll(text, maskedCarriageReturn, "\r")
	if !s.consumeBudget(len(text)+1) || !hasPlaceholder(text) {
		return text
	}
	segments := strings.Split(text, placeholderStart)
	for i, segment := range segments[1:] {
		index, rest, closed := strings.Cut(segment, placeholderEnd)
		n, err := strconv.Atoi(index)
		if closed && err == nil && 0 <= n && n < len(s.placeholders) && s.consumeBudget(len(s.placeholders[n])) {
			segments[i+1] = s.placeholders[n] + rest
		} else {
			segments[i+1] = placeholderStart + segment
		}
	}
	return strings.Join(segments, "")
}

// getSourceText returns the source text of node.
func (s *scanner) getSourceText(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.source))
	return s.source[min(int(node.Pos().Offset()), end):end]
}

// A quoting is the set of characters that a backslash escapes.
type quoting string

const (
	unquoted     quoting = "" // a backslash escapes any character
	doubleQuotes quoting = "$`\\\""
	hereDocument quoting = "$`\\"
)

// expandParts expands parts in the quoting context q and concatenates them into one word.
func (s *scanner) expandParts(parts []syntax.WordPart, q quoting) word {
	var text strings.Builder
	isGlob, inBracket := false, false
	if q == unquoted {
		var home string
		home, parts = s.cutHome(parts)
		text.WriteString(home)
	}
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i := 0; i < len(part.Value); i++ {
				c := part.Value[i]
				switch {
				case c == '\\' && i+1 < len(part.Value) && (q == unquoted || strings.IndexByte(string(q), part.Value[i+1]) >= 0):
					i++
				case q != unquoted:
				case c == '*' || c == '?' || c == ']' && inBracket:
					isGlob = true
				case c == '[':
					inBracket = true
				}
				text.WriteByte(part.Value[i])
			}
		case *syntax.SglQuoted:
			value := part.Value
			if part.Dollar {
				value, _, _ = strings.Cut(decodeEscapes(value), "\x00")
			}
			text.WriteString(value)
		case *syntax.DblQuoted:
			quoted := s.expandParts(part.Parts, doubleQuotes)
			text.WriteString(quoted.text)
			isGlob = isGlob || quoted.isGlob
		default:
			value, isKnown := s.evalExpansion(part)
			if !isKnown || q == unquoted && strings.ContainsAny(value.text, " \t\n") || !s.consumeBudget(len(value.text)) {
				value = word{text: s.newPlaceholder(s.getSourceText(part))}
			}
			text.WriteString(value.text)
			isGlob = isGlob || value.isGlob || q == unquoted && strings.ContainsAny(value.text, "*?[")
		}
	}
	s.consumeBudget(text.Len() + len(parts))
	return word{text.String(), isGlob}
}

// expandAssignment returns a as NAME=value, or as the option or name passed to a builtin such as export.
func (s *scanner) expandAssignment(a *syntax.Assign) []word {
	switch {
	case a.Name == nil:
		return s.expandFields(a.Value)
	case a.Naked:
		return []word{{text: a.Name.Value}}
	case a.Array != nil:
		return []word{{text: a.Name.Value + "=" + s.newPlaceholder(s.getSourceText(a.Array))}}
	}
	value := ""
	if a.Append {
		value = s.newPlaceholder("${" + a.Name.Value + "}")
	}
	if a.Value != nil {
		value += s.expandParts(a.Value.Parts, unquoted).text
	}
	return []word{{text: a.Name.Value + "=" + value}}
}

// expandHereDocument returns the body of the here-document r.
func (s *scanner) expandHereDocument(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var text string
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		text = r.Hdoc.Lit() // a quoted delimiter disables expansion
	} else {
		text = s.expandParts(r.Hdoc.Parts, hereDocument).text
	}
	if r.Op == syntax.Hdoc {
		return text
	}
	var stripped strings.Builder
	for line := range strings.Lines(text) {
		stripped.WriteString(strings.TrimLeft(line, "\t"))
	}
	return stripped.String()
}

// decodeEscapes decodes the backslash escapes of $'...' and of printf.
func decodeEscapes(text string) string {
	const letters, controls = `abeEfnrtv\'"?`, "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"
	var out []byte
	for {
		before, rest, _ := strings.Cut(text, `\`)
		if rest == "" {
			return string(out) + text
		}
		out = append(out, before...)
		text = rest[1:]
		switch c := rest[0]; {
		case strings.IndexByte(letters, c) >= 0:
			out = append(out, controls[strings.IndexByte(letters, c)])
		case c == 'c' && text != "":
			out, text = append(out, text[0]&0x1f), text[1:]
		case '0' <= c && c <= '7':
			n, width := parseLeadingNumber(rest, 8, 3)
			out, text = append(out, byte(n)), rest[width:]
		default:
			n, width := parseLeadingNumber(text, 16, map[byte]int{'x': 2, 'u': 4, 'U': 8}[c])
			switch {
			case width == 0:
				out = append(out, '\\', c)
			case c == 'x':
				out = append(out, byte(n))
			default:
				out = utf8.AppendRune(out, rune(n))
			}
			text = text[width:]
		}
	}
}

// parseLeadingNumber parses at most maxDigits digits at the start of text.
func parseLeadingNumber(text string, base, maxDigits int) (n uint64, width int) {
	for width = min(maxDigits, len(text)); width > 0; width-- {
		if n, err := strconv.ParseUint(text[:width], base, 32); err == nil {
			return n, width
		}
	}
	return 0, 0
}
