package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Template is a parsed replacement string.
type Template []templateSegment

// A templateSegment is literal text followed by a group reference. A negative group means no reference.
type templateSegment struct {
	text  string
	group int
}

// FindGroupIndex returns the index of the group that name identifies, by name or by number.
func (p *Pattern) FindGroupIndex(name string) (int, error) {
	i, err := strconv.Atoi(name)
	if err != nil {
		if i = slices.Index(p.GroupNames, name); i > 0 {
			return i, nil
		}
	} else if 0 <= i && i < len(p.GroupNames) {
		return i, nil
	}
	expected := []string{fmt.Sprintf("0 to %d", len(p.GroupNames)-1)}
	for _, groupName := range p.GroupNames {
		if groupName != "" {
			expected = append(expected, groupName)
		}
	}
	return 0, fmt.Errorf("no such group: got %q, expected %s", name, strings.Join(expected, " or "))
}

// ParseTemplate parses a replacement string, in which \1 and \g<name> refer to groups.
func (p *Pattern) ParseTemplate(source string) (Template, error) {
	const letters, controls = `abfnrtv\`, "\a\b\f\n\r\t\v\\"
	var segments Template
	var text strings.Builder
	for {
		before, rest, found := strings.Cut(source, `\`)
		text.WriteString(before)
		if !found {
			return append(segments, templateSegment{text.String(), -1}), nil
		}
		if rest == "" {
			return nil, errors.New("the replacement ends in a backslash")
		}
		lookahead := rest[:min(3, len(rest))]
		var group string
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "g<"):
			if group, source, found = strings.Cut(rest[2:], ">"); !found || group == "" {
				return nil, errors.New(`the replacement has an unfinished \g<name>`)
			}
		case c == '0' || isOctal(lookahead):
			digits := len(lookahead) - len(strings.TrimLeft(lookahead, "01234567"))
			code, _ := strconv.ParseInt(rest[:digits], 8, 32) // one to three octal digits
			text.WriteRune(rune(code))
			source = rest[digits:]
		case '1' <= c && c <= '9':
			digits := min(2, len(lookahead)-len(strings.TrimLeft(lookahead, "0123456789")))
			group, source = rest[:digits], rest[digits:]
		case strings.IndexByte(letters, c) >= 0:
			text.WriteByte(controls[strings.IndexByte(letters, c)])
			source = rest[1:]
		case 'a' <= c|0x20 && c|0x20 <= 'z':
			return nil, fmt.Errorf(`the replacement has the unknown escape \%c; write \\ for a backslash, or pass a function`, c)
		default:
			text.WriteByte('\\')
			source = rest
		}
		if group != "" {
			i, err := p.FindGroupIndex(group)
			if err != nil {
				return nil, fmt.Errorf("in the replacement: %w", err)
			}
			segments = append(segments, templateSegment{text.String(), i})
			text.Reset()
		}
	}
}

// ExpandMatch calls write with each part of the replacement for m, and stops at the first error.
func (t Template) ExpandMatch(text string, m Match, write func(string) error) error {
	for _, segment := range t {
		err := write(segment.text)
		if err == nil && segment.group >= 0 {
			group, _ := m.GetGroup(text, segment.group)
			err = write(group)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
