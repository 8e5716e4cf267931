// Package redact masks sensitive values in the strings that a host outputs. [SecretMasker] masks values that the
// host knows, and [StrictMasker] masks values that it recognizes by pattern.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// SecretMasker masks a fixed set of values. It is safe for concurrent use. A nil pointer masks nothing.
type SecretMasker struct {
	variants []secretVariant // sorted by descending length
}

// A secretVariant is one encoding of a secret, and the placeholder that replaces it.
type secretVariant struct{ text, placeholder string }

// NewSecretMasker returns a masker for values, which are keyed by name, or nil if all
// of them are empty.
func NewSecretMasker(values map[string]string) *SecretMasker {
	var variants []secretVariant
	seen := map[string]bool{"": true}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] == "" {
			continue
		}
		placeholder := "[secret " + name + "]"
		// The placeholder maps to itself, so that a value such as "secret" is not matched inside it.
		for _, text := range append(listEncodings(values[name]), placeholder) {
			if !seen[text] {
				seen[text] = true
				variants = append(variants, secretVariant{text, placeholder})
			}
		}
	}
	if variants == nil {
		return nil
	}
	slices.SortStableFunc(variants, func(a, b secretVariant) int { return cmp.Compare(len(b.text), len(a.text)) })
	return &SecretMasker{variants}
}

// MaskText replaces each secret in text with "[secret NAME]". It also matches the secret with whitespace
// trimmed, quoted for JSON or Starlark, URL-escaped, or base64-encoded. A secret inside a longer one is
// replaced as part of that one, and two overlapping secrets are both replaced.
func (s *SecretMasker) MaskText(text string) string {
	if s == nil {
		return text
	}
	type occurrence struct {
		secretVariant
		index int
	}
	var occurrences []occurrence // the next occurrence of each variant that still has one
	for _, variant := range s.variants {
		if index := strings.Index(text, variant.text); index >= 0 {
			occurrences = append(occurrences, occurrence{variant, index})
		}
	}
	if occurrences == nil {
		return text
	}
	var out strings.Builder
	processedLength := 0
	for len(occurrences) > 0 {
		firstIndex := 0
		for i, current := range occurrences {
			if current.index < occurrences[firstIndex].index {
				firstIndex = i
			}
		}
		current := &occurrences[firstIndex]
		end := current.index + len(current.text)
		if end > processedLength {
			out.WriteString(text[processedLength:max(processedLength, current.index)])
			out.WriteString(current.placeholder)
			processedLength = end
		}
		searchStart := max(end, processedLength-len(current.text)+1)
		if index := strings.Index(text[searchStart:], current.text); index >= 0 {
			current.index = searchStart + index
		} else {
			occurrences = slices.Delete(occurrences, firstIndex, firstIndex+1)
		}
	}
	out.WriteString(text[processedLength:])
	return out.String()
}

// listEncodings returns the common encodings of value. The result may contain duplicates.
func listEncodings(value string) []string {
	var encodings []string
	for _, plaintext := range []string{value, strings.TrimSpace(value)} {
		encodings = slices.Concat(encodings, []string{plaintext}, listQuotedEncodings(plaintext), listURLEncodings(plaintext), listBase64Encodings(plaintext))
	}
	return encodings
}

func listQuotedEncodings(value string) []string {
	stripQuotes := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	htmlSafeJSON, _ := json.Marshal(value) // A string always encodes.
	var buf strings.Builder
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	plainJSON := stripQuotes(strings.TrimSpace(buf.String()))

	var asciiJSON []byte // with non-ASCII characters escaped, as by Python's json.dumps
	for _, codeUnit := range utf16.Encode([]rune(plainJSON)) {
		if codeUnit < utf8.RuneSelf {
			asciiJSON = append(asciiJSON, byte(codeUnit))
		} else {
			asciiJSON = fmt.Appendf(asciiJSON, `\u%04x`, codeUnit)
		}
	}
	return []string{
		plainJSON, stripQuotes(string(htmlSafeJSON)), string(asciiJSON), strings.ReplaceAll(plainJSON, "/", `\/`),
		stripQuotes(strconv.Quote(value)), // Starlark uses the same escapes as Go.
	}
}

func listURLEncodings(value string) []string {
	query := url.QueryEscape(value)
	component := strings.ReplaceAll(query, "+", "%20")
	return []string{
		query, component, strings.ReplaceAll(component, "%2F", "/"), url.PathEscape(value), url.User(value).String(),
	}
}

const (
	minBase64Length  = 8  // A shorter base64 fragment would match unrelated text by chance.
	base64LineLength = 76 // The base64 command wraps its output at this column.
)

// listBase64Encodings returns value in base64, both alone and as a substring of a longer input such as
// "user:value", where it may start at any of the three byte offsets of a block.
func listBase64Encodings(value string) []string {
	var encodings []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		encodedValue := encoding.EncodeToString([]byte(value))
		fragments := []string{strings.TrimRight(encodedValue, "=")}
		for offset := range 3 {
			shifted := encoding.EncodeToString(append(make([]byte, offset), value...))
			// The characters in [start, end) do not depend on the bytes adjacent to value.
			if start, end := (8*offset+5)/6, 8*(offset+len(value))/6; start < end {
				fragments = append(fragments, shifted[start:end])
			}
		}
		for line := range slices.Chunk([]byte(encodedValue[:8*len(value)/6]), base64LineLength) {
			fragments = append(fragments, string(line))
		}
		fragments = slices.DeleteFunc(fragments, func(fragment string) bool { return len(fragment) < minBase64Length })
		encodings = append(append(encodings, encodedValue), fragments...)
	}
	return encodings
}
