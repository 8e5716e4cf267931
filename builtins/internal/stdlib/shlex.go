package stdlib

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/internal/cmdline"
)

const commandsDoc = `List every command that a shell line could run, without running it. Fail if the line does not parse.

It finds commands in lists, pipes, subshells, loops, functions, substitutions, braces, sh -c, $SHELL -c, eval,
trap, find -exec and a shell's stdin. It also finds those run by wrappers such as env, sudo, xargs, parallel and
timeout, and by runners such as uv run, npx, bundle exec and mise exec. A wrapper or runner is listed before the
command that it runs. Quoted text is not a command. Script files and code in other languages, such as python -c,
are not analyzed.

A line that is not valid bash is parsed as zsh. In zsh, *.md(N) is listed as *.md, and (a|b).md as two
words. A glob qualifier or an expansion flag that runs code is an error.

Each command has these fields:

    name       the program without its directory; "" for a redirect that belongs to no single command
    args       every word after the name, unquoted; $HOME, $(date), ~ and *.go are not expanded
    flags      each option up to any =, and its single letters: -rf yields -rf, -r and -f
    operands   the other args, including an option's separate value, and all args after --
    redirects  the files that it redirects from or to
    writes     the redirects that it writes to
    cwd        its working directory: the cwd argument, changed by each earlier cd in the same shell
    paths      its operands and redirects, resolved against cwd, for path.match and path.inside
    globs      the paths that the shell would expand as patterns
    env        a dict of the variables assigned before the name, as in A=1 make
    dynamic    True if a word, the working directory, or the script on its stdin is only known at run time

After cd "$DIR", cwd is "$DIR". After a cd inside an if, a case or a loop, or after ||, cwd is "$PWD".
In both cases, the commands that follow are dynamic.

If env is given, as a dict of variables, then known values are expanded: the variables in env (None means unknown),
~ if env has HOME, $PWD, and each variable that the line assigns exactly once. So d=out; rm -r $d is listed
as rm -r out, and the body of a short for loop is listed once for each item.

This guard blocks a recursive rm that might reach outside the project:

    for c in shlex.commands(call.args["command"], call.args["cwd"]):
        if c.name == "rm" and "-r" in c.flags and (c.dynamic or not all([path.inside(p) for p in c.paths])):
            return vis.block("This may remove files outside the project.")`

var commandType = &contract.ObjectType{
	Name: "shlex.Command", RuntimeName: "Command", Doc: "One command of a shell line, from shlex.commands.",
	Fields: []contract.ObjectField{
		{Name: "name", Type: "str", Doc: "The program without its directory, or \"\" for a redirect that belongs to no single command."},
		{Name: "args", Type: "list[str]", Doc: "Every word after the name, unquoted."},
		{Name: "flags", Type: "list[str]", Doc: "Each option up to any =, and its single letters."},
		{Name: "operands", Type: "list[str]", Doc: "The args that are not options."},
		{Name: "redirects", Type: "list[str]", Doc: "The files that it redirects from or to."},
		{Name: "writes", Type: "list[str]", Doc: "The redirects that it writes to."},
		{Name: "cwd", Type: "str", Doc: "Its working directory."},
		{Name: "paths", Type: "list[str]", Doc: "Its operands and redirects, resolved against cwd."},
		{Name: "globs", Type: "list[str]", Doc: "The paths that the shell would expand as patterns."},
		{Name: "env", Type: "dict[str, str]", Doc: "The variables assigned before the name."},
		{Name: "dynamic", Type: "bool", Doc: "Whether a word, the working directory, or the script on its stdin is only known at run time."},
	},
}

func newShlexModule() *contract.Module {
	return &contract.Module{
		Name: "shlex",
		Doc:  "Functions that quote shell words, split a shell line into words, and list the commands that a line would run.",
		Members: []contract.Member{
			newFunction("commands", `(text: str, cwd: str = "", env: dict[str, str | None] = None) -> list[shlex.Command]`, commandsDoc, listShellCommands),
			newFunction("split", "(s: str, comments: bool = False) -> list[str]",
				"Split s into words. Only quotes and backslashes are interpreted, so use shlex.commands in a guard.", splitShellLine),
			newFunction("quote", "(s: str) -> str", "Return s as one shell word, quoted if necessary.", quoteShellWord),
			newFunction("join", "(words: Iterable[str]) -> str", "Join words into a shell line, and quote each one if necessary.", joinShellWords),
		},
	}
}

func listShellCommands(call contract.BuiltinCall) (starlark.Value, error) {
	var (
		text, cwd      string
		knownVariables variablesArg
	)
	if err := call.UnpackArgs(&text, &cwd, &knownVariables); err != nil {
		return nil, err
	}
	budget := newSizeBudget(call)
	commands, err := cmdline.ListCommands(text, cmdline.Options{Cwd: filepath.ToSlash(cwd), Env: knownVariables, CheckCancelled: budget.checkStopped})
	switch {
	case budget.checkStopped() != nil:
		return nil, budget.checkStopped()
	case errors.Is(err, cmdline.ErrTooComplex):
		return nil, fmt.Errorf("%w: the shell line is %w", dialect.ErrLimit, err)
	case err != nil:
		return nil, fmt.Errorf("can't parse the shell line: %w", err)
	}
	items := make([]starlark.Value, len(commands))
	for i, cmd := range commands {
		env := new(starlark.Dict)
		for _, variable := range cmd.Env {
			name, value, _ := strings.Cut(variable, "=")
			if err := env.SetKey(starlark.String(name), starlark.String(value)); err != nil {
				return nil, err
			}
		}
		items[i] = commandType.NewRecord(starlark.String(cmd.Name), contract.NewStringList(cmd.Args), contract.NewStringList(cmd.Flags), contract.NewStringList(cmd.Operands),
			contract.NewStringList(cmd.Redirects), contract.NewStringList(cmd.Writes), starlark.String(cmd.Cwd), contract.NewStringList(cmd.Paths),
			contract.NewStringList(cmd.Globs), env, starlark.Bool(cmd.Dynamic))
		items[i].Freeze()
	}
	return starlark.NewList(items), nil
}

// variablesArg unpacks a dict of strings, and omits the entries whose value is None.
type variablesArg map[string]string

// Unpack implements [starlark.Unpacker].
func (vars *variablesArg) Unpack(arg starlark.Value) error {
	dict, ok := arg.(starlark.IterableMapping)
	if !ok {
		return fmt.Errorf("got %s, expected dict", arg.Type())
	}
	*vars = variablesArg{}
	for _, item := range dict.Items() {
		name, isStringKey := item[0].(starlark.String)
		value, isStringValue := item[1].(starlark.String)
		if !isStringKey || !isStringValue && item[1] != starlark.None {
			return fmt.Errorf("got an item of %s and %s, expected two strings", item[0].Type(), item[1].Type())
		}
		if isStringValue {
			(*vars)[string(name)] = string(value)
		}
	}
	return nil
}

func splitShellLine(call contract.BuiltinCall) (starlark.Value, error) {
	var text string
	var allowComments bool
	if err := call.UnpackArgs(&text, &allowComments); err != nil {
		return nil, err
	}
	var words []starlark.Value
	budget := newSizeBudget(call)
	for {
		if text = strings.TrimLeft(text, shellWhitespace); text == "" {
			return starlark.NewList(words), nil
		}
		if allowComments && text[0] == '#' {
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		word, rest, err := cutWord(text, allowComments)
		if err == nil {
			err = budget.reserveBytes(itemOverheadBytes + len(word))
		}
		if err != nil {
			return nil, err
		}
		words, text = append(words, starlark.String(word)), rest
	}
}

// SplitWords splits line as shlex.split does, without a size limit. It is for Go callers.
func SplitWords(line string) (words []string, err error) {
	for {
		if line = strings.TrimLeft(line, shellWhitespace); line == "" {
			return words, nil
		}
		var word string
		if word, line, err = cutWord(line, false); err != nil {
			return nil, err
		}
		words = append(words, word)
	}
}

const shellWhitespace = " \t\r\n"

// cutWord unquotes the word at the start of text, by the rules of Python's shlex.
func cutWord(text string, allowComments bool) (word, rest string, err error) {
	var output []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case quote == 0 && (strings.IndexByte(shellWhitespace, char) >= 0 || allowComments && char == '#'):
			return string(output), text[i:], nil
		case quote == 0 && (char == '\'' || char == '"'):
			quote = char
		case quote != 0 && char == quote:
			quote = 0
		case char == '\\' && quote != '\'':
			if i++; i == len(text) {
				return "", "", errors.New("the text ends in a backslash")
			}
			if quote != 0 && text[i] != quote && text[i] != char {
				output = append(output, char)
			}
			output = append(output, text[i])
		default:
			output = append(output, char)
		}
	}
	if quote != 0 {
		return "", "", fmt.Errorf("no closing %c in the word that starts %d bytes before the end", quote, len(text))
	}
	return string(output), "", nil
}

func quoteShellWord(call contract.BuiltinCall) (starlark.Value, error) {
	var word string
	if err := call.UnpackArgs(&word); err != nil {
		return nil, err
	}
	return quoteWords([]string{word}, newSizeBudget(call))
}

func joinShellWords(call contract.BuiltinCall) (starlark.Value, error) {
	var items starlark.Iterable
	if err := call.UnpackArgs(&items); err != nil {
		return nil, err
	}
	words, err := collectStrings(items, newSizeBudget(call))
	if err != nil {
		return nil, err
	}
	return quoteWords(words, newSizeBudget(call))
}

// quoteWords quotes words in place, and joins them.
func quoteWords(words []string, budget *sizeBudget) (starlark.Value, error) {
	const safeCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	const escapedQuote = `'"'"'`
	for i, word := range words {
		if err := budget.reserveBytes(len(word) + len(escapedQuote)*strings.Count(word, "'")); err != nil {
			return nil, err
		}
		if word == "" || strings.Trim(word, safeCharacters) != "" {
			words[i] = "'" + strings.ReplaceAll(word, "'", escapedQuote) + "'"
		}
	}
	return starlark.String(strings.Join(words, " ")), nil
}
