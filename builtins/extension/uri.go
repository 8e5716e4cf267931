package extension

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/yosida95/uritemplate/v3"
)

// The reserved characters of RFC 3986. The first three separate a URI's components.
const (
	componentDelimiters = "/?#"
	otherDelimiters     = ":[]@!$&'()*+,;="
)

func isUnreserved(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte("-._~", b) >= 0
}

// NormalizeURI returns the same string for URIs that differ only in the case of the
// scheme or in percent-encoding, such as shop://menü and shop://men%c3%bc.
func NormalizeURI(uri string) string {
	if scheme, rest, ok := strings.Cut(uri, ":"); ok {
		uri = strings.ToLower(scheme) + ":" + rest
	}
	return normalizeEncoding(uri, componentDelimiters+otherDelimiters)
}

// normalizeEncoding decodes the percent-encoded unreserved characters of text. It percent-encodes
// every other byte in upper case, except for unencoded bytes that are in delimiters.
func normalizeEncoding(text, delimiters string) string {
	var normalized strings.Builder
	for i := 0; i < len(text); i++ {
		b := text[i]
		isDelimiter := strings.IndexByte(delimiters, b) >= 0
		if b == '%' && i+2 < len(text) {
			if decoded, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				b, i = decoded[0], i+2
			}
		}
		if isDelimiter || isUnreserved(b) {
			normalized.WriteByte(b)
		} else {
			fmt.Fprintf(&normalized, "%%%02X", b)
		}
	}
	return normalized.String()
}

// MatchURITemplate returns the variables for which template expands to a URI
// equivalent to uri, or nil if there are none. RFC 6570 requires a value's reserved
// characters to be percent-encoded, but clients send a+b and 12:30 unencoded. If
// allowReserved is set, a value may hold those that the template does not use as separators.
func MatchURITemplate(template, uri string, allowReserved bool) uritemplate.Values {
	prefixLength := strings.IndexByte(template+"{", '{')
	prefix := NormalizeURI(template[:prefixLength])
	remainder, ok := strings.CutPrefix(NormalizeURI(uri), prefix)
	if !ok {
		return nil
	}
	normalized, separators := prefix, componentDelimiters+","
	for _, part := range strings.Split(template[prefixLength:], "{")[1:] {
		expression, literal, _ := strings.Cut(part, "}")
		literal = normalizeEncoding(literal, componentDelimiters+otherDelimiters)
		normalized += "{" + expression + "}" + literal
		separators += strings.ReplaceAll(literal, "%", "")
		if strings.HasPrefix(expression, ";") {
			separators += ";="
		} else if strings.IndexAny(expression, "?&") == 0 {
			separators += "&="
		}
	}
	parsed, err := uritemplate.New(normalized)
	if err != nil { // Tool.ValidateDeclaration has accepted the template, so it was changed by masking
		return nil
	}
	if allowReserved {
		remainder = normalizeEncoding(remainder, separators)
	}
	return parsed.Match(prefix + remainder)
}
