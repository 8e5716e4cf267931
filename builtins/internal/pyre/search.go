package pyre

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Match holds the start and end offsets of each group. Both are -1 for a group that did not participate.
type Match []int

// GetGroup returns the substring of text that group i matched, and whether the group participated.
func (m Match) GetGroup(text string, i int) (string, bool) {
	if m[2*i] < 0 {
		return "", false
	}
	return text[m[2*i]:m[2*i+1]], true
}

// An Anchor constrains the position of a match.
type Anchor variant

// The anchors of Python's search, match and fullmatch.
const (
	AnchorNone  Anchor = 0
	AnchorStart        = Anchor(anchorStart)
	AnchorBoth         = Anchor(anchorStart | anchorEnd)
)

// maxPrefilterLiterals limits the number of substring searches that precede a regexp search.
const maxPrefilterLiterals = 4

// FindMatch returns the first match in text at or after pos, or nil.
func (p *Pattern) FindMatch(text string, pos int, anchor Anchor) (Match, error) {
	// Most patterns in a guard do not match, and a missing literal proves that without compiling them.
	isMissing := func(literal string) bool { return !strings.Contains(text[min(pos, len(text)):], literal) }
	if anchor == AnchorNone && !p.isAnchoredAtStart && slices.ContainsFunc(p.requiredLiterals[:min(len(p.requiredLiterals), maxPrefilterLiterals)], isMissing) {
		return nil, nil
	}
	// The first match may be near the start, so long input is assumed to be non-ASCII instead of being scanned.
	const maxASCIIScanLength = 4096
	v := variant(anchor) | p.selectVariant(text, len(text) > maxASCIIScanLength)
	if anchor == AnchorBoth {
		v &^= dollarConsumesNewline // a full match must include the final newline
	}
	return p.findWithVariant(text, pos, v)
}

// VisitMatches calls visit with each match at or after pos, until it has visited limit matches or visit
// returns an error. A limit of 0 means no limit. As in Python, an empty match may directly follow
// another match.
func (p *Pattern) VisitMatches(text string, pos, limit int, visit func(Match) error) error {
	v := p.selectVariant(text, false)
	for n := 0; pos <= len(text) && (limit == 0 || n < limit); n++ {
		m, err := p.findWithVariant(text, pos, v)
		if m == nil {
			return err
		}
		if pos = m[1]; m[0] == m[1] {
			_, width := utf8.DecodeRuneInString(text[pos:])
			pos += max(width, 1)
		}
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pattern) selectVariant(text string, assumeUnicode bool) variant {
	var v variant
	if p.hasClasses && (assumeUnicode || !isASCII(text)) {
		v |= unicodeClasses
	}
	if p.hasDollar && strings.HasSuffix(text, "\n") {
		if strings.IndexByte(text, '\n') == len(text)-1 {
			return v | dollarAnyLine
		}
		v |= dollarConsumesNewline
	}
	return v
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func (p *Pattern) findWithVariant(text string, pos int, v variant) (Match, error) {
	if pos > 0 && p.isAnchoredAtStart {
		return nil, nil
	}
	// Package regexp cannot start a search at an offset, so text is sliced. The slice includes the
	// preceding character if the pattern can depend on it.
	if pos > 0 && p.needsPrecedingChar {
		_, width := utf8.DecodeLastRuneInString(text[:pos])
		pos, v = pos-width, v|skipContextChar
	}
	prog, err := p.getProgram(v)
	if err != nil {
		return nil, err
	}
	m := prog.re.FindStringSubmatchIndex(text[pos:])
	if m == nil {
		return nil, nil
	}
	if v&skipContextChar != 0 {
		_, width := utf8.DecodeRuneInString(text[pos+m[0]:])
		m[0] += width
	}
	end := len(text)
	for _, group := range slices.Backward(prog.newlineGroups) {
		if m[2*group] >= 0 {
			end = len(text) - 1
		}
		m = slices.Delete(m, 2*group, 2*group+2)
	}
	for i := range m {
		if m[i] >= 0 {
			m[i] = min(pos+m[i], end)
		}
	}
	return m, nil
}
