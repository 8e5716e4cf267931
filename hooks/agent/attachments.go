package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/starhost-dev/starhost/hooks"
)

const (
	// maxMentionLength bounds the bytes after an @ that are searched for a path.
	maxMentionLength = 1024
	// maxGeminiMentionWords bounds the words of one path. Gemini CLI replaces each mention
	// with the path that it resolved, and does not escape the spaces in it.
	maxGeminiMentionWords = 8
	// geminiContentMarker separates the user's text from the file contents that Gemini CLI appends.
	geminiContentMarker = "\n--- Content from referenced files ---"
)

// buildAttachmentOps returns a read of the files that a prompt event attaches, if there are any.
// The agents send such files to the model without a tool event.
func (e *Event) buildAttachmentOps(payload objectMembers) []hooks.Op {
	var paths []string
	switch e.Agent.Name {
	case "cursor":
		for _, attachment := range listElements(payload["attachments"]) {
			if path := parseObject(attachment).getString("file_path", "filePath"); path != "" {
				paths = append(paths, trimDriveSlash(path))
			}
		}
	case "claude":
		paths = e.filterExistingPaths(listMentions(payload.getString("prompt"), 1))
	case "gemini":
		text, _, _ := strings.Cut(payload.getString("prompt"), geminiContentMarker) // an @ in file content is not a mention
		paths = e.filterExistingPaths(listMentions(text, maxGeminiMentionWords))
	}
	if len(paths) == 0 {
		return nil
	}
	ops, _ := e.normalizeOps(newOpList(hooks.Read, opArgs{"paths": paths})) // it accepts any non-empty strings
	return ops
}

// listMentions returns every path that an @ in text may refer to. An unquoted path has up to maxWords words.
func listMentions(text string, maxWords int) (candidates []string) {
	for {
		before, after, found := strings.Cut(text, "@")
		if !found {
			return candidates
		}
		text = after
		if previous, _ := utf8.DecodeLastRuneInString(before); previous < utf8.RuneSelf && isAlphanumeric(previous) {
			continue // an email address or a version, as in name@latest
		}
		line, _, _ := strings.Cut(after[:min(len(after), maxMentionLength)], "\n")
		if quoted, ok := strings.CutPrefix(line, `"`); ok {
			path, _, _ := strings.Cut(quoted, `"`)
			candidates = append(candidates, listMentionVariants(path)...)
			continue
		}
		wordCount := 0
		for index, char := range line + " " {
			if !unicode.IsSpace(char) || strings.HasSuffix(line[:index], `\`) {
				continue
			}
			candidates = append(candidates, listMentionVariants(strings.ReplaceAll(line[:index], `\ `, " "))...)
			if wordCount++; wordCount == maxWords || index == 0 {
				break
			}
		}
	}
}

// listMentionVariants returns mention as it is, without trailing punctuation, and without a
// suffix such as #L10, :10 or ,more.
func listMentionVariants(mention string) []string {
	variants := []string{mention, strings.TrimRightFunc(mention, func(char rune) bool { return !isAlphanumeric(char) })}
	for index, char := range mention {
		if strings.ContainsRune("#:,;!?)]}'`", char) && index > len(filepath.VolumeName(mention)) {
			return append(variants, mention[:index])
		}
	}
	return variants
}

func isAlphanumeric(char rune) bool {
	return char == '_' || unicode.IsLetter(char) || unicode.IsDigit(char)
}

// filterExistingPaths returns the candidates that name a file or a directory. The agents leave
// any other mention, such as a user name or a decorator, as plain text.
func (e *Event) filterExistingPaths(candidates []string) []string {
	slices.Sort(candidates)
	return slices.DeleteFunc(slices.Compact(candidates), func(path string) bool {
		if path == "" {
			return true
		}
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			home, _ := os.UserHomeDir() // on error, the path is treated as relative
			path = filepath.Join(home, rest)
		}
		if !filepath.IsAbs(path) {
			path = e.Cwd + string(filepath.Separator) + path
		}
		_, err := os.Stat(path)
		return err != nil
	})
}
