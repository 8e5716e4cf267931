package redact_test

import (
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost/internal/redact"
)

func TestIdentifierMaskerMasksRegisteredIdentifiers(t *testing.T) {
	strict := redact.NewStrictMasker(nil)
	for _, testCase := range []struct{ id, text, expected string }{
		{"dev", `dev, a device, my-dev_2, "\ndev"`, `@, a device, my-@_2, "\n@"`},
		{"falcon-nine", "xfalcon-nine9", "x@9"},
		{`a "b"/c`, `a \"b\"/c a%20%22b%22%2Fc a+%22b%22%2Fc`, "@ @ @"},
		{"arn:aws:iam::123456789012:role/x", "(arn:aws:iam::123456789012:role/x)", "(@)"},
		{"ann@example.com/inbox", "see ann@example.com/inbox", "see @"},
		{"123456789012", "x123456789012", "x@"},
		{"ab", "ab", "ab"},
	} {
		known := strict.NewIdentifierMasker()
		known.AddIdentifier(testCase.id)
		expected := strings.ReplaceAll(testCase.expected, "@", strict.GetPseudonym(testCase.id))
		if actual := known.MaskText(testCase.text); actual != expected || known.MaskText(actual) != actual {
			t.Errorf("with identifier %q, Mask(%q): got %q, and %q when masked again, expected %q", testCase.id, testCase.text, actual, known.MaskText(actual), expected)
		}
	}
}

func TestIdentifierMaskerDoesNotMatchInsidePseudonyms(t *testing.T) {
	strict := redact.NewStrictMasker(nil)
	pseudonym := strict.GetPseudonym("ann@example.com")
	known := strict.NewIdentifierMasker()
	for _, id := range []string{"email", pseudonym[8:20], "ann"} {
		known.AddIdentifier(id)
	}
	if actual := known.MaskText("to ann@example.com"); actual != "to "+pseudonym {
		t.Errorf("got %q, expected the suffix %q", actual, pseudonym)
	}
}

func TestIdentifierMaskerRegistersUnmaskedValues(t *testing.T) {
	strict := redact.NewStrictMasker(nil)
	masked, known := "is "+strict.GetPseudonym("kestrel")+" up?", strict.NewIdentifierMasker()
	if unmasked := known.UnmaskText(masked); unmasked != "is kestrel up?" || known.MaskText(unmasked) != masked {
		t.Errorf("Unmask(%q): got %q, and %q when masked again, expected a round trip", masked, unmasked, known.MaskText(unmasked))
	}
}
