package cmdline

import (
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const lineContinuation = "\\\n"

// walkScript walks text as bash, or as the fallback dialect if it is not valid bash.
// If it is valid in neither, the syntax error is the one for bash.
func (s *scanner) walkScript(text string, fallback syntax.LangVariant, sh *shellState) error {
	err := s.walkScriptAs(text, syntax.LangBash, sh)
	if err != nil && s.walkScriptAs(text, fallback, sh) == nil {
		return nil
	}
	return err
}

// walkScriptAs parses text in the dialect lang and walks it with the state sh. It returns a syntax
// error instead of recording it, because some callers ignore it.
func (s *scanner) walkScriptAs(text string, lang syntax.LangVariant, sh *shellState) error {
	text = maskCarriageReturns(text)
	needsCommentCheck := strings.Contains(text, lineContinuation) && strings.Contains(text, "#")
	for s.err == nil {
		file, err := s.parseFile(text, syntax.Variant(lang), syntax.KeepComments(needsCommentCheck))
		if err != nil {
			return err
		}
		if needsCommentCheck {
			if fixed := s.fixComments(file, text); fixed != text {
				text = fixed
				continue
			}
		}
		s.runWithSource(text, func() { s.walkStatements(file.Stmts, sh) })
		break
	}
	return nil
}

// runWithSource calls walk with s.source set to source, the text from which walk's syntax tree was parsed.
func (s *scanner) runWithSource(source string, walk func()) {
	previousSource := s.source
	s.source = source
	walk()
	s.source = previousSource
}

// fixComments rewrites text so that the parser recognizes the same comments as a shell. They disagree
// next to a line continuation in two cases, each of which would hide a command.
func (s *scanner) fixComments(file *syntax.File, text string) string {
	var fixed strings.Builder
	copiedLength := 0
	for _, start := range s.findCommentOffsets(file) {
		if start < copiedLength || start >= len(text) {
			continue
		}
		line, _, _ := strings.Cut(text[start:], "\n")
		preceding := text[copiedLength:start]
		for strings.HasSuffix(preceding, lineContinuation) {
			preceding = strings.TrimSuffix(preceding, lineContinuation)
		}
		if len(preceding) < start-copiedLength && strings.TrimRight(preceding, " \t\n;&|(") == preceding && preceding != "" {
			// A # in the middle of a word does not start a comment.
			fixed.WriteString(text[copiedLength:start] + `\`)
			copiedLength = start
			break // the rest of the syntax tree is invalid
		}
		// A backslash at the end of a comment is not a line continuation.
		fixed.WriteString(text[copiedLength:start] + strings.TrimRight(line, `\`))
		copiedLength = start + len(line)
	}
	return fixed.String() + text[copiedLength:]
}

// findCommentOffsets returns the offsets of the comments in file, in ascending order.
func (s *scanner) findCommentOffsets(file *syntax.File) []int {
	var offsets []int
	depth := 0
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		if comment, ok := node.(*syntax.Comment); ok {
			offsets = append(offsets, int(comment.Hash.Offset()))
		}
		if depth == maxFrames {
			s.recordError(newNestingError())
			return false
		}
		depth++
		return true
	})
	slices.Sort(offsets)
	return offsets
}

// maskedCarriageReturn replaces each carriage return until a word is rendered.
const maskedCarriageReturn = "\uFDD2"

// maskCarriageReturns hides carriage returns from the parser, which treats them as whitespace whereas
// a shell treats them as word characters, so that "a\r#; b" would hide b. If every line ends in CRLF,
// the line endings are converted to LF.
func maskCarriageReturns(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	if strings.Count(text, "\r\n") == strings.Count(text, "\n") {
		text = strings.NewReplacer("\\\r", "\\\r", "\r\n", "\n").Replace(text)
	}
	return strings.ReplaceAll(text, "\r", maskedCarriageReturn)
}

// A limitCheckReader supplies text to the parser, which reads 1 KiB at a time. Each read checks for
// cancellation. Each read after the first also checks for a stack of more than maxFrames frames; the
// first 1 KiB cannot overflow it, and most lines are shorter.
type limitCheckReader struct {
	scanner   *scanner
	remaining string
	hasRead   bool
}

func (r *limitCheckReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if r.hasRead && r.remaining != "" && runtime.Callers(maxFrames, frame[:]) > 0 {
		r.scanner.recordError(newNestingError())
	}
	if !r.scanner.canContinue() {
		return 0, r.scanner.err
	}
	n, err := strings.NewReader(r.remaining).Read(p)
	r.remaining, r.hasRead = r.remaining[n:], true
	return n, err
}
