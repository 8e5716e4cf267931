package install

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/agent"
)

// ListMissingVariables returns the names in opts.Variables that the agent's configuration
// does not pass to the MCP server. Its errors are those of [Installer.PlanInstall].
func (in *Installer) ListMissingVariables(opts Options) ([]string, error) {
	files, err := in.listConfigFiles(opts)
	if err != nil {
		return nil, err
	}
	serverFile := files[len(files)-1]
	text, err := readText(serverFile.path)
	if err != nil {
		return nil, err
	}
	if filepath.Ext(serverFile.path) == ".toml" {
		entry, err := readTOMLServer(text)
		return subtractNames(serverFile.variables, entry.variables), err
	}
	document := parseJSONFile(text)
	return subtractNames(serverFile.variables, listJSONVariables(document)), document.err
}

// IsRunningHooks reports whether the MCP client named mcpClient is an agent that runs this
// program's hooks in opts.ProjectDir. The user's hooks are considered only if opts.IsUserScope is
// set. It returns false for Codex, whose configuration does not show whether its hooks are trusted.
func IsRunningHooks(mcpClient string, opts Options) bool {
	for _, in := range ListInstallers() {
		if mcpClient != "" && in.config.mcpClientName == mcpClient {
			projectOptions := opts
			projectOptions.IsUserScope = false
			return (in.hasHooks(projectOptions) || opts.IsUserScope && in.hasHooks(opts)) && !in.areHooksDisabled(opts)
		}
	}
	return false
}

// IsDuplicateEvent reports whether Cursor sent event to the hook of receiver, Claude Code, although
// Cursor has its own starhost hooks in the same scope. The scope is the project if the hook command
// has --trust, and otherwise the user, so a project's files can never disable the user's hook.
func IsDuplicateEvent(receiver *agent.Agent, event *agent.Event, hasTrustFlag bool) bool {
	return receiver.Name == "claude" && event.Agent.Name == "cursor" &&
		NewInstaller(event.Agent).hasHooks(Options{ProjectDir: event.ProjectDir, IsUserScope: !hasTrustFlag})
}

// hasHooks reports whether the configuration that opts selects runs this program on all of the agent's events.
func (in *Installer) hasHooks(opts Options) bool {
	program, _ := os.Executable() // on error, only the name starhost is recognized
	opts.Command = filepath.Base(program)
	files, err := in.listConfigFiles(opts)
	if err != nil {
		return false
	}
	text, _ := readText(files[0].path) // an unreadable file has no hooks
	document := parseJSONFile(text)
	return !slices.ContainsFunc(in.ListEventNames(), func(event string) bool { return len(files[0].findHandlers(document, event)) == 0 })
}

// areHooksDisabled reports whether a settings file of the project or the user disables hooks.
func (in *Installer) areHooksDisabled(opts Options) bool {
	paths := []string{filepath.Join(opts.ProjectDir, in.config.hooksFile.inProject)}
	if in.config.localSettingsPath != "" {
		paths = append(paths, filepath.Join(opts.ProjectDir, in.config.localSettingsPath))
	}
	opts.IsUserScope = true
	if resolve, err := in.newPathResolver(opts); err == nil {
		paths = append(paths, resolve(in.config.hooksFile))
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		text, _ := readText(path) // an unreadable file has no settings
		return in.config.hasDisabledHooks(parseJSONFile(text))
	})
}

// readText returns a file's content without its byte order mark, or "" if it does not exist.
func readText(path string) (string, error) {
	data, err := readFileIfExists(path)
	return fsutil.TrimBOM(string(data)), err
}
