package redact

import (
	"slices"
	"strings"
	"sync"
)

// redactedPlaceholder is the replacement for a key or token.
const redactedPlaceholder = "[redacted]"

// StrictMasker masks values that it recognizes by pattern. It is safe for concurrent use.
type StrictMasker struct {
	cipher sivCipher
	rules  []maskRule // in order of precedence
}

// A maskRule is a pattern, and the kind of replacement for its matches.
type maskRule struct {
	findMatch func(text string) (start, end int) // returns the first match; end is 0 if there is none
	kind      pseudonymKind                      // "" replaces the match with redactedPlaceholder
}

// NewStrictMasker returns a masker whose pseudonyms can be reversed by any masker with the same key. key should
// be 32 random bytes. If key is empty, a unique random key is generated.
func NewStrictMasker(key []byte) *StrictMasker {
	return &StrictMasker{cipher: newSIVCipher(key), rules: slices.Concat(getCredentialRules(), []maskRule{
		{findEmail, emailKind},
		{findEscapedEmail, emailKind},
		{findIPv6, ipv6Kind},
		{findIPv4, ipv4Kind},
		{findAccountID, accountKind},
	})}
}

// credentialRules is built on first use, since most processes need none.
var credentialRules struct {
	once  sync.Once
	rules []maskRule
}

func getCredentialRules() []maskRule {
	credentialRules.once.Do(func() {
		credentialRules.rules = []maskRule{{findMatch: findPrivateKey}, {findMatch: findURLPassword}, {findMatch: findAuthorization}, {findMatch: findJWT}, {findMatch: newTokenFinder().findToken}}
	})
	return credentialRules.rules
}

// MaskCredentials replaces private keys, passwords in URLs, Authorization headers and tokens of known
// formats with "[redacted]". It does not change identifiers.
func MaskCredentials(text string) string {
	for _, rule := range getCredentialRules() {
		text = replaceMatches(text, rule.findMatch, func(string) string { return redactedPlaceholder })
	}
	return text
}

// maxMaskPasses bounds the masking passes, so that the time is linear for any input. Realistic input
// reaches a fixed point in two passes.
const maxMaskPasses = 8

// MaskText replaces keys and tokens of known formats with "[redacted]", and e-mail addresses, IP addresses and
// 12-digit account IDs with pseudonyms. It is idempotent, and does not allocate if text has no match.
func (s *StrictMasker) MaskText(text string) string {
	// A replacement can create an adjacent match, so repeat until text is unchanged.
	for range maxMaskPasses {
		previousText := text
		for _, rule := range s.rules {
			text = s.applyRule(rule, text)
		}
		if text == previousText {
			break
		}
	}
	return text
}

func (s *StrictMasker) applyRule(rule maskRule, text string) string {
	return replaceMatches(text, rule.findMatch, func(match string) string {
		switch {
		case rule.kind == "":
			return redactedPlaceholder
		case s.UnmaskText(match) != match:
			return match // match contains a pseudonym, and pseudonyms are not nested.
		}
		return s.encryptPseudonym(rule.kind, match)
	})
}

// GetPseudonym returns the pseudonym of value, which may have any format. The result equals that of
// [StrictMasker.MaskText] if that replaces all of value. An empty value or a pseudonym is returned unchanged.
func (s *StrictMasker) GetPseudonym(value string) string {
	masked := s.MaskText(value)
	if masked == "" || masked == redactedPlaceholder {
		return masked
	}
	if start, end := findPseudonym(masked); start == 0 && end == len(masked) && s.decryptPseudonym(masked) != masked {
		return masked
	}
	return s.encryptPseudonym(idKind, value)
}

// UnmaskText replaces each pseudonym in text with its original value. A pseudonym that was modified, or created
// with another key, is left unchanged.
func (s *StrictMasker) UnmaskText(text string) string {
	return replaceMatches(text, findPseudonym, s.decryptPseudonym)
}

// replaceMatches replaces each match of findMatch in text with the result of getReplacement. It allocates
// only if a replacement differs from its match.
func replaceMatches(text string, findMatch func(string) (start, end int), getReplacement func(string) string) string {
	var out strings.Builder
	copiedLength := 0
	for offset := 0; ; {
		start, end := findMatch(text[offset:])
		if end == 0 {
			break
		}
		start, offset = offset+start, offset+end
		if replacement := getReplacement(text[start:offset]); replacement != text[start:offset] {
			if copiedLength == 0 {
				out.Grow(len(text) + len(replacement))
			}
			out.WriteString(text[copiedLength:start])
			out.WriteString(replacement)
			copiedLength = offset
		}
	}
	if copiedLength == 0 {
		return text
	}
	out.WriteString(text[copiedLength:])
	return out.String()
}
