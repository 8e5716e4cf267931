package dialect

import (
	"strings"

	"go.starlark.net/starlark"
)

var splitLinesSignature = DeclareSignature(`(keepends: bool = False) -> list[str]`)

// splitLines implements s.splitlines. A line ends in "\n", "\r\n" or "\r"; the
// interpreter's method recognizes only the first.
func splitLines(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	s, keepEnds := m.getText(), false
	if err := unpackNamedArgs(m.name, splitLinesSignature, args, kwargs, &keepEnds); err != nil {
		return nil, err
	}
	lines := make([]starlark.Value, 0, strings.Count(s, "\n")+1)
	for line := range strings.Lines(s) {
		for line != "" {
			end, nextLineStart := len(strings.TrimSuffix(line, "\n")), len(line)
			if i := strings.IndexByte(line, '\r'); i >= 0 {
				if end = i; line[i:] != "\r\n" {
					nextLineStart = i + 1
				}
			}
			if keepEnds {
				end = nextLineStart
			}
			lines, line = append(lines, starlark.String(line[:end])), line[nextLineStart:]
		}
	}
	return starlark.NewList(lines), nil
}
