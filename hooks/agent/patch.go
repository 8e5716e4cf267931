package agent

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/starhost-dev/starhost/hooks"
)

const beginPatchMarker = "*** Begin Patch"

// parsePatch returns the changes in a Codex patch, with relative paths joined to dir. It does
// not validate the patch: running hooks on a patch that Codex rejects is safer than skipping
// one that Codex accepts.
func parsePatch(text, dir string) []any {
	var (
		changes    []any
		file, kind string
		addedLines strings.Builder
	)
	startFile := func(nextFile, nextKind string) {
		if file != "" {
			changes = append(changes, newFileChange(joinRelativePath(dir, file), kind, addedLines.String()))
		}
		file, kind = strings.TrimSpace(nextFile), nextKind
		addedLines.Reset()
	}
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(line, "\t"), "+"); ok {
			if kind != hooks.KindDelete {
				addedLines.WriteString(strings.TrimRight(rest, "\r\n"))
				addedLines.WriteByte('\n')
			}
			continue
		}
		if line[0] == ' ' && (kind == hooks.KindEdit || kind == hooks.KindMove) {
			continue // a context line, even if it resembles a header
		}
		switch header, name, _ := strings.Cut(strings.TrimSpace(line), ": "); header {
		case "*** Add File":
			startFile(name, hooks.KindWrite)
		case "*** Update File":
			startFile(name, hooks.KindEdit)
		case "*** Delete File":
			startFile(name, hooks.KindDelete)
		case "*** Move to":
			kind = hooks.KindMove
			startFile(name, hooks.KindMove)
		case "*** End Patch":
			startFile("", "")
		}
	}
	startFile("", "")
	return changes
}

// joinRelativePath joins name to dir unless name is absolute. It does not clean the result.
func joinRelativePath(dir, name string) string {
	if dir == "" || filepath.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

// maxShellDepth is the maximum nesting depth of shell invocations that is searched for a patch.
const maxShellDepth = 4

// findShellPatches returns the changes that a shell line, run in dir, makes by calling apply_patch.
func findShellPatches(line, dir string) []any { return findNestedPatches(line, dir, maxShellDepth) }

func findNestedPatches(line, dir string, remainingDepth int) []any {
	if !strings.Contains(line, beginPatchMarker) || !strings.Contains(line, "apply_patch") && !strings.Contains(line, "applypatch") {
		return nil
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || remainingDepth == 0 {
		return parsePatch(line, dir)
	}
	// A patch can be passed as an argument, a here-document, a pipe or a variable, so if the
	// line calls apply_patch anywhere, every word that contains a patch is included.
	var nestedChanges, literalChanges []any
	callsApplyPatch := false
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.Word:
			if text := unquoteWord(node); strings.Contains(text, beginPatchMarker) {
				literalChanges = append(literalChanges, parsePatch(text, dir)...)
			}
		case *syntax.CallExpr:
			words := UnquoteWords(node.Args)
			callsApplyPatch = callsApplyPatch || slices.ContainsFunc(words, isApplyPatch)
			if len(words) < 2 {
				continue
			}
			switch lastWord := words[len(words)-1]; path.Base(words[0]) {
			case "cd":
				dir = joinRelativePath(dir, lastWord)
			case "sh", "bash", "zsh", "eval":
				nestedChanges = append(nestedChanges, findNestedPatches(lastWord, dir, remainingDepth-1)...)
			}
		}
	}
	if callsApplyPatch {
		return append(nestedChanges, literalChanges...)
	}
	return nestedChanges
}

func isApplyPatch(word string) bool {
	name := path.Base(word)
	return name == "apply_patch" || name == "applypatch"
}

// UnquoteWords returns the literal text of each shell word, without quotes and expansions.
func UnquoteWords(words []*syntax.Word) []string {
	literals := make([]string, len(words))
	for i, word := range words {
		literals[i] = unquoteWord(word)
	}
	return literals
}

// unquoteWord returns the literal text of a shell word, without quotes and expansions.
func unquoteWord(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			if part.Dollar {
				text.WriteString(strings.ReplaceAll(part.Value, `\n`, "\n"))
			} else {
				text.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			text.WriteString(unquoteWord(&syntax.Word{Parts: part.Parts}))
		}
	}
	return text.String()
}
