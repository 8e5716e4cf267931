package dialect

import (
	"errors"
	"strings"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// FindHint returns the hint for the interpreter's error message, or "".
func FindHint(message string) string {
	e := Error{Message: message}
	addErrorHint(&e)
	return e.Hint
}

// addErrorHint adds a hint to an error from the interpreter. Those errors are untyped, so they are matched by message.
func addErrorHint(e *Error) {
	hasSubstring := func(text string) bool { return strings.Contains(e.Message, text) }
	hasSuffix := func(text string) bool { return strings.HasSuffix(e.Message, text) }
	switch {
	case hasSubstring("cannot ") && (hasSuffix(" frozen list") || hasSuffix(" frozen hash table")):
		e.Message = strings.Replace(e.Message, "frozen hash table", "frozen dict or set", 1)
		e.Hint, e.cause = parser.StateHint+" To change a copy, use list(x) or dict(x).", errors.Join(ErrFrozen, e.cause)
	case errors.Is(e.cause, ErrFrozen):
		e.Hint = parser.StateHint
	case strings.HasPrefix(e.Message, "local variable ") && hasSuffix(" referenced before assignment"):
		e.Hint = "Assigning to a name makes it local to the function, so a function can't change an outer variable. " + parser.StateHint
	case hasSuffix("string value is not iterable"), hasSuffix("got string, want iterable"),
		hasSuffix("got string in sequence assignment"):
		e.Hint = "A string is not iterable. Use s.codepoints() for its characters, or s.split() or s.splitlines()."
	case strings.HasPrefix(e.Message, "dict has no ."):
		e.Hint = `Read a key as d["name"] or d.get("name"). A call's args are a dict, and so is a record that was stored.`
	case hasSuffix(": unexpected keyword arguments"):
		e.Hint = `Give the arguments by position, as in d.get("name", 0).`
	case hasSuffix("unknown binary op: string + int"), hasSuffix("unknown binary op: string + float"):
		e.Hint = `Convert the number with str(n), or write an f-string.`
	case hasSubstring("unknown binary op: ") && (hasSuffix(" bool") || hasSubstring("op: bool ")):
		e.Hint = "Convert a bool with int(x) for arithmetic, or with str(x) for text."
	case hasSubstring("module path has no member "):
		e.Hint = "It has join, dir, base, ext, is_abs, rel, inside and match. Functions that access the file system are in vis.fs."
	case hasSubstring("module time has no member sleep"):
		e.Hint = "Write vis.sleep(seconds)."
	case hasSubstring("unknown binary op: list ") && !hasSubstring("list +"):
		e.Hint = "Convert each list with set(items). The keys of a dict are a list."
	case hasSuffix(" during iteration"):
		e.Hint = "Loop over a copy: for x in list(items)."
	}
}
