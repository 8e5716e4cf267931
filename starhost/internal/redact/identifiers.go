package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func findEmail(text string) (start, end int) { return findEmailWithSeparator(text, "@") }

func findEscapedEmail(text string) (start, end int) { return findEmailWithSeparator(text, "%40") }

func findEmailWithSeparator(text, atSign string) (start, end int) {
	for i := range iterateIndexes(text, atSign) {
		domainStart := i + len(atSign)
		if domainLength := measureDomain(text[domainStart:]); domainLength > 0 {
			if start := findLocalPartStart(text[:i]); start < i {
				return start, domainStart + domainLength
			}
		}
	}
	return 0, 0
}

// findLocalPartStart returns the start index of the e-mail local part at the end of text.
func findLocalPartStart(text string) int {
	i := len(text)
	for i > 0 {
		r, size := utf8.DecodeLastRuneInString(text[:i])
		switch {
		case hasSuffixFold(text[:i], "%2b"):
			size = len("%2b")
		case r == '\'' && letter.matchesAt(text, i-2): // as in o'brien
		case endsWithEscape(text[:i]), !isNameLetter(r) && !strings.ContainsRune("0123456789._+-", r):
			size = 0
		}
		if size == 0 {
			break
		}
		i -= size
	}
	return len(text) - len(strings.TrimLeft(text[i:], ".+-"))
}

// isNameLetter reports whether r is a letter that may occur in an e-mail address. It excludes East Asian
// scripts, in which no space separates an address from the surrounding words.
func isNameLetter(r rune) bool {
	return r < 0x2e80 && (unicode.IsLetter(r) || unicode.IsMark(r))
}

// measureDomain returns the length of the domain name at the start of text, or 0 if there is none.
func measureDomain(text string) int {
	version := strings.TrimPrefix(text, "v")
	if runLength := skipRun(version, 0, digit); runLength > 0 && strings.HasPrefix(version[runLength:], ".") && digit.matchesAt(version, runLength+1) {
		return 0 // pkg@1.2.3-rc.final
	}
	length := 0
	for labelStart := 0; ; labelStart++ {
		labelLength := measurePrefix(text[labelStart:], func(r rune) bool { return isNameLetter(r) || r == '-' || unicode.IsDigit(r) })
		if start, end := findPseudonymAt(text, labelStart+labelLength); end > 0 {
			text, labelLength = text[:start], start-labelStart // The pseudonym's kind prefix is not part of the domain.
		}
		if labelLength == 0 {
			break
		}
		if runLength := measurePrefix(text[labelStart:], isNameLetter); labelStart > 0 && strings.HasPrefix(text[labelStart:], "xn--") {
			length = labelStart + labelLength
		} else if labelStart > 0 && runLength >= 2 && !digit.matchesAt(text, labelStart+runLength) {
			length = labelStart + runLength
		}
		if labelStart += labelLength; !strings.HasPrefix(text[labelStart:], ".") {
			break
		}
	}
	switch text[strings.LastIndexByte(text[:length], '.')+1 : length] {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "service":
		return 0 // logo@2x.png, getty@tty1.service
	}
	return length
}

func measurePrefix(text string, isMatch func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, isMatch))
}

// isInDottedNumber reports whether text[start:end] is part of a longer number
// such as a fraction or an OID.
func isInDottedNumber(text string, start, end int) bool {
	return digit.matchesAt(text, start-2) && text[start-1] == '.' || digit.matchesAt(text, end+1) && text[end] == '.'
}

func findIPv4(text string) (start, end int) {
	for i := range iterateIndexes(text, ".") {
		if !digit.matchesAt(text, i+1) {
			continue
		}
		// An escape before the address may itself end in digits.
		for start = i - 1; start >= i-3 && digit.matchesAt(text, start); start-- {
			if !isWordStart(text, start) {
				continue
			}
			end = findIPv4End(text, start)
			if end > 0 && !alnum.matchesAt(text, end) && !isInDottedNumber(text, start, end) && !endsWithVersionLabel(text[:start]) {
				return start, end
			}
		}
	}
	return 0, 0
}

// endsWithVersionLabel reports whether text ends with a label that marks the following dotted number as a
// version, not an IPv4 address.
func endsWithVersionLabel(text string) bool {
	return endsWithLabel(text, "version") || strings.HasSuffix(text, "Chrome/") || strings.HasSuffix(text, "Edg/")
}

// findIPv4End returns the end index of the IPv4 address that starts at i, or 0 if there is none.
func findIPv4End(text string, i int) int {
	for octetNumber := 1; ; octetNumber++ {
		end := skipRun(text, i, digit)
		octet := text[i:end]
		if octet == "" || len(octet) > 3 || len(octet) > 1 && octet[0] == '0' || len(octet) == 3 && octet > "255" {
			return 0
		}
		if octetNumber == 4 {
			return end
		}
		if !strings.HasPrefix(text[end:], ".") {
			return 0
		}
		i = end + 1
	}
}

func findIPv6(text string) (start, end int) {
	for i := range iterateIndexes(text, ":") {
		if !hexDigit.matchesAt(text, i+1) && !strings.HasPrefix(text[i+1:], ":") {
			continue
		}
		for start = i; start >= i-4 && (start == i || hexDigit.matchesAt(text, start)); start-- {
			if isWordStart(text, start) && !followsHexGroup(text, start) {
				if end = findIPv6End(text, start); end > 0 {
					return start, end
				}
			}
		}
	}
	return 0, 0
}

// followsHexGroup reports whether text[i:] continues a sequence of colon-separated hex groups, as in a key
// fingerprint. It is false after a label such as "addr:".
func followsHexGroup(text string, i int) bool {
	if i == 0 || text[i-1] != ':' {
		return false
	}
	groupStart := skipRunBackward(text, i-1, hexDigit)
	return text[i] == ':' || !alnum.matchesAt(text, groupStart-1) && groupStart < i-1 || strings.HasSuffix(text[:groupStart], ":")
}

// findIPv6End returns the end index of the IPv6 address at start, or 0 if there is none. It rejects short
// forms that are more likely source code, such as a::b and x[1::2].
func findIPv6End(text string, start int) int {
	i, groupCount, maxGroupLength, isCompressed := start, 0, 0, false
	for groupCount < 8 {
		groupStart := i
		if !isCompressed && strings.HasPrefix(text[i:], "::") {
			isCompressed, i, groupStart = true, i+2, i+2
		} else if groupCount > 0 {
			if !strings.HasPrefix(text[i:], ":") {
				break
			}
			groupStart++
		}
		if end := findIPv4End(text, groupStart); end > 0 {
			i, groupCount = end, groupCount+2
			break
		}
		end := skipRun(text, groupStart, hexDigit)
		if end == groupStart || end-groupStart > 4 || alnum.matchesAt(text, end) {
			break
		}
		i, groupCount, maxGroupLength = end, groupCount+1, max(maxGroupLength, end-groupStart)
	}
	address := text[start:i]
	isLikelyAddress := address == "::1" || (maxGroupLength == 4 || groupCount >= 3) && strings.ContainsAny(address, "0123456789")
	if isComplete := !isCompressed && groupCount == 8 || isCompressed && groupCount < 8 && isLikelyAddress; !isComplete || alnum.matchesAt(text, i) {
		return 0
	}
	// One additional group may be a port or a word, but two indicate a longer hex sequence.
	if extraGroupEnd := skipRun(text, i+1, hexDigit); extraGroupEnd > i+1 && text[i] == ':' && hexDigit.matchesAt(text, extraGroupEnd+1) && text[extraGroupEnd] == ':' {
		return 0
	}
	return i
}

// findAccountID returns the range of a standalone 12-digit number, the format of an AWS account ID.
func findAccountID(text string) (start, end int) {
	const length = 12
	for runStart := findNextRun(text, 0, length, digit); runStart >= 0; runStart = findNextRun(text, end, length, digit) {
		end = skipRun(text, runStart, digit)
		start = end - length // Any preceding digits may belong to an escape sequence.
		if isWordStart(text, start) && !alnum.matchesAt(text, end) && !isInDottedNumber(text, start, end) &&
			!endsWithUUIDPrefix(text[:start]) && !isTimestamp(text[start:end], text[end:]) {
			return start, end
		}
	}
	return 0, 0
}

// endsWithUUIDPrefix reports whether text ends in all but the last group of a UUID.
func endsWithUUIDPrefix(text string) bool {
	const layout = "xxxxxxxx-xxxx-xxxx-xxxx-"
	if len(text) < len(layout) {
		return false
	}
	for i, char := range []byte(text[len(text)-len(layout):]) {
		if layout[i] == '-' && char != '-' || layout[i] == 'x' && !hexDigit.containsByte(char) {
			return false
		}
	}
	return true
}

// isTimestamp reports whether digits is a valid YYYYMMDDhhmm from 2000 to 2039, and followingText does not
// continue an ARN or a registry host name. One account ID in 50,000 has that form.
func isTimestamp(digits, followingText string) bool {
	isInRange := func(field, low, high string) bool { return low <= field && field <= high }
	return isInRange(digits[:4], "2000", "2039") && isInRange(digits[4:6], "01", "12") && isInRange(digits[6:8], "01", "31") &&
		digits[8:10] < "24" && digits[10:] < "60" && !strings.HasPrefix(followingText, ":") && !strings.HasPrefix(followingText, ".dkr.")
}
