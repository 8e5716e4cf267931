package redact

import (
	"iter"
	"strings"
)

// Each find function searches for an infrequent byte or a long run of one byte class, and then examines the
// adjacent bytes. This makes input without matches fast. Each examination is bounded by a constant or by
// the next candidate position, so the time is linear for any input.

// A byteClass is a bit set of ASCII characters.
type byteClass struct{ lowBits, highBits uint64 }

func (c byteClass) containsByte(b byte) bool {
	// A shift of 64 or more yields 0, so only the half that covers b contributes.
	return (c.lowBits>>b|c.highBits>>(b-64))&1 != 0
}

// matchesAt reports whether i is in range and text[i] is in c.
func (c byteClass) matchesAt(text string, i int) bool {
	return uint(i) < uint(len(text)) && c.containsByte(text[i])
}

const (
	digitBits = (1<<10 - 1) << '0'
	upperBits = (1<<26 - 1) << ('A' - 64)
	lowerBits = (1<<26 - 1) << ('a' - 64)
	wordBits  = upperBits | lowerBits | 1<<('_'-64)
)

var (
	digit        = byteClass{digitBits, 0}
	hexDigit     = byteClass{digitBits, 0x3f<<('A'-64) | 0x3f<<('a'-64)}
	letter       = byteClass{0, upperBits | lowerBits}
	alnum        = byteClass{digitBits, upperBits | lowerBits}
	upperAlnum   = byteClass{digitBits, upperBits}
	wordChar     = byteClass{digitBits, wordBits}
	urlSafe      = byteClass{digitBits | 1<<'-', wordBits}
	urlSafeOrDot = byteClass{digitBits | 1<<'-' | 1<<'.', wordBits}
	base32Char   = byteClass{0x3f << '2', lowerBits}
	base64Char   = byteClass{digitBits | 1<<'+' | 1<<'/' | 1<<'=', upperBits | lowerBits}
	// tokenChar is the set of characters that HTTP allows in a bearer token.
	tokenChar = byteClass{urlSafeOrDot.lowBits | base64Char.lowBits, wordBits | 1<<('~'-64)}
	// separator is the set of characters between a label and its value.
	separator = byteClass{1<<' ' | 1<<'\t' | 1<<'"' | 1<<'\'' | 1<<':' | 1<<'=' | 1<<'>', 1<<('\\'-64) | 1<<('['-64)}
	// urlDelimiter is the set of characters that terminate a URL in text.
	urlDelimiter = byteClass{1<<(' '+1) - 1 | 1<<'"' | 1<<'<' | 1<<'>', 1 << ('`' - 64)}
)

// skipRun returns the end index of the run of class that starts at i.
func skipRun(text string, i int, class byteClass) int {
	for class.matchesAt(text, i) {
		i++
	}
	return i
}

// skipRunBackward returns the start index of the run of class that ends at i.
func skipRunBackward(text string, i int, class byteClass) int {
	for class.matchesAt(text, i-1) {
		i--
	}
	return i
}

// iterateIndexes yields the index of each occurrence of substring in text.
func iterateIndexes(text, substring string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for offset := 0; ; offset++ {
			i := strings.Index(text[offset:], substring)
			if offset += i; i < 0 || !yield(offset) {
				return
			}
		}
	}
}

// findNextRun returns the start index of the first run of at least minLength bytes of class in
// text[offset:], or -1. It reads about one in every minLength bytes.
func findNextRun(text string, offset, minLength int, class byteClass) int {
	for offset+minLength <= len(text) {
		start := offset + minLength
		for start > offset && class.containsByte(text[start-1]) {
			start--
		}
		if start == offset {
			return offset
		}
		offset = start
	}
	return -1
}

// isWordStart reports whether index i of text is preceded by a non-alphanumeric byte or an escape sequence.
func isWordStart(text string, i int) bool {
	return !alnum.matchesAt(text, i-1) || endsWithEscape(text[:i])
}

// endsWithEscape reports whether text ends with an escape sequence such as \n, \u003c, %3A or an ANSI color
// code, whose last character is alphanumeric but not part of a word.
func endsWithEscape(text string) bool {
	length := len(text)
	switch {
	case length >= 2 && text[length-2] == '\\':
		return strings.IndexByte("nrt", text[length-1]) >= 0
	case length >= 3 && text[length-3] == '%', length >= 6 && text[length-6:length-2] == `\u00`:
		return hexDigit.containsByte(text[length-2]) && hexDigit.containsByte(text[length-1])
	case length >= 3 && text[length-1] == 'm':
		return strings.HasSuffix(strings.TrimRight(text[:length-1], "0123456789;"), "\x1b[")
	}
	return false
}

// endsWithLabel reports whether text ends with one of labels, ignoring case, followed by at least one
// separator.
func endsWithLabel(text string, labels ...string) bool {
	end := skipRunBackward(text, len(text), separator)
	if end == len(text) {
		return false
	}
	for _, label := range labels {
		if hasSuffixFold(text[:end], label) {
			return true
		}
	}
	return false
}

// hasSuffixFold is a case-insensitive [strings.HasSuffix]. suffix must be lowercase and end with a letter.
func hasSuffixFold(text, suffix string) bool {
	start := len(text) - len(suffix)
	return start >= 0 && text[len(text)-1]|0x20 == suffix[len(suffix)-1] && strings.EqualFold(text[start:], suffix)
}
