package cmdline

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A call is a command after word expansion. Its words may contain placeholders.
type call struct {
	words           []word
	env             []word
	redirects       []redirect
	hasRuntimeInput bool // more arguments, or a script, are supplied at run time
}

type redirect struct {
	file    word
	isWrite bool
}

// walkCall lists c and the commands that it runs, and returns its standard output.
func (s *scanner) walkCall(c call, sh *shellState) stream {
	defer s.exitLevel()
	if !s.enterLevel() {
		return stream{}
	}
	if len(s.commands) == maxCommands {
		s.recordError(fmt.Errorf("%w: the line has more than %d commands", ErrTooComplex, maxCommands))
		return stream{}
	}
	commandIndex := len(s.commands)
	s.commands = append(s.commands, s.buildCommand(c, sh.cwd))
	if len(c.words) == 0 {
		return stream{}
	}

	name, args := s.commands[commandIndex].Name, c.words[1:]
	if s.chdirFunctions[name] {
		defer s.changeDirectory(s.newPlaceholder("$PWD"), sh)
	}
	isKnown := true
	switch name {
	case "cd", "pushd", "popd":
		s.applyDirectoryCommand(name, args, sh)
	case "echo", "printf", "cat", "tee":
		return s.evalOutput(name, args, sh)
	case "eval":
		s.walkInlineScript(name, joinWords(trimDoubleDash(args)), sh)
	case "trap":
		s.walkTrap(args, sh)
	case "alias":
		s.walkAlias(args, sh)
	case "source", ".":
		if args = trimDoubleDash(args); len(args) > 0 {
			isKnown = s.walkScriptFile(name, args[0].text, sh)
		}
	case "parallel", "env_parallel":
		isKnown = s.walkParallel(args, sh.newSubshell())
	case "find", "gfind":
		s.walkFind(args, sh)
	default:
		if isShellName(name) || isShellExpansion(name) {
			isKnown = s.walkShellCommand(name, args, sh.newSubshell())
		} else if w, ok := getWrapper(name); ok {
			isKnown = s.walkWrapper(name, w, c, sh)
		}
	}
	if !isKnown {
		s.commands[commandIndex].Dynamic = true
	}
	return stream{}
}

// buildCommand converts c to a [Command] with the working directory cwd.
func (s *scanner) buildCommand(c call, cwd string) Command {
	cmd := Command{Dynamic: c.hasRuntimeInput}
	renderText := func(text string) string {
		cmd.Dynamic = cmd.Dynamic || hasPlaceholder(text)
		return s.restorePlaceholders(text)
	}
	addPath := func(w word) {
		if w.text == "" || s.err != nil {
			return
		}
		resolved := renderText(resolvePath(cwd, w.text))
		cmd.Paths = append(cmd.Paths, resolved)
		if w.isGlob {
			cmd.Globs = append(cmd.Globs, resolved)
		}
	}

	cmd.Cwd = renderText(cwd)
	for _, variable := range c.env {
		cmd.Env = append(cmd.Env, renderText(variable.text))
	}
	var flags []string
	acceptsOptions := true
	for i, w := range c.words {
		text := renderText(w.text)
		if i == 0 {
			// zsh expands =name to the path of that program.
			cmd.Name = strings.TrimPrefix(s.restorePlaceholders(w.text[strings.LastIndexByte(w.text, '/')+1:]), "=")
			cmd.Dynamic = cmd.Dynamic || w.isGlob
			continue
		}
		cmd.Args = append(cmd.Args, text)
		switch {
		case acceptsOptions && text == "--":
			acceptsOptions = false
		case acceptsOptions && isOption(w.text):
			flags = appendFlags(flags, w.text)
		default:
			cmd.Operands = append(cmd.Operands, text)
			addPath(w)
		}
	}
	seen := map[string]bool{}
	for _, flag := range flags {
		if !seen[flag] {
			seen[flag] = true
			cmd.Flags = append(cmd.Flags, renderText(flag))
		}
	}
	for _, r := range c.redirects {
		file := renderText(r.file.text)
		cmd.Redirects = append(cmd.Redirects, file)
		if r.isWrite {
			cmd.Writes = append(cmd.Writes, file)
		}
		addPath(r.file)
	}
	return cmd
}

func isOption(text string) bool { return len(text) > 1 && text[0] == '-' }

// appendFlags appends an option up to any "=", and each letter of a short one.
func appendFlags(flags []string, option string) []string {
	const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	option, _, _ = strings.Cut(option, "=")
	flags = append(flags, option)
	start := len(flags)
	for _, letter := range option[1:] {
		if !strings.ContainsRune(alphanumerics, letter) {
			break
		}
		if flag := "-" + string(letter); !slices.Contains(flags[start:], flag) {
			flags = append(flags, flag)
		}
	}
	return flags
}

// trimDoubleDash removes a leading "--" from args.
func trimDoubleDash(args []word) []word {
	if len(args) > 0 && args[0].text == "--" {
		return args[1:]
	}
	return args
}

func joinWords(words []word) string {
	parts := make([]string, len(words))
	for i, w := range words {
		parts[i] = w.text
	}
	return strings.Join(parts, " ")
}

// resolvePath resolves name against the directory dir. A name that starts with ~ or a placeholder may
// be absolute, so it is not joined to dir.
func resolvePath(dir, name string) string {
	if !path.IsAbs(name) && !isUnexpanded(name) && dir != "" {
		name = dir + "/" + name
	}
	if !isUnexpanded(name) && !hasPlaceholder(name) {
		return path.Clean(name)
	}
	// A ".." cannot cancel ~ or a placeholder, so only the part after the last of them is cleaned.
	last := max(strings.LastIndex(name, placeholderStart), 0)
	element, rest, _ := strings.Cut(name[last:], "/")
	head := name[:last] + element
	if rest = path.Clean(strings.TrimLeft(rest, "/")); rest == "." {
		return head
	}
	return head + "/" + rest
}

func isUnexpanded(name string) bool {
	return strings.HasPrefix(name, "~") || strings.HasPrefix(name, placeholderStart)
}

// A dirStack is the directory stack of pushd and popd. It is immutable, so subshells share it.
type dirStack struct {
	dir  string
	next *dirStack
}

// applyDirectoryCommand applies cd, pushd or popd to sh.
func (s *scanner) applyDirectoryCommand(name string, args []word, sh *shellState) {
	options, args := parseOptions(args, wrapper{})
	previousCwd := sh.cwd
	switch {
	case name == "popd" && len(args)+len(options) == 0 && sh.dirStack != nil:
		sh.setCwd(sh.dirStack.dir)
		sh.dirStack = sh.dirStack.next
	case name != "cd" && (len(options) > 0 || len(args) == 0 || strings.HasPrefix(args[0].text, "+")), name == "popd":
		sh.dirStack = nil
		s.changeDirectory(s.newPlaceholder("$PWD"), sh) // stack rotation and removal by index are not modeled
	case len(args) == 0:
		if home, ok := s.lookupVariable("HOME"); ok {
			s.changeDirectory(home.text, sh)
		} else {
			s.changeDirectory("~", sh)
		}
	case args[0].text == "-" && sh.hasOldCwd:
		sh.setCwd(sh.oldCwd)
	case args[0].text == "-":
		s.changeDirectory(s.newPlaceholder("$OLDPWD"), sh)
	case args[0].isGlob:
		s.changeDirectory(s.newPlaceholder(resolvePath(sh.cwd, args[0].text)), sh)
	default:
		s.changeDirectory(args[0].text, sh)
	}
	if name == "pushd" && len(options) == 0 && len(args) > 0 {
		sh.dirStack = &dirStack{previousCwd, sh.dirStack}
	}
}

func (s *scanner) changeDirectory(dir string, sh *shellState) {
	if dir != "" && s.consumeBudget(len(sh.cwd)) {
		sh.setCwd(resolvePath(sh.cwd, dir))
	}
}

func (sh *shellState) setCwd(dir string) { sh.cwd, sh.oldCwd, sh.hasOldCwd = dir, sh.cwd, true }
