package datadir

import (
	"strings"
)

const maxHistoryLines = 500

// A History holds the last 500 lines typed at a project's REPL.
type History struct {
	dataDir *DataDir
	root    string
}

// OpenHistory returns the history of the project at root.
func (d *DataDir) OpenHistory(root string) *History {
	return &History{dataDir: d, root: root}
}

// ReadLines returns the lines, oldest first.
func (h *History) ReadLines() ([]string, error) {
	data, err := h.dataDir.readProjectFile(h.root, "history")
	return strings.FieldsFunc(string(data), func(c rune) bool { return c == '\n' }), err
}

// AppendLine appends line. If two calls run concurrently, one line may be lost.
func (h *History) AppendLine(line string) error {
	lines, err := h.ReadLines()
	if err != nil {
		return err
	}
	path, err := h.dataDir.resolveProjectFile(h.root, "history", forWriting)
	if err != nil {
		return err
	}
	lines = append(lines[max(len(lines)+1-maxHistoryLines, 0):], line)
	return h.dataDir.replaceFile(path, []byte(strings.Join(lines, "\n")+"\n"))
}
