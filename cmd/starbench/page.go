package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// These marker lines delimit the report in a documentation page.
const (
	beginMarker = "<!-- starbench begin -->"
	endMarker   = "<!-- starbench end -->"
)

// readPage returns the contents of the file page before beginMarker and after endMarker.
func readPage(page string) (before, after string, err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), beginMarker)
	_, after, ok := strings.Cut(rest, endMarker)
	if !ok {
		return "", "", fmt.Errorf("%s: expected the line %s, and later %s", page, beginMarker, endMarker)
	}
	return before, after, nil
}

// writePage replaces the report in the file page, and writes the chart to an SVG file with the same base name.
func writePage(page string, r *report) error {
	before, after, err := readPage(page)
	if err != nil {
		return err
	}
	body := r.formatMarkdown()
	if svg := drawChart(r.comparisonResults); svg != "" {
		file := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
		if err := os.WriteFile(file, []byte(svg), 0o666); err != nil {
			return err
		}
		body = fmt.Sprintf("![%s](%s)\n\n%s", chartTitle, filepath.Base(file), body)
	}
	return os.WriteFile(page, []byte(before+beginMarker+"\n\n"+body+"\n"+endMarker+after), 0o666)
}
