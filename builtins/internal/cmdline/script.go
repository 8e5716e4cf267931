package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// walkInlineScript walks text, a script that the command name runs, and reports whether it is fully
// known statically.
func (s *scanner) walkInlineScript(name, text string, sh *shellState) bool {
	var err error
	switch name {
	case "fish", "csh", "tcsh", "alias":
		if s.walkScriptAs(text, syntax.LangBash, sh) != nil {
			return false // another language, or a fragment
		}
	case "ksh", "mksh":
		err = s.walkScript(text, syntax.LangMirBSDKorn, sh)
	default:
		err = s.walkScript(text, syntax.LangZsh, sh)
	}
	if err != nil {
		s.recordError(fmt.Errorf("in the script given to %s: %w", name, err))
	}
	return !hasPlaceholder(text)
}

func isShellName(name string) bool {
	return containsWord("sh bash rbash dash ash zsh ksh mksh fish csh tcsh", name)
}

// isShellExpansion reports whether name is an expansion that by convention yields a shell,
// such as $SHELL, ${CONFIG_SHELL:-/bin/sh}, $BASH or $(which zsh).
func isShellExpansion(name string) bool {
	if !strings.HasPrefix(name, "$") && !strings.HasPrefix(name, "`") {
		return false
	}
	identifiers := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("${}()`\"' :-=?/", r) })
	return name == "$0" || slices.ContainsFunc(identifiers, func(identifier string) bool {
		return isShellName(identifier) || identifier == "shell" || strings.HasSuffix(identifier, "_shell")
	})
}

// walkShellCommand walks the script that a shell started with args runs, and reports whether it is
// fully known statically.
func (s *scanner) walkShellCommand(name string, args []word, sh *shellState) bool {
	var hasCommandFlag, readsStdin bool
	for len(args) > 0 {
		option := args[0].text
		if !strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "+") {
			break
		}
		valueCount := 0
		switch {
		case option == "--version" || option == "--help":
			return true
		case option == "--rcfile" || option == "--init-file" || option == "--emulate":
			valueCount = 1
		case option == "--command":
			hasCommandFlag = true
		case !strings.HasPrefix(option, "--"):
			hasCommandFlag = hasCommandFlag || strings.Contains(option, "c")
			readsStdin = readsStdin || strings.Contains(option, "s")
			valueCount = strings.Count(option, "o") + strings.Count(option, "O")
		}
		args = args[min(1+valueCount, len(args)):]
		if option == "-" || option == "--" {
			break
		}
	}
	switch {
	case hasCommandFlag:
		return len(args) == 0 || s.walkInlineScript(name, args[0].text, sh)
	case readsStdin || len(args) == 0:
		return s.walkScriptFile(name, "/dev/stdin", sh)
	}
	return s.walkScriptFile(name, args[0].text, sh)
}

// walkScriptFile walks file if it refers to standard input. It reports false if the script is read
// from a file descriptor and is not fully known statically.
func (s *scanner) walkScriptFile(name, file string, sh *shellState) bool {
	switch file = resolvePath(sh.cwd, file); file {
	case "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0":
	default:
		return !strings.HasPrefix(file, "/dev/fd/") && !strings.HasPrefix(file, "/proc/")
	}
	if sh.stdin == nil {
		return true
	}
	input := sh.stdin.consumeAll()
	if !input.isComplete {
		// The known part may be an incomplete statement, so syntax errors are ignored.
		_ = s.walkScriptAs(input.text, syntax.LangBash, sh)
		return false
	}
	return s.walkInlineScript(name, input.text, sh)
}

// consumeAll returns the stream and resets it, so that its content is unknown to the next reader.
func (s *stream) consumeAll() stream {
	content := *s
	*s = stream{}
	return content
}

// walkTrap walks the action in "trap ACTION SIGNAL...".
func (s *scanner) walkTrap(args []word, sh *shellState) {
	if args = trimDoubleDash(args); len(args) > 1 && !strings.HasPrefix(args[0].text, "-") {
		s.walkInlineScript("trap", args[0].text, sh.newSubshell())
	}
}

// walkAlias walks the value of each alias, which may run later, like a function body.
func (s *scanner) walkAlias(args []word, sh *shellState) {
	for _, arg := range args {
		if _, text, ok := strings.Cut(arg.text, "="); ok {
			s.walkInlineScript("alias", text, sh.newSubshell())
		}
	}
}

// walkFind lists the commands of find's -exec, -execdir, -ok and -okdir actions.
func (s *scanner) walkFind(args []word, sh *shellState) {
	for i := 0; i < len(args); i++ {
		action := args[i].text
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, action) {
			continue
		}
		start := i + 1
		for i = start; i < len(args); i++ {
			if args[i].text == ";" || args[i].text == "+" && args[i-1].text == "{}" {
				break
			}
		}
		if i == start {
			continue
		}
		subshell := sh.newSubshell()
		if strings.HasSuffix(action, "dir") {
			s.changeDirectory(s.newPlaceholder("$PWD"), subshell)
		}
		s.walkCall(call{words: s.replaceWithPlaceholder(args[start:i], "{}")}, subshell)
	}
}

// replaceWithPlaceholder returns a copy of words with each occurrence of marker, such as "{}",
// replaced by a placeholder.
func (s *scanner) replaceWithPlaceholder(words []word, marker string) []word {
	placeholder := s.newPlaceholder(marker)
	words = slices.Clone(words)
	for i, w := range words {
		if s.consumeBudget(len(placeholder) * strings.Count(w.text, marker)) {
			words[i].text = strings.ReplaceAll(w.text, marker, placeholder)
		}
	}
	return words
}

// evalOutput returns the output of echo, printf, cat or tee, which a shell may read as a script.
func (s *scanner) evalOutput(name string, args []word, sh *shellState) stream {
	switch name {
	case "echo":
		terminator := "\n"
		for len(args) > 0 && isOption(args[0].text) && strings.Trim(args[0].text[1:], "neE") == "" {
			if strings.Contains(args[0].text, "n") {
				terminator = ""
			}
			args = args[1:]
		}
		// Shells differ on whether echo decodes escapes.
		text := joinWords(args)
		hasGlob := slices.ContainsFunc(args, func(w word) bool { return w.isGlob })
		return stream{decodeEscapes(text) + terminator, !hasGlob && !strings.Contains(text, `\`)}
	case "printf":
		return s.evalPrintf(trimDoubleDash(args))
	}
	readsFiles := name == "cat" && len(args) > 0 && joinWords(args) != "-"
	if readsFiles || sh.stdin == nil {
		return stream{}
	}
	return sh.stdin.consumeAll()
}

// evalPrintf returns the output of printf, which is known only if every verb in the format is %s.
func (s *scanner) evalPrintf(args []word) stream {
	if len(args) == 0 || isOption(args[0].text) {
		return stream{}
	}
	format := decodeEscapes(args[0].text)
	segments := strings.Split(format, "%s")
	if strings.Count(format, "%") != len(segments)-1 {
		return stream{}
	}
	var out strings.Builder
	for args = args[1:]; s.consumeBudget(len(format)); {
		for i, segment := range segments {
			if i > 0 && len(args) > 0 {
				out.WriteString(args[0].text)
				args = args[1:]
			}
			out.WriteString(segment)
		}
		if len(args) == 0 || len(segments) == 1 {
			break
		}
	}
	return stream{out.String(), true}
}
