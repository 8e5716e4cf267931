package install

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/starhost-dev/starhost/hooks/agent"
)

const trustFlag = "--trust"

// An installation holds the parameters of one program's entries in one agent's configuration.
type installation struct {
	*Installer
	command       string
	quotedCommand string // command, quoted for a POSIX shell
	commandPrefix []string
	trust         bool
	// variables are the environment variables that the server's entry must name.
	variables []string
}

func (in *Installer) newInstallation(command string, trust bool) (installation, error) {
	result := installation{Installer: in, command: cmp.Or(command, agent.MCPServerName), trust: trust}
	slashPath := filepath.ToSlash(result.command)
	var err error
	if result.quotedCommand, err = syntax.Quote(slashPath, syntax.LangPOSIX); err != nil {
		return result, fmt.Errorf("cannot quote the command %q for a shell: %w", command, err)
	}
	if filepath.Separator != '/' && result.quotedCommand != slashPath {
		return result, fmt.Errorf("the command %q needs quotes, which the agents' shells on Windows parse differently; add its directory to PATH and use only its name", command)
	}
	return result, nil
}

// rewriteHookCommand returns the shell command line with its program path and --trust flag updated
// and all else preserved. It returns "" if line does not run this program's hook for this agent.
func (in installation) rewriteHookCommand(line string) string {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return ""
	}
	for node := range syntax.Preorder(script) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words := agent.UnquoteWords(call.Args)
		hookIndex := slices.Index(words, "hook")
		if hookIndex < 1 || !slices.Contains(words[hookIndex:], in.Name) {
			continue
		}
		programIndex := slices.IndexFunc(words[:hookIndex], in.isProgram)
		if programIndex < 0 {
			continue
		}
		var sourceWords []string
		for _, word := range call.Args {
			sourceWords = append(sourceWords, line[word.Pos().Offset():word.End().Offset()])
		}
		if programIndex == 0 { // otherwise it is an argument, as in "go run ./cmd/starhost"
			sourceWords[0] = in.quotedCommand
		}
		start, end := call.Args[0].Pos().Offset(), call.End().Offset()
		return line[:start] + strings.Join(in.applyTrustFlag(sourceWords), " ") + line[end:]
	}
	return ""
}

func (in installation) isProgram(word string) bool {
	getBaseName := func(command string) string {
		return strings.TrimSuffix(path.Base(strings.ReplaceAll(command, `\`, "/")), ".exe")
	}
	return getBaseName(word) == agent.MCPServerName || getBaseName(word) == getBaseName(in.command)
}

func (in installation) applyTrustFlag(words []string) []string {
	if !in.trust {
		return slices.DeleteFunc(words, func(word string) bool { return word == trustFlag })
	}
	if !slices.Contains(words, trustFlag) {
		words = append(words, trustFlag)
	}
	return words
}

// buildServerArgs returns the MCP server's arguments. It preserves the options that the user
// added to oldArgs, such as --policy.
func (in installation) buildServerArgs(oldArgs []string) []string {
	args := append(slices.Clone(in.commandPrefix), "serve")
	if slices.Contains(oldArgs, "serve") && (oldArgs[0] == args[0] || strings.HasPrefix(oldArgs[0], "--")) {
		args = slices.Clone(oldArgs)
	}
	if in.config.needsSandbox && !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--sandbox") }) {
		args = append(args, "--sandbox")
	}
	return in.applyTrustFlag(args)
}

// findHandlers returns the paths of this program's handlers for event in reverse order, so that
// removing one handler does not invalidate the remaining paths.
func (in installation) findHandlers(document *jsonFile, event string) []jsonPath {
	listPaths := []jsonPath{{"hooks", event}}
	if !in.config.hasFlatHooks {
		listPaths = nil
		for i := range listItems(document.getValue(jsonPath{"hooks", event})) {
			listPaths = append(listPaths, jsonPath{"hooks", event, i, "hooks"})
		}
	}
	var handlerPaths []jsonPath
	for _, listPath := range listPaths {
		for i := range listItems(document.getValue(listPath)) {
			if in.rewriteHookCommand(getLiteral(document.getValue(listPath.appendSteps(i, "command")))) != "" {
				handlerPaths = append(handlerPaths, listPath.appendSteps(i))
			}
		}
	}
	slices.Reverse(handlerPaths)
	return handlerPaths
}

// buildHandler returns the required members of the handler that runs the command line for event.
func (in installation) buildHandler(event string, line string) jsonObject {
	handler := jsonObject{{"command", line}, {"timeout", int(agent.HookTimeout / in.config.timeoutUnit)}, {"matcher", in.config.matchers[event]}}
	if !in.config.hasFlatHooks {
		handler = append(jsonObject{{"type", "command"}}, handler...)
	}
	// Only tool events fail closed. A missing program must not block the user's prompts,
	// or prevent the agent from stopping.
	if in.IsBeforeToolEvent(event) {
		handler = append(handler, in.config.failClosed)
	}
	return handler.omitEmpty()
}

// addHooks ensures that each handled event has exactly one starhost handler, and that other events have none.
func (in installation) addHooks(document *jsonFile) {
	if in.config.hasFlatHooks && document.getValue(jsonPath{"version"}) == nil {
		document.setMember(jsonPath{"version"}, 1)
	}
	handledEvents := in.ListEventNames()
	for _, event := range handledEvents {
		in.addHook(document, event)
	}
	for _, event := range listHookEvents(document) {
		if !slices.Contains(handledEvents, event) {
			in.removeHandlers(document, in.findHandlers(document, event))
		}
	}
}

func (in installation) addHook(document *jsonFile, event string) {
	line := strings.Join(slices.Concat([]string{in.quotedCommand}, in.commandPrefix, []string{"hook", in.Name}), " ")
	handlerPaths := in.findHandlers(document, event)
	if len(handlerPaths) > 0 {
		firstPath := handlerPaths[len(handlerPaths)-1]
		line = getLiteral(document.getValue(firstPath.appendSteps("command")))
		matcher := getLiteral(document.getValue(firstPath[:3].appendSteps("matcher")))
		if expected := in.config.matchers[event]; matcher == expected || expected == "" && matcher == "*" {
			for _, member := range in.buildHandler(event, in.rewriteHookCommand(line)) {
				document.setMember(firstPath.appendSteps(member.key), member.value)
			}
			in.removeHandlers(document, handlerPaths[:len(handlerPaths)-1])
			return
		}
	}
	entry := in.buildHandler(event, in.rewriteHookCommand(line))
	if !in.config.hasFlatHooks {
		entry = jsonObject{{"hooks", []jsonObject{entry}}}
	}
	document.appendElement(jsonPath{"hooks", event}, entry)
	in.removeHandlers(document, handlerPaths)
}

func listHookEvents(document *jsonFile) []string { return document.listKeys(jsonPath{"hooks"}) }

func (in installation) removeHooks(document *jsonFile) {
	for _, event := range listHookEvents(document) {
		in.removeHandlers(document, in.findHandlers(document, event))
	}
}

func (in installation) removeHandlers(document *jsonFile, handlers []jsonPath) {
	for _, handlerPath := range handlers {
		if !in.config.hasFlatHooks && len(listItems(document.getValue(handlerPath[:4]))) == 1 {
			handlerPath = handlerPath[:3] // remove the whole group, including its matcher
		}
		document.pruneItem(handlerPath)
	}
}

func getServerPath() jsonPath { return jsonPath{"mcpServers", agent.MCPServerName} }

func (in installation) addServer(document *jsonFile) {
	var oldArgs []string
	for _, arg := range listItems(document.getValue(getServerPath().appendSteps("args"))) {
		oldArgs = append(oldArgs, getLiteral(arg.value))
	}
	entry := jsonObject{{"type", in.config.transport}, {"command", in.command}, {"args", in.buildServerArgs(oldArgs)}}
	for _, member := range entry.omitEmpty() {
		document.setMember(getServerPath().appendSteps(member.key), member.value)
	}
	for _, name := range subtractNames(in.variables, listJSONVariables(document)) {
		document.setMember(getServerPath().appendSteps("env", name), "${"+name+"}") // the agent expands it
	}
}

// listJSONVariables returns the environment variables that the server's entry names.
func listJSONVariables(document *jsonFile) []string {
	return document.listKeys(getServerPath().appendSteps("env"))
}

// subtractNames returns the names that are not in excluded.
func subtractNames(names, excluded []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(excluded, name) })
}

func removeServer(document *jsonFile) { document.pruneItem(getServerPath()) }
