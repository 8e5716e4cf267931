package hooks

import (
	"slices"
	"strings"
)

// InspectsDirs reports whether a normalized operation only searches or prints
// files inside dirs. Codex has no tool for reading, so that includes a single
// cat, head, tail, nl, ls or sed -n command with no expansion or redirection.
func InspectsDirs(op Op, dirs []string) bool {
	paths := op.GetPaths()
	switch op.Name {
	case Search:
		if glob, _ := op.Args["glob"].(string); strings.Contains(glob, "..") || strings.HasPrefix(glob, "/") {
			return false
		}
	case Shell:
		cwd, _ := op.Args["cwd"].(string)
		for _, operand := range listPrintedFiles(op.GetSubject()) {
			paths = append(paths, listPathVariants(makeAbsolute(cwd, operand))...)
		}
	default:
		return false
	}
	return TargetsExtensionFiles(Op{Name: Read, Args: map[string]any{"paths": convertToAnySlice(paths)}}, dirs)
}

// listPrintedFiles returns the operands of a command that only prints them, or nil for any other.
func listPrintedFiles(command string) []string {
	words := strings.Fields(command)
	for i, word := range words {
		if quote := word[:1]; len(word) > 2 && (quote == "'" || quote == `"`) && strings.HasSuffix(word, quote) {
			words[i] = word[1 : len(word)-1]
		}
	}
	if len(words) < 2 || strings.ContainsAny(command, "\r\n") || strings.ContainsAny(strings.Join(words, ""), "'\"\\$`;&|<>(){}[]*?!#=") {
		return nil
	}
	isNumber := func(word string) bool { return strings.Trim(word, "0123456789,+") == "" }
	switch words[0] {
	case "sed":
		if len(words) > 3 && words[1] == "-n" && isNumber(strings.TrimSuffix(words[2], "p")) && !strings.Contains(" "+strings.Join(words[3:], " "), " -") {
			return words[3:]
		}
	case "cat", "nl", "ls":
		return slices.DeleteFunc(words[1:], func(word string) bool { return strings.HasPrefix(word, "-") })
	case "head", "tail":
		return slices.DeleteFunc(words[1:], func(word string) bool { return strings.HasPrefix(word, "-") || isNumber(word) })
	}
	return nil
}
