package extension_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/starhost-dev/starhost/builtins/extension"
)

func TestErrorIsMatchesTargetWithOnlyCode(t *testing.T) {
	inner := extension.Errorf("not_found", "read note: %w", io.EOF)
	err := fmt.Errorf("call notes.get: %w", inner)
	for _, test := range []struct {
		name     string
		target   error
		expected bool
	}{
		{"same code", &extension.Error{Code: "not_found"}, true},
		{"same error", inner, true},
		{"cause", io.EOF, true},
		{"other code", &extension.Error{Code: "denied"}, false},
		{"no code", &extension.Error{}, false},
		{"nil pointer", (*extension.Error)(nil), false},
		{"code and message", &extension.Error{Code: "not_found", Message: inner.Message}, false},
		{"code and hint", &extension.Error{Code: "not_found", Hint: "Create it."}, false},
		{"code and cause", (&extension.Error{Code: "not_found"}).WithCause(io.EOF), false},
	} {
		if actual := errors.Is(err, test.target); actual != test.expected {
			t.Errorf("%s: got %t, expected %t", test.name, actual, test.expected)
		}
	}
	if errors.Is(&extension.Error{Message: "no code"}, &extension.Error{}) {
		t.Error("an error with an empty Code matched another")
	}
}

func TestErrorEncodesAsJSONAndString(t *testing.T) {
	err := (&extension.Error{
		Code: "failed", Message: "m", Hint: "h", Data: json.RawMessage("1"), File: "a.star", Line: 2, Column: 3, Source: "s",
		Trace: []extension.Frame{{Function: "f", File: "a.star", Line: 2, Column: 3}},
	}).WithCause(io.EOF)
	const expected = `{"code":"failed","message":"m","hint":"h","data":1,"file":"a.star","line":2,"column":3,"source":"s",` +
		`"trace":[{"function":"f","file":"a.star","line":2,"column":3}]}`
	if actual, encodeErr := json.Marshal(err); encodeErr != nil || string(actual) != expected {
		t.Errorf("json.Marshal: got %s, %v, expected %s", actual, encodeErr, expected)
	}
	if actual, expected := err.Error(), "a.star:2: m"; actual != expected {
		t.Errorf("Error: got %q, expected %q", actual, expected)
	}
}
