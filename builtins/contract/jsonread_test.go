package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// Valid and invalid inputs alternate, so that a pooled reader is reused after an error.
func TestParseJSON(t *testing.T) {
	for _, test := range []struct{ input, expected string }{
		{`{"a": [1, `, "invalid JSON at line 1"},
		{`{"a": 1, "b": [], "a": 2.0}`, `{"a": 2.0, "b": []}`},
		{"1\n2", "invalid JSON at line 2, column 1"},
		{`["a\ud83db", "\ud83d\ude00\n"]`, "[\"a\uFFFDb\", \"😀\\n\"]"},
		{`{[]: 1}`, "invalid JSON at line 1, column 2"},
		{"123456789012345678901234567890", "123456789012345678901234567890"},
		{"[[[[1]]]]", "nested more than 2 deep"},
		{"[[[[1]]]", "invalid JSON at line 1"},
		{"\"\xff\"", "byte 0xFF is not valid UTF-8"},
	} {
		v, err := contract.ParseJSON(test.input, dialect.Limits{Nesting: 2})
		if actual := fmt.Sprint(v, err); !strings.Contains(actual, test.expected) {
			t.Errorf("ParseJSON(%q): got %s, expected %s", test.input, actual, test.expected)
		}
	}
}
