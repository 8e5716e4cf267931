package pyre

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// A translator rewrites a Python pattern in Go's syntax. It copies the syntax common to both, which
// Go's parser then validates.
type translator struct {
	remaining  string
	variant    variant
	flags      Flags
	flagStack  []Flags // the flags to restore at the end of each open group
	groupCount int

	out           strings.Builder
	newlineGroups []int
	hasDollar     bool
	hasClasses    bool
}

func translatePattern(source string, flags Flags, v variant) (*translator, error) {
	t := &translator{remaining: source, variant: v, flags: flags}
	if letters := formatGoFlags(flags); letters != "" {
		t.out.WriteString("(?" + letters + ")")
	}
	for t.remaining != "" {
		if err := t.translateToken(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// formatGoFlags returns the letters of the flags that Go's parser handles itself.
func formatGoFlags(flags Flags) string {
	var letters []byte
	for _, letter := range []byte("ims") {
		if flags&parseFlagLetter(letter) != 0 {
			letters = append(letters, letter)
		}
	}
	return string(letters)
}

func parseFlagLetter(letter byte) Flags {
	return [...]Flags{0, IgnoreCase, Multiline, DotAll, Unicode, Verbose, ASCII}[1+strings.IndexByte("imsuxa", letter)]
}

// consumePrefix removes prefix from the input, and reports whether it was present.
func (t *translator) consumePrefix(prefix string) (found bool) {
	t.remaining, found = strings.CutPrefix(t.remaining, prefix)
	return found
}

// consumeBytes removes and returns up to count bytes of input.
func (t *translator) consumeBytes(count int) string {
	consumed := t.remaining[:min(count, len(t.remaining))]
	t.remaining = t.remaining[len(consumed):]
	return consumed
}

func newUnsupportedError(feature, hint string) error {
	return fmt.Errorf("patterns run on Go's engine, which lacks %s; %s", feature, hint)
}

func newBackreferenceError() error {
	return newUnsupportedError("backreferences", "capture both parts and compare them in code")
}

func newPossessiveError() error {
	return newUnsupportedError("atomic groups and possessive repeats", "it never backtracks, so use the plain form")
}

func (t *translator) translateToken() error {
	switch c := t.consumeBytes(1); {
	case c == `\`:
		return t.translateEscape(false)
	case c == "[":
		return t.translateClass()
	case c == "(":
		return t.translateGroup()
	case c == ")" && len(t.flagStack) > 0:
		t.flags, t.flagStack = t.flagStack[len(t.flagStack)-1], t.flagStack[:len(t.flagStack)-1]
		t.out.WriteString(c)
	case c == "$" && t.flags&Multiline == 0:
		t.translateDollar()
	case c == "{" && strings.HasPrefix(t.remaining, ",") && strings.HasPrefix(strings.TrimLeft(t.remaining[1:], "0123456789"), "}"):
		t.out.WriteString("{0")
	case strings.ContainsAny(c, "*+?") && strings.HasPrefix(t.remaining, "+"):
		return newPossessiveError()
	case t.flags&Verbose != 0 && c == "#":
		_, t.remaining, _ = strings.Cut(t.remaining, "\n")
	case t.flags&Verbose != 0 && strings.ContainsAny(c, " \t\n\r\f\v"):
	default:
		t.out.WriteString(c)
	}
	return nil
}

// translateDollar writes the equivalent of Python's $, which also matches before a final newline.
func (t *translator) translateDollar() {
	t.hasDollar = true
	switch {
	case t.variant&dollarAnyLine != 0:
		t.out.WriteString(`(?m:$)`)
	case t.variant&dollarConsumesNewline != 0:
		t.groupCount++
		t.newlineGroups = append(t.newlineGroups, t.groupCount)
		t.out.WriteString(`(?:(?m:$)(\n)?\z)`)
	default:
		t.out.WriteString(`\z`)
	}
}

// translateGroup translates what follows an opening parenthesis.
func (t *translator) translateGroup() error {
	switch {
	case t.consumePrefix("?="), t.consumePrefix("?!"), t.consumePrefix("?<="), t.consumePrefix("?<!"):
		return newUnsupportedError("lookahead and lookbehind", "include the context in the match and capture the relevant part, or test the context in code")
	case t.consumePrefix("?P="), t.consumePrefix("?("):
		return newBackreferenceError()
	case t.consumePrefix("?>"):
		return newPossessiveError()
	case t.consumePrefix("?#"):
		var closed bool
		if _, t.remaining, closed = strings.Cut(t.remaining, ")"); !closed {
			return errors.New("missing ) after a comment")
		}
		return nil
	case t.consumePrefix("?P<"), t.consumePrefix("?<"):
		t.groupCount++
		t.out.WriteString("(?P<")
	case t.consumePrefix("?"):
		return t.translateInlineFlags()
	default:
		t.groupCount++
		t.out.WriteString("(")
	}
	t.flagStack = append(t.flagStack, t.flags)
	return nil
}

// translateInlineFlags translates the rest of (?on-off) or (?on-off:.
func (t *translator) translateInlineFlags() error {
	var enabled, disabled Flags
	for target := &enabled; t.remaining != ""; {
		switch c := t.consumeBytes(1); {
		case c == "-" && target == &enabled:
			target = &disabled
		case parseFlagLetter(c[0]) != 0:
			*target |= parseFlagLetter(c[0])
		case c == ":" || c == ")":
			if c == ":" {
				t.flagStack = append(t.flagStack, t.flags)
			}
			t.flags = (t.flags | enabled) &^ disabled
			if letters := strings.TrimSuffix(formatGoFlags(enabled)+"-"+formatGoFlags(disabled), "-"); letters != "" || c == ":" {
				t.out.WriteString("(?" + letters + c)
			}
			return nil
		default:
			return fmt.Errorf("got %q after (?, expected a flag from aimsux, : or P<name>", c)
		}
	}
	return errors.New("missing closing )")
}

// translateClass translates what follows an opening bracket.
func (t *translator) translateClass() error {
	t.out.WriteString("[")
	for _, first := range []string{"^", "]"} {
		if t.consumePrefix(first) {
			t.out.WriteString(first)
		}
	}
	for t.remaining != "" {
		c := t.consumeBytes(1)
		if c == `\` {
			if err := t.translateEscape(true); err != nil {
				return err
			}
			continue
		}
		if c == "[" {
			name := strings.TrimLeft(strings.TrimPrefix(t.remaining, ":"), "^abcdefghijklmnopqrstuvwxyz")
			if strings.HasPrefix(t.remaining, ":") && strings.HasPrefix(name, ":]") {
				c += t.consumeBytes(len(t.remaining) - len(name) + len(":]")) // a class such as [:alpha:]
			} else {
				c = `\[`
			}
		}
		t.out.WriteString(c)
		if c == "]" {
			break
		}
	}
	return nil
}

// translateEscape translates what follows a backslash.
func (t *translator) translateEscape(inClass bool) error {
	switch c := t.consumeBytes(1); {
	case c == "":
		return errors.New("the pattern ends in a backslash")
	case strings.ContainsAny(c, "wWdDsS"):
		return t.translateShorthandClass(c, inClass)
	case c == "Z" && !inClass:
		t.out.WriteString(`\z`)
	case c == "b" && inClass:
		t.out.WriteString(`\x08`)
	case c == "u":
		t.out.WriteString(`\x{` + t.consumeBytes(4) + "}")
	case c == "U":
		t.out.WriteString(`\x{` + t.consumeBytes(8) + "}")
	case c == "Q":
		return errors.New(`invalid escape sequence: \Q; quote text with re.escape`)
	case "1" <= c && c <= "9" && !inClass && !isOctal(c+t.remaining[:min(2, len(t.remaining))]):
		return newBackreferenceError()
	case c[0] >= utf8.RuneSelf:
		t.out.WriteString(c)
	default:
		t.out.WriteString(`\` + c)
	}
	return nil
}

func isOctal(digits string) bool { return len(digits) == 3 && strings.Trim(digits, "01234567") == "" }

// translateShorthandClass translates \w, \d, \s or one of their negations.
func (t *translator) translateShorthandClass(letter string, inClass bool) error {
	lower := strings.ToLower(letter)
	i := strings.Index("wds", lower)
	// Each set ends in a class, so that a following "-" does not start a range.
	set := [...]string{`\w`, `\d`, `[:space:]`}[i]
	if t.flags&ASCII == 0 {
		t.hasClasses = true
		if t.variant&unicodeClasses != 0 {
			set = [...]string{`_\pL\pN`, `\p{Nd}`, `\x{85}[:space:]\pZ`}[i]
		}
	}
	switch {
	case letter == lower && inClass:
		t.out.WriteString(set)
	case letter == lower:
		t.out.WriteString("[" + set + "]")
	case !inClass:
		t.out.WriteString("[^" + set + "]")
	default:
		// Classes cannot be nested, so a negated set is written as explicit ranges.
		negated, err := syntax.Parse("[^"+set+"]", syntax.Perl)
		if err != nil {
			return err
		}
		for ranges := negated.Rune; len(ranges) > 0; ranges = ranges[2:] {
			fmt.Fprintf(&t.out, `\x{%x}-\x{%x}`, ranges[0], ranges[1])
		}
	}
	return nil
}
