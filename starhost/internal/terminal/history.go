package terminal

import "strings"

// A lineHistory implements [term.History] for a [LineEditor].
type lineHistory struct {
	lines    []string // oldest first
	saveLine func(line string)
	// isLineCancelled points to the editor's flag. A line that Ctrl-C cancelled is not added.
	isLineCancelled *bool
}

func (h *lineHistory) Len() int        { return len(h.lines) }
func (h *lineHistory) At(i int) string { return h.lines[len(h.lines)-1-i] }

func (h *lineHistory) Add(line string) {
	if !*h.isLineCancelled && strings.TrimSpace(line) != "" && (h.Len() == 0 || h.At(0) != line) {
		h.lines = append(h.lines, line)
		h.saveLine(line)
	}
}
