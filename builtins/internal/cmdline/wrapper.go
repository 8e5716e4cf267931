package cmdline

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A wrapper describes a program that runs the command in its arguments. Each option list is a string
// of options separated by spaces, such as "-v --verbose".
type wrapper struct {
	valueOptions      string // options that take a value, besides chdirOptions, scriptOptions and splitOptions
	attachedOptions   string // options whose value, if any, is in the same word
	booleanOptions    string // long options without a value that are a prefix of an option with a value
	chdirOptions      string // options whose value is the command's working directory
	scriptOptions     string // options whose value is a shell script
	splitOptions      string // options whose value is split into more arguments
	replaceOptions    string // options whose value is a marker to replace with words from standard input
	noExecOptions     string // options with which no command is run
	loginOptions      string // options that start a shell, if no command is given
	directExecOptions string // options that clear joinsArgs

	shellModeOptions     string   // options that set joinsArgs
	separatorOptions     string   // options that end the option list, as "--" does
	subcommands          []string // if set, one of these must precede the command; "" makes them optional
	requiresExactOptions bool     // long options cannot be abbreviated

	operandCount       int  // number of the wrapper's own operands before the command
	acceptsAssignments bool // NAME=value may precede the command
	permutesArgs       bool // options may follow operands, which are never a command
	joinsArgs          bool // the command's words are joined and passed to a shell
	appendsStdinArgs   bool // the command gets more words from standard input
	runsInCurrentShell bool // the command runs in the current shell, so a cd persists
	startsShell        bool // with no command, it starts a shell
}

func getWrapper(name string) (wrapper, bool) {
	var w wrapper
	switch name {
	case "nohup", "setsid", "busybox", "toybox", "unbuffer", "chronic":
	case "builtin", "noglob", "nocorrect", "{": // "{" is a command name only after repeat
		w = wrapper{runsInCurrentShell: true}
	case "repeat": // zsh's loop, whose short form also parses as a bash command
		w = wrapper{operandCount: 1, runsInCurrentShell: true}
	case "command":
		w = wrapper{noExecOptions: "-v -V", runsInCurrentShell: true}
	case "exec":
		w = wrapper{valueOptions: "-a"}
	case "time", "gtime":
		w = wrapper{valueOptions: "-f -o --format --output", acceptsAssignments: true, runsInCurrentShell: true}
	case "env", "genv":
		w = wrapper{valueOptions: "-u -a -P --unset --argv0", chdirOptions: "-C --chdir", splitOptions: "-S --split-string", acceptsAssignments: true}
	case "sudo":
		w = wrapper{
			valueOptions: "-a -C -c -g -h -p -R -r -T -t -U -u --auth-type --close-from --login-class --group --host " +
				"--prompt --chroot --role --command-timeout --type --other-user --user",
			booleanOptions: "--login", chdirOptions: "-D --chdir", loginOptions: "-i -s --login --shell",
			noExecOptions: "-e -l -V --edit --list --version", acceptsAssignments: true,
		}
	case "doas":
		w = wrapper{valueOptions: "-a -C -u", loginOptions: "-s"}
	case "pkexec":
		w = wrapper{valueOptions: "-u --user", startsShell: true}
	case "su", "runuser":
		w = wrapper{
			valueOptions:  "-g -G -s -u -w --group --supp-group --shell --user --whitelist-environment",
			scriptOptions: "-c --command --session-command", permutesArgs: true, startsShell: true,
		}
	case "script":
		w = wrapper{valueOptions: "-B -E -I -m -O -o -T", scriptOptions: "-c --command", permutesArgs: true, startsShell: true}
	case "xargs", "gxargs":
		w = wrapper{
			valueOptions: "-a -d -E -I -J -L -n -P -R -S -s --arg-file --delimiter --max-args --max-procs --max-chars " +
				"--process-slot-var",
			attachedOptions: "-e -i -l", replaceOptions: "-I -J -i --replace", appendsStdinArgs: true,
		}
	case "nice":
		w = wrapper{valueOptions: "-n --adjustment"}
	case "ionice":
		w = wrapper{valueOptions: "-c -n --class --classdata", noExecOptions: "-p -P -u --pid --pgid --uid"}
	case "chrt":
		w = wrapper{valueOptions: "-D -P -T --sched-deadline --sched-period --sched-runtime", noExecOptions: "-p --pid", operandCount: 1}
	case "taskset":
		w = wrapper{noExecOptions: "-p --pid", operandCount: 1}
	case "timeout", "gtimeout":
		w = wrapper{valueOptions: "-k -s --kill-after --signal", operandCount: 1}
	case "stdbuf", "gstdbuf":
		w = wrapper{valueOptions: "-i -o -e --input --output --error"}
	case "watch":
		w = wrapper{valueOptions: "-n -q --interval --equexit", attachedOptions: "-d", directExecOptions: "-x --exec", joinsArgs: true}
	case "flock":
		w = wrapper{valueOptions: "-E -w --conflict-exit-code --timeout --wait", scriptOptions: "-c --command", operandCount: 1}
	case "chroot":
		w = wrapper{valueOptions: "--groups --userspec", operandCount: 1, startsShell: true}
	case "unshare":
		w = wrapper{
			valueOptions: "-G -R -S --root --setuid --setgid --propagation --setgroups --map-user --map-group",
			chdirOptions: "-w --wd", startsShell: true,
		}
	case "nsenter":
		w = wrapper{valueOptions: "-t -G -S --target --setuid --setgid", attachedOptions: "-m -u -i -n -p -C -U -T -r -w", startsShell: true}
	case "strace", "ltrace":
		w = wrapper{valueOptions: "-a -b -E -e -I -O -o -P -p -S -s -U -u -X --env --output --attach --user"}
	case "caffeinate":
		w = wrapper{valueOptions: "-t -w"}
	default:
		return getRunner(name)
	}
	return w, true
}

// An option is one option of a wrapper, under its full name.
type option struct{ name, value string }

func containsWord(list, name string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}

// parseOptions parses options as getopt_long does, and returns the remaining words. It stops after one
// of w.splitOptions.
func parseOptions(args []word, w wrapper) (options []option, rest []word) {
	valueOptions := strings.Join([]string{w.valueOptions, w.chdirOptions, w.scriptOptions, w.splitOptions}, " ")
	for len(args) > 0 && args[0].text != "--" {
		text := args[0].text
		if !isOption(text) {
			if !w.permutesArgs {
				return options, args
			}
			args = args[1:]
			continue
		}
		args = args[1:]
		if containsWord(w.separatorOptions, text) {
			return options, args
		}

		needsValue := false
		if strings.HasPrefix(text, "--") {
			name, value, hasValue := strings.Cut(text, "=")
			if !w.requiresExactOptions {
				name = expandLongOption(name, w.booleanOptions+" "+valueOptions)
			}
			options = append(options, option{name, value})
			needsValue = !hasValue && containsWord(valueOptions, name)
		} else {
			for i := 1; i < len(text); i++ {
				name, value := "-"+text[i:i+1], text[i+1:]
				if containsWord(valueOptions, name) || containsWord(w.attachedOptions, name) {
					options = append(options, option{name, value})
					needsValue = value == "" && containsWord(valueOptions, name)
					break
				}
				options = append(options, option{name: name})
			}
		}
		last := &options[len(options)-1]
		if needsValue && len(args) > 0 {
			last.value, args = args[0].text, args[1:]
		}
		if containsWord(w.splitOptions, last.name) {
			return options, args
		}
	}
	return options, trimDoubleDash(args)
}

// expandLongOption returns the long option in list that name abbreviates, or else name.
func expandLongOption(name, list string) string {
	if name == "--" || containsWord(list, name) {
		return name
	}
	for item := range strings.FieldsSeq(list) {
		if strings.HasPrefix(item, name) {
			return item
		}
	}
	return name
}

// walkWrapper lists the commands that the wrapper call c runs, and reports whether any script among
// them is fully known statically.
func (s *scanner) walkWrapper(name string, w wrapper, c call, sh *shellState) bool {
	if !w.runsInCurrentShell {
		sh = sh.newSubshell()
	}
	globalOptions, args, found := cutSubcommand(c.words[1:], w)
	if !found {
		return true
	}
	options, args := s.parseWrapperOptions(args, w)
	inner := call{env: slices.Clip(c.env), hasRuntimeInput: c.hasRuntimeInput || w.appendsStdinArgs}
	marker := ""
	for _, o := range slices.Concat(globalOptions, options) {
		switch {
		case containsWord(w.noExecOptions, o.name), o.name == "--help", o.name == "--version":
			return true
		case containsWord(w.chdirOptions, o.name):
			s.changeDirectory(o.value, sh)
		case containsWord(w.scriptOptions, o.name):
			return s.walkInlineScript(name, o.value, sh)
		case containsWord(w.replaceOptions, o.name):
			marker = cmp.Or(o.value, "{}")
		case containsWord(w.loginOptions, o.name):
			w.startsShell = true
		case containsWord(w.directExecOptions, o.name):
			w.joinsArgs = false
		case containsWord(w.shellModeOptions, o.name):
			w.joinsArgs = true
		}
	}
	if marker != "" {
		args = s.replaceWithPlaceholder(args, marker)
	}
	for w.acceptsAssignments && len(args) > 0 && strings.Contains(args[0].text, "=") {
		inner.env, args = append(inner.env, args[0]), args[1:]
	}
	if w.appendsStdinArgs {
		sh.stdin = nil
	}

	switch {
	case len(args) == 0:
		return !w.startsShell || s.walkScriptFile(name, "/dev/stdin", sh)
	case w.joinsArgs:
		return s.walkInlineScript(name, joinWords(args), sh)
	case name == "su":
		// After "--" come an optional user name and the arguments for the shell.
		if !isOption(args[0].text) {
			args = args[1:]
		}
		return s.walkShellCommand(name, args, sh)
	}
	inner.words = args
	s.walkCall(inner, sh)
	return true
}

// parseWrapperOptions returns the options of w, before or after its own operands, and the words that follow them.
func (s *scanner) parseWrapperOptions(args []word, w wrapper) (options []option, rest []word) {
	for s.consumeBudget(len(args)) {
		var parsed []option
		parsed, args = parseOptions(args, w)
		options = append(options, parsed...)
		switch {
		case len(parsed) > 0 && containsWord(w.splitOptions, parsed[len(parsed)-1].name):
			args = append(s.splitString(parsed[len(parsed)-1].value), args...)
		case len(args) > 0 && args[0].text == "-": // as in env -
			args = args[1:]
		case len(args) > 0 && w.operandCount > 0:
			args = args[1:]
			w.operandCount--
		default:
			return options, args
		}
	}
	return nil, nil
}

// splitString splits the value of env -S, whose quoting is close to a shell's.
func (s *scanner) splitString(text string) []word {
	text = strings.ReplaceAll(text, `\_`, " ")
	s.consumeBudget(len(text))
	var words []word
	for w, err := range syntax.NewParser().WordsSeq(&limitCheckReader{scanner: s, remaining: text}) {
		if err != nil {
			return append(words, word{text: s.newPlaceholder(text)})
		}
		s.runWithSource(text, func() { words = append(words, word{text: s.expandParts(w.Parts, unquoted).text}) })
	}
	return words
}
