package redact

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// minIdentifierLength excludes short identifiers, which would often match by chance.
	minIdentifierLength = 3
	// minSubstringMatchLength is the minimum length of an identifier that also matches inside a word.
	minSubstringMatchLength = 8
)

// IdentifierMasker masks what a [StrictMasker] masks, and also registered identifiers, which match no pattern. It is not
// safe for concurrent use.
type IdentifierMasker struct {
	strict              *StrictMasker
	identifierByVariant map[string]string // keyed by each encoding of the identifier
	variantLengths      []int             // distinct, in ascending order
	isFirstByte         [256]bool
}

// NewIdentifierMasker returns a masker with no registered identifiers.
func (s *StrictMasker) NewIdentifierMasker() *IdentifierMasker { return &IdentifierMasker{strict: s} }

// AddIdentifier registers id, along with its URL-escaped and quoted encodings.
func (k *IdentifierMasker) AddIdentifier(id string) {
	if len(id) < minIdentifierLength || k.identifierByVariant[id] == id {
		return
	}
	if k.identifierByVariant == nil {
		k.identifierByVariant = map[string]string{}
	}
	quoted := strconv.Quote(id)
	escaped := url.QueryEscape(id)
	for _, variant := range slices.Compact([]string{id, quoted[1 : len(quoted)-1], url.PathEscape(id), escaped, strings.ReplaceAll(escaped, "+", "%20")}) {
		k.addVariant(variant, id)
		// Patterns are masked before identifiers, and one may match a substring of id.
		k.addVariant(k.strict.MaskText(variant), id)
	}
}

func (k *IdentifierMasker) addVariant(variant, id string) {
	k.identifierByVariant[variant], k.isFirstByte[variant[0]] = id, true
	if i, found := slices.BinarySearch(k.variantLengths, len(variant)); !found {
		k.variantLengths = slices.Insert(k.variantLengths, i, len(variant))
	}
}

// UnmaskText is [StrictMasker.UnmaskText], and also registers each original value. This prevents a caller from recovering
// a value by passing its pseudonym to a tool that echoes its input.
func (k *IdentifierMasker) UnmaskText(text string) string {
	return replaceMatches(text, findPseudonym, func(pseudonym string) string {
		value := k.strict.decryptPseudonym(pseudonym)
		if value != pseudonym {
			k.AddIdentifier(value)
		}
		return value
	})
}

// MaskText is [StrictMasker.MaskText], and replaces each known identifier with its pseudonym.
func (k *IdentifierMasker) MaskText(text string) string {
	text = k.strict.MaskText(text)
	if k.identifierByVariant == nil {
		return text
	}
	return replaceMatches(text, k.findIdentifier, func(variant string) string { return k.strict.GetPseudonym(k.identifierByVariant[variant]) })
}

// findIdentifier returns the range of the leftmost, longest identifier that does not split a pseudonym.
func (k *IdentifierMasker) findIdentifier(text string) (start, end int) {
	for start = 0; start < len(text); start++ {
		pseudonymEnd := findPseudonymEnd(text, start)
		if k.isFirstByte[text[start]] {
			for _, length := range slices.Backward(k.variantLengths) {
				if end = start + length; end > len(text) || end < pseudonymEnd || k.identifierByVariant[text[start:end]] == "" {
					continue
				}
				if length >= minSubstringMatchLength || isWordStart(text, start) && !alnum.matchesAt(text, end) {
					return start, end
				}
			}
		}
		start = max(start, pseudonymEnd-1)
	}
	return 0, 0
}

// findPseudonymEnd returns the end index of the pseudonym candidate that starts at i, or 0 if there is
// none.
func findPseudonymEnd(text string, i int) int {
	prefix := text[i:min(len(text), i+len(accountKind)+1)] // accountKind is the longest kind
	if underscoreOffset := strings.IndexByte(prefix, '_'); underscoreOffset > 0 {
		if start, end := findPseudonymAt(text, i+underscoreOffset); start == i {
			return end
		}
	}
	return 0
}
