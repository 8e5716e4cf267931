package stdlib

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

const matchDoc = `Report whether pattern, as a line of a .gitignore file at the project root, would match path.

    ".env"         that name at any depth, also outside the project, and everything below it
    "/go.sum"      only at the root; this applies to any pattern with a slash before its end
    "docs/*.md"    * ? and [a-z] match within one path element
    "docs/**/*.md" ** matches any number of directories; a leading ** also matches outside the project
    "build/"       everything below a directory of that name; the directory itself only if path ends in a slash

Braces have no special meaning, and a leading ! is an error.`

func matchPath(call contract.BuiltinCall) (starlark.Value, error) {
	var line, path string
	var ignoreCase bool
	if err := call.UnpackArgs(&line, &path, &ignoreCase); err != nil {
		return nil, err
	}
	isDir := strings.HasSuffix(filepath.ToSlash(path), "/")
	path, inProject := relativizeToRoot(call, path)
	if ignoreCase {
		line, path = strings.ToLower(line), strings.ToLower(path)
	}
	globs, dirOnly, err := parseIgnoreLine(line)
	if err != nil {
		return nil, err
	}
	if len(globs) == 0 || path == "." || !inProject && globs[0] != "**" {
		return starlark.False, nil
	}
	names := strings.FieldsFunc(filepath.ToSlash(path), isSlash)
	if dirOnly && !isDir && len(names) > 0 {
		names = names[:len(names)-1]
	}
	return starlark.Bool(matchPrefix(globs, names)), nil
}

func isSlash(r rune) bool { return r == '/' }

// relativizeToRoot returns path relative to the project root if it is in the project, and the full path otherwise.
func relativizeToRoot(call contract.BuiltinCall, path string) (_ string, inProject bool) {
	fullPath, root := resolvePathAndBase(call, path, "")
	if !pathutil.IsInside(root, fullPath) {
		return fullPath, getProjectRoot(call) == "" && isAbs(path)
	}
	rel, err := filepath.Rel(root, fullPath)
	return rel, err == nil
}

// parseIgnoreLine returns a glob for each element of a .gitignore line, as if
// the line were anchored. A blank line or a comment has none.
func parseIgnoreLine(line string) (globs []string, dirOnly bool, err error) {
	if strings.HasPrefix(line, "!") {
		return nil, false, fmt.Errorf(`got the pattern %q; write "not path.match(...)" to negate it, or \! to match a leading exclamation mark`, line)
	}
	if strings.HasPrefix(line, "#") {
		return nil, false, nil
	}
	pattern := strings.TrimRight(line, " \r\n")
	if backslashCount := len(pattern) - len(strings.TrimRight(pattern, `\`)); backslashCount%2 == 1 && pattern != line {
		pattern = line[:len(pattern)+1] // keep an escaped trailing space
	}
	pattern, dirOnly = strings.CutSuffix(pattern, "/")
	// Git matches nothing with these prefixes. Reject them, so that a guard does not silently match nothing.
	if strings.HasPrefix(pattern, "./") || strings.HasPrefix(pattern, "../") {
		return nil, false, fmt.Errorf(`got the pattern %q; start with "/" for the project root, or use path.inside`, line)
	}
	if pattern != "" && !strings.Contains(pattern, "/") {
		globs = []string{"**"}
	}
	for element := range strings.FieldsFuncSeq(pattern, isSlash) {
		glob := convertToGlob(element)
		if !doublestar.ValidatePattern(glob) {
			return nil, false, fmt.Errorf("invalid pattern %q: it has an unclosed [ or ends in a backslash", line)
		}
		globs = append(globs, glob)
	}
	if len(globs) > 0 && globs[len(globs)-1] == "**" {
		globs = append(globs, "*") // a/** matches everything inside a, but not a itself
	}
	return globs, dirOnly, nil
}

// convertToGlob converts one element of a .gitignore pattern to doublestar syntax, in which braces are special and
// named character classes do not exist.
func convertToGlob(element string) string {
	if len(element) > 1 && strings.Trim(element, "*") == "" {
		return "**"
	}
	if !strings.ContainsAny(element, "{}:") {
		return element
	}
	return strings.NewReplacer(
		`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:blank:]", " \t", "[:cntrl:]", "\x00-\x1f\x7f",
		"[:digit:]", "0-9", "[:graph:]", `\!-~`, "[:lower:]", "a-z", "[:print:]", " -~",
		"[:punct:]", ":-@\\!-.\\[-`\\{-~", "[:space:]", " \t-\r", "[:upper:]", "A-Z", "[:xdigit:]", "0-9a-fA-F",
	).Replace(element)
}

// matchPrefix reports whether globs match a prefix of names.
func matchPrefix(globs, names []string) bool {
	anchored := true
	for len(globs) > 0 {
		if globs[0] == "**" {
			globs, anchored = globs[1:], false
			continue
		}
		// Match the globs up to the next ** at the lowest index, which leaves the most names for the remaining globs.
		globCount := slices.Index(globs, "**")
		if globCount < 0 {
			globCount = len(globs)
		}
		for len(names) < globCount || !slices.EqualFunc(globs[:globCount], names[:globCount], doublestar.MatchUnvalidated) {
			if anchored || len(names) <= globCount {
				return false
			}
			names = names[1:]
		}
		globs, names = globs[globCount:], names[globCount:]
	}
	return true
}
