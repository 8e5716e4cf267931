package install

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A jsonFile is a JSON object that may contain comments and trailing commas. Edits replace
// ranges of its text, so all other bytes are preserved. The first error is stored in err,
// after which edits have no effect.
type jsonFile struct {
	text string
	root hujson.Value
	err  error
}

// A jsonPath locates a value. Each step is a member name (string) or an element index (int).
type jsonPath []any

func (p jsonPath) appendSteps(steps ...any) jsonPath { return slices.Concat(p, steps) }

func (p jsonPath) String() string {
	var text strings.Builder
	for _, step := range p {
		if name, ok := step.(string); ok {
			text.WriteString("." + name)
		} else {
			fmt.Fprintf(&text, "[%d]", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

const jsonWhitespace = " \t\r\n"

// parseJSONFile parses text. Empty or whitespace-only text is treated as an empty object.
func parseJSONFile(text string) *jsonFile {
	if strings.Trim(text, jsonWhitespace) == "" {
		text = "{}" + detectLineEnding(text)
	}
	f := &jsonFile{text: text}
	f.replaceRange(0, 0, "")
	if _, ok := f.root.Value.(*hujson.Object); f.err == nil && !ok {
		f.err = errors.New("the top-level value is not a JSON object")
	}
	return f
}

// detectLineEnding returns "\r\n" if text contains it, and otherwise "\n".
func detectLineEnding(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func (f *jsonFile) replaceRange(start, end int, replacement string) {
	if f.err != nil {
		return
	}
	f.text = f.text[:start] + replacement + f.text[end:]
	// The parser requires a newline after a comment on the last line.
	if f.root, f.err = hujson.Parse([]byte(f.text + "\n")); f.err != nil {
		f.err = fmt.Errorf("invalid JSON: %s", strings.TrimPrefix(f.err.Error(), "hujson: "))
	}
}

// A jsonItem is an object member or an array element.
type jsonItem struct {
	firstToken *hujson.Value // the member's name, or the element
	value      *hujson.Value
}

func (item jsonItem) getName() string { return getLiteral(item.firstToken) }

// findTrailingComma returns the offset of the comma after the item, or -1.
func (item jsonItem) findTrailingComma(isLast bool) int {
	if isLast && item.value.AfterExtra == nil {
		return -1
	}
	return item.value.EndOffset + len(item.value.AfterExtra)
}

// listItems returns the items of container, or nil if it is not an object or an array.
func listItems(container *hujson.Value) []jsonItem {
	if container == nil {
		return nil
	}
	var items []jsonItem
	switch container := container.Value.(type) {
	case *hujson.Object:
		for i := range container.Members {
			items = append(items, jsonItem{&container.Members[i].Name, &container.Members[i].Value})
		}
	case *hujson.Array:
		for i := range container.Elements {
			items = append(items, jsonItem{&container.Elements[i], &container.Elements[i]})
		}
	}
	return items
}

// getLiteral returns the content of a string, the source text of any other literal, and otherwise "".
func getLiteral(node *hujson.Value) string {
	if node == nil {
		return ""
	}
	text, _ := node.Value.(hujson.Literal)
	return text.String()
}

// findItemIndex returns the index in container of the item that step selects, or -1. If a
// member name is duplicated, the last member is used.
func findItemIndex(container *hujson.Value, step any) int {
	for i, item := range slices.Backward(listItems(container)) {
		if step == i || container.Value.Kind() == '{' && step == item.getName() {
			return i
		}
	}
	return -1
}

// getValue returns the value at path, or nil.
func (f *jsonFile) getValue(path jsonPath) *hujson.Value {
	if f.err != nil {
		return nil
	}
	node := &f.root
	for _, step := range path {
		i := findItemIndex(node, step)
		if i < 0 {
			return nil
		}
		node = listItems(node)[i].value
	}
	return node
}

// listKeys returns the member names of the object at path.
func (f *jsonFile) listKeys(path jsonPath) []string {
	var names []string
	for _, item := range listItems(f.getValue(path)) {
		names = append(names, item.getName())
	}
	return names
}

// setMember sets the member at path to value, and creates any missing parent objects.
func (f *jsonFile) setMember(path jsonPath, value any) {
	if oldValue := f.getValue(path); oldValue != nil {
		if text := string(appendJSON(nil, value, jsonLayout{separatorSpace: " "})); !isEqualJSON(oldValue, text) {
			f.replaceRange(oldValue.StartOffset, oldValue.EndOffset, text)
		}
		return
	}
	parent, name := path[:len(path)-1], path[len(path)-1]
	switch member := (jsonMember{fmt.Sprint(name), value}); {
	case f.err != nil:
	case f.getValue(parent) == nil:
		f.setMember(parent, jsonObject{member})
	default:
		f.insertItem(parent, '{', member)
	}
}

// isEqualJSON reports whether node equals the JSON value in text, ignoring comments and formatting.
func isEqualJSON(node *hujson.Value, text string) bool {
	standard := node.Clone()
	standard.Minimize()
	actual, expected := jsontext.Value(standard.Pack()), jsontext.Value(text)
	return actual.Canonicalize() == nil && expected.Canonicalize() == nil && bytes.Equal(actual, expected)
}

// appendElement appends element to the array at path, and creates the array if it is missing.
func (f *jsonFile) appendElement(path jsonPath, element jsonObject) {
	if f.getValue(path) == nil {
		f.setMember(path, []jsonObject{element})
	} else {
		f.insertItem(path, '[', element)
	}
}

// insertItem appends value to the object or array at path, in the layout of the existing items.
func (f *jsonFile) insertItem(path jsonPath, kind hujson.Kind, value any) {
	container := f.getValue(path)
	if container.Value.Kind() != kind {
		expected := map[hujson.Kind]string{'{': "an object", '[': "an array"}[kind]
		f.err = fmt.Errorf("line %d: %s is %.30q, expected %s", 1+strings.Count(f.text[:container.StartOffset], "\n"),
			path, f.text[container.StartOffset:container.EndOffset], expected)
		return
	}
	// Insert after any comments, and before the whitespace that precedes the closing bracket.
	end := container.EndOffset - 1
	insertOffset := len(strings.TrimRight(f.text[:end], jsonWhitespace))
	newlineIndex := strings.IndexAny(f.text[insertOffset:end], "\r\n")
	insertOffset += max(newlineIndex, 0)

	siblings := listItems(container)
	containerLayout := f.detectLayout(container.StartOffset)
	itemLayout := containerLayout.increaseIndent()
	if len(siblings) > 0 {
		if last := siblings[len(siblings)-1].firstToken; strings.Contains(string(last.BeforeExtra), "\n") {
			itemLayout = f.detectLayout(last.StartOffset)
		}
	}
	text := itemLayout.linePrefix + string(appendJSON(nil, value, itemLayout))
	switch {
	case len(siblings) == 0 && newlineIndex < 0:
		f.replaceRange(insertOffset, insertOffset, text+containerLayout.linePrefix)
	case len(siblings) == 0:
		f.replaceRange(insertOffset, insertOffset, text)
	case siblings[len(siblings)-1].findTrailingComma(true) >= 0:
		f.replaceRange(insertOffset, insertOffset, text+",")
	default:
		previousEnd := siblings[len(siblings)-1].value.EndOffset
		f.replaceRange(previousEnd, insertOffset, ","+f.text[previousEnd:insertOffset]+text)
	}
}

// detectLayout returns the file's layout, with the indentation of the line that contains offset.
func (f *jsonFile) detectLayout(offset int) jsonLayout {
	rootItems := listItems(&f.root)
	if len(rootItems) > 0 && !strings.Contains(f.text[f.root.StartOffset:f.root.EndOffset], "\n") {
		if len(rootItems[0].value.BeforeExtra) > 0 {
			return jsonLayout{separatorSpace: " "}
		}
		return jsonLayout{}
	}
	layout := jsonLayout{linePrefix: detectLineEnding(f.text) + f.getIndentation(offset), indentUnit: "  ", separatorSpace: " "}
	if len(rootItems) > 0 && strings.Contains(string(rootItems[0].firstToken.BeforeExtra), "\n") {
		layout.indentUnit = strings.TrimPrefix(f.getIndentation(rootItems[0].firstToken.StartOffset), f.getIndentation(f.root.StartOffset))
	}
	return layout
}

// getIndentation returns the indentation of the line that contains offset.
func (f *jsonFile) getIndentation(offset int) string {
	line := f.text[strings.LastIndexByte(f.text[:offset], '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// removeItem removes the item at path, if it exists, and preserves the comments around it.
func (f *jsonFile) removeItem(path jsonPath) {
	if f.getValue(path) == nil {
		return
	}
	parent := f.getValue(path[:len(path)-1])
	siblings, i := listItems(parent), findItemIndex(parent, path[len(path)-1])
	item := siblings[i]
	start, end := item.firstToken.StartOffset, item.value.EndOffset
	trailingComment := ""
	comma := item.findTrailingComma(i == len(siblings)-1)
	if comma >= 0 {
		trailingComment, end = strings.TrimLeft(f.text[end:comma], jsonWhitespace), comma+1
	}
	// Also remove the preceding line break, unless that would move the following text into a line comment.
	leadingText := string(item.firstToken.BeforeExtra)
	rest := trailingComment + f.text[end:]
	if !strings.Contains(leadingText, "//") || rest[0] == '\n' || rest[0] == '\r' {
		space := leadingText[len(strings.TrimRight(leadingText, jsonWhitespace)):]
		start -= len(space) - max(strings.IndexAny(space, "\r\n"), 0)
	}
	if comma < 0 && i > 0 {
		previousComma := siblings[i-1].findTrailingComma(false)
		f.replaceRange(previousComma, end, f.text[previousComma+1:start])
	} else {
		f.replaceRange(start, end, trailingComment)
	}
}

// pruneItem removes the item at path, and then each ancestor that becomes empty.
func (f *jsonFile) pruneItem(path jsonPath) {
	for ; len(path) > 0 && f.getValue(path) != nil; path = path[:len(path)-1] {
		f.removeItem(path)
		parent := f.getValue(path[:len(path)-1])
		if parent == nil || strings.Trim(f.text[parent.StartOffset+1:parent.EndOffset-1], jsonWhitespace) != "" {
			return
		}
	}
}

// hasOnlyMembers reports whether the file has no comments, and no members other than names.
func (f *jsonFile) hasOnlyMembers(names ...string) bool {
	return f.err == nil && f.root.IsStandard() &&
		!slices.ContainsFunc(listItems(&f.root), func(item jsonItem) bool { return !slices.Contains(names, item.getName()) })
}
