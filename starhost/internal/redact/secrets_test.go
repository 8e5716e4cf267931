package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"go.starlark.net/syntax"
	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/starhost/internal/redact"
)

func ExampleSecretMasker() {
	masker := redact.NewSecretMasker(map[string]string{"TOKEN": "open sesame"})
	fmt.Println(masker.MaskText("open sesame, /?q=open+sesame"))
	// Output: [secret TOKEN], /?q=[secret TOKEN]
}

func TestNewSecretMaskerReturnsNilForEmptyValues(t *testing.T) {
	if masker := redact.NewSecretMasker(map[string]string{"EMPTY": ""}); masker != nil || masker.MaskText("text") != "text" {
		t.Errorf("NewSecrets: got %v, expected nil", masker)
	}
}

func TestMaskReplacesSecrets(t *testing.T) {
	masker := redact.NewSecretMasker(map[string]string{
		"SHORT": "abcd", "LONG": "abcdefgh", "NEXT": "ghijkl", "WORD": "secret", "LINE": "from-a-file\n", "ODD": "pä/ss 😀",
	})
	for text, expected := range map[string]string{
		"abcd abcdefgh abcd":      "[secret SHORT] [secret LONG] [secret SHORT]",
		"abcdefghijkl!":           "[secret LONG][secret NEXT]!",
		"secretsecret":            "[secret WORD][secret WORD]",
		"<from-a-file>":           "<[secret LINE]>",
		`p\u00e4/ss \ud83d\ude00`: "[secret ODD]",
		`pä\/ss 😀`:                "[secret ODD]",
		"nothing here":            "nothing here",
	} {
		if actual := masker.MaskText(text); actual != expected || masker.MaskText(actual) != actual {
			t.Errorf("Mask(%q): got %q, and %q when masked again, expected %q", text, actual, masker.MaskText(actual), expected)
		}
	}
	if allocs := testing.AllocsPerRun(10, func() { masker.MaskText("nothing here") }); allocs > 0 {
		t.Errorf("Mask of text without secrets: got %v allocations, expected 0", allocs)
	}
}

func TestMaskReplacesEncodedSecrets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringN(8, 100, -1).Draw(t, "value")
		masker := redact.NewSecretMasker(map[string]string{"K": value})
		asJSON, _ := json.Marshal(value)
		asStarlark := syntax.Quote(value, false)
		for _, text := range []string{
			value, string(asJSON[1 : len(asJSON)-1]), asStarlark[1 : len(asStarlark)-1], url.QueryEscape(value),
			url.PathEscape(value), base64.StdEncoding.EncodeToString([]byte(value)),
			base64.RawURLEncoding.EncodeToString([]byte(value)),
		} {
			if actual := masker.MaskText(text); actual != "[secret K]" {
				t.Fatalf("Mask(%q): got %q, expected [secret K]", text, actual)
			}
		}
		user := rapid.StringMatching(`[a-z]{0,2}:`).Draw(t, "user")
		actual := masker.MaskText(base64.StdEncoding.EncodeToString([]byte(user + value + "\n")))
		if remainder := strings.ReplaceAll(actual, "[secret K]", ""); len(remainder) > 9 {
			t.Fatalf("Mask of a secret inside longer base64: got %q, expected at most 9 unmasked bytes", actual)
		}
	})
}

func TestMaskReplacesSecretInWrappedBase64(t *testing.T) {
	value := "x" + makeTokenBody(98)
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	actual := redact.NewSecretMasker(map[string]string{"K": value}).MaskText(encoded[:76] + "\n" + encoded[76:])
	if actual != "[secret K]\n[secret K]" {
		t.Errorf("got %q, expected [secret K] on each line", actual)
	}
}

func FuzzSecretMasker(f *testing.F) {
	f.Add("abab", "ba", "xababab")
	f.Fuzz(func(t *testing.T, firstSecret, secondSecret, text string) {
		actual := redact.NewSecretMasker(map[string]string{"A": firstSecret, "B": secondSecret}).MaskText(text + firstSecret + secondSecret + text)
		for segment := range strings.SplitSeq(strings.ReplaceAll(actual, "[secret B]", "[secret A]"), "[secret A]") {
			if firstSecret != "" && strings.Contains(segment, firstSecret) || secondSecret != "" && strings.Contains(segment, secondSecret) {
				t.Fatalf("got %q, expected no unmasked secret", actual)
			}
		}
	})
}

func BenchmarkSecretMasker(b *testing.B) {
	runMaskBenchmark(b, redact.NewSecretMasker(map[string]string{"A": "ghp_" + makeTokenBody(36), "B": "ann@example.com", "C": "pa/ss word"}).MaskText)
}
