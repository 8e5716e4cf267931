package redact

import "strings"

// findPrivateKey returns the range of a PEM or PGP private key, including its header and footer. For a
// truncated key, it returns the range of the part that is present.
func findPrivateKey(text string) (start, end int) {
	const dashes, beginMarker, maxPEMLabelLength = "-----", "-----BEGIN ", 40
	for i := range iterateIndexes(text, "PRIVATE KEY") {
		searchStart := max(0, i-maxPEMLabelLength)
		markerOffset := strings.LastIndex(text[searchStart:i], beginMarker)
		body, ok := strings.CutPrefix(strings.TrimPrefix(text[i+len("PRIVATE KEY"):], " BLOCK"), dashes)
		if markerOffset < 0 || !ok {
			continue
		}
		start, end = searchStart+markerOffset, len(text)-len(body)

		// In a diff, each line may start with an additional "-".
		_, footer, _ := strings.Cut(body, dashes)
		if footer = strings.TrimLeft(footer, "-"); strings.HasPrefix(footer, "END ") {
			if length := strings.Index(footer[:min(len(footer), maxPEMLabelLength)], dashes); length >= 0 {
				return start, len(text) - len(footer) + length + len(dashes)
			}
		}
		if length := measureBase64Lines(body); length > 0 {
			return start, end + length
		}
	}
	return 0, 0
}

// measureBase64Lines returns the total length of the base64 lines at the start of text.
func measureBase64Lines(text string) (length int) {
	const minLineLength = 16
	for {
		lineStart := len(text) - len(strings.TrimLeft(text[length:], " \t\r\n\\"))
		if !hasRun(text[lineStart:], minLineLength, base64Char) {
			return length
		}
		length = skipRun(text, lineStart, base64Char)
	}
}

// findURLPassword returns the range of the password in scheme://user:password@host. Users often leave "@",
// "/", "?" and "#" unescaped in passwords, so the match may contain them.
func findURLPassword(text string) (start, end int) {
	for i := range iterateIndexes(text, "://") {
		urlStart := i + len("://")
		urlEnd := urlStart
		for urlEnd < len(text) && !urlDelimiter.containsByte(text[urlEnd]) && (text[urlEnd] != ':' || !strings.HasPrefix(text[urlEnd:], "://")) {
			urlEnd++
		}
		user, afterUser, _ := strings.Cut(text[urlStart:urlEnd], ":")
		if !strings.Contains(afterUser, "@") || strings.ContainsAny(user, "/?#") {
			continue
		}
		authority := afterUser
		if authorityEnd := strings.IndexAny(afterUser, "/?#"); authorityEnd >= 0 {
			authority = afterUser[:authorityEnd]
		}
		atSignIndex := strings.LastIndexByte(authority, '@')
		isPort := authority != "" && skipRun(authority, 0, digit) == len(authority)
		if atSignIndex < 0 && !isPort && !strings.HasPrefix(user, "[") {
			atSignIndex = strings.IndexByte(afterUser, '@')
		}
		if atSignIndex > 0 {
			return urlEnd - len(afterUser), urlEnd - len(afterUser) + atSignIndex
		}
	}
	return 0, 0
}

// findAuthorization returns the range of the credentials in an Authorization header. They have no minimum
// length.
func findAuthorization(text string) (start, end int) {
	for i := skipToZ(text, 0); i < len(text); i = skipToZ(text, i+1) {
		nameEnd := min(len(text), i+len("zation"))
		if !hasSuffixFold(text[:nameEnd], "authorization") {
			continue
		}
		schemeStart := skipRun(text, nameEnd, separator)
		if !strings.ContainsAny(text[nameEnd:schemeStart], ":=") {
			continue
		}
		schemeEnd := skipRun(text, schemeStart, letter)
		scheme := text[schemeStart:schemeEnd]
		isKnownScheme := strings.EqualFold(scheme, "bearer") || strings.EqualFold(scheme, "basic") || strings.EqualFold(scheme, "token")
		if !isKnownScheme || !strings.HasPrefix(text[schemeEnd:], " ") {
			continue
		}
		start = len(text) - len(strings.TrimLeft(text[schemeEnd:], " "))
		if end = skipRun(text, start, tokenChar); end > start {
			return start, end
		}
	}
	return 0, 0
}

// skipToZ returns the index of the first "z" or "Z" at or after i, or len(text). It searches in 256-byte
// windows, so that a missing letter does not cause a scan of the whole text on each call.
func skipToZ(text string, i int) int {
	for ; i < len(text); i += 256 {
		window := text[i:min(len(text), i+256)]
		// Converted to uint, -1 (not found) is the maximum value, so min ignores it.
		if offset := int(min(uint(strings.IndexByte(window, 'z')), uint(strings.IndexByte(window, 'Z')))); offset >= 0 {
			return i + offset
		}
	}
	return len(text)
}

// findJWT finds a JSON web token, whose first part is `{"` in base64.
func findJWT(text string) (start, end int) {
	for i := range iterateIndexes(text, "J") {
		if start = i - 2; start < end || text[start:i] != "ey" || !isWordStart(text, start) {
			continue
		}
		end = skipRun(text, start, urlSafeOrDot)
		if token := text[start:end]; len(token) >= 20 && strings.Count(token, ".") >= 2 {
			return start, start + len(strings.TrimRight(token, "."))
		}
	}
	return 0, 0
}

// A tokenPattern matches prefix followed by at least minBodyLength bytes of bodyClass.
type tokenPattern struct {
	prefix        string
	minBodyLength int
	bodyClass     byteClass
}

// minTokenLength is a lower bound on the length of any token that a tokenFinder matches.
const minTokenLength = 15

// A tokenFinder indexes token patterns by the first byte of their prefix.
type tokenFinder [128][]tokenPattern

func newTokenFinder() *tokenFinder {
	finder := new(tokenFinder)
	addPatterns := func(prefixes string, minBodyLength int, bodyClass byteClass) {
		for prefix := range strings.FieldsSeq(prefixes) {
			finder[prefix[0]] = append(finder[prefix[0]], tokenPattern{prefix, minBodyLength, bodyClass})
		}
	}
	addPatterns("AKIA ASIA ABIA ACCA", 16, upperAlnum)                                               // AWS
	addPatterns("ghp_ gho_ ghu_ ghs_ ghr_", 20, alnum)                                               // GitHub
	addPatterns("github_pat_", 22, wordChar)                                                         // GitHub
	addPatterns("glpat- gldt- glrt- glptt- glcbt- gloas- glft- glsoat- glagent-", 20, urlSafeOrDot)  // GitLab
	addPatterns("xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-", 10, urlSafe)                // Slack
	addPatterns("hooks.slack.com/services/ hooks.slack.com/workflows/", 20, base64Char)              // Slack
	addPatterns("sk-ant- sk-proj- sk-svcacct- sk-admin-", 16, urlSafe)                               // Anthropic, OpenAI
	addPatterns(ambiguousPrefix, 20, urlSafe)                                                        // OpenAI and others
	addPatterns("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", 10, alnum)                             // Stripe
	addPatterns("AIza GOCSPX-", 24, urlSafe)                                                         // Google
	addPatterns("ya29.", 20, urlSafeOrDot)                                                           // Google
	addPatterns("npm_ hf_ dop_v1_ doo_v1_ shpat_ shpss_ shpca_ lin_api_ AGE-SECRET-KEY-", 30, alnum) // npm and others
	addPatterns("pypi-AgE dckr_pat_ hvs.", 24, urlSafe)                                              // PyPI, Docker, Vault
	addPatterns("SG.", 60, urlSafeOrDot)                                                             // SendGrid
	return finder
}

// ambiguousPrefix is also a prefix of ordinary names, so the token body must satisfy isLikelyRandom.
const ambiguousPrefix = "sk-"

// findToken returns the range of the first token that has a known prefix or follows a known label.
func (f *tokenFinder) findToken(text string) (start, end int) {
	for i := findNextRun(text, 0, minTokenLength, tokenChar); i >= 0; i = findNextRun(text, i, minTokenLength, tokenChar) {
		for ; tokenChar.matchesAt(text, i); i++ {
			if separator.matchesAt(text, i-1) && !separator.containsByte(text[i]) && isNamedToken(text, i) {
				return i, findTokenEnd(text, i, tokenChar)
			}
			if patterns := f[text[i]]; patterns != nil && isWordStart(text, i) {
				for _, pattern := range patterns {
					if pattern.matchesStart(text[i:]) {
						return i, findTokenEnd(text, i+len(pattern.prefix), pattern.bodyClass)
					}
				}
			}
		}
	}
	return 0, 0
}

func (p tokenPattern) matchesStart(text string) bool {
	body, ok := strings.CutPrefix(text, p.prefix)
	return ok && hasRun(body, p.minBodyLength, p.bodyClass) && (p.prefix != ambiguousPrefix || isLikelyRandom(body))
}

func isNamedToken(text string, start int) bool {
	return endsWithLabel(text[:start], "bearer", "secret_access_key", "secretaccesskey", "secret access key", "secret_key",
		"session_token", "sessiontoken", "security-token", "access_token", "refresh_token", "authtoken", "private-token",
		"api_key", "api-key", "apikey", "accountkey", "client_secret",
	) && hasRun(text[start:], minTokenLength, tokenChar) && isLikelyRandom(text[start:])
}

// findTokenEnd returns the end index of the run of bodyClass at start, excluding trailing periods.
func findTokenEnd(text string, start int, bodyClass byteClass) int {
	return len(strings.TrimRight(text[:skipRun(text, start, bodyClass)], "."))
}

// hasRun reports whether text starts with length bytes of class.
func hasRun(text string, length int, class byteClass) bool {
	return len(text) >= length && skipRun(text[:length], 0, class) == length
}

// isLikelyRandom reports whether the token at the start of text contains a digit or 20 consecutive letters,
// which distinguishes it from a sequence of words.
func isLikelyRandom(text string) bool {
	text = text[:min(len(text), 64)]
	text = text[:skipRun(text, 0, tokenChar)]
	return findNextRun(text, 0, 1, digit) >= 0 || findNextRun(text, 0, 20, letter) >= 0
}
