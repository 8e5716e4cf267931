package install

import (
	"time"

	"github.com/starhost-dev/starhost/hooks/agent"
)

// An Installer edits and inspects the configuration files of one coding agent.
type Installer struct {
	*agent.Agent
	// PostInstallNotice, if not empty, describes a step that the user must perform after an installation.
	PostInstallNotice string
	// FiltersEnvironment is true if the agent may withhold from an MCP server the environment
	// variables that the server's entry does not name.
	FiltersEnvironment bool

	config agentConfig
}

// An agentConfig describes the locations and the format of an agent's configuration files.
type agentConfig struct {
	hooksFile, serverFile configPaths
	configDirVariable     string            // the environment variable that relocates the user's files
	timeoutUnit           time.Duration     // the unit of a handler's "timeout"
	failClosed            jsonMember        // the handler member that blocks the tool when the hook fails, if any
	matchers              map[string]string // the tool matcher by event name; the default matches every tool
	hasFlatHooks          bool              // an event lists handlers instead of handler groups, and the file has a "version"
	transport             string            // the "type" of the server entry, if the agent requires one
	needsSandbox          bool              // the server is started with --sandbox
	localSettingsPath     string            // the project file that overrides hooksFile, if any
	// mcpClientName is the agent's MCP clientInfo.name. It and hasDisabledHooks are set only
	// if the agent's settings determine whether it runs hooks.
	mcpClientName string
	// hasDisabledHooks reports whether a settings file disables any hook.
	hasDisabledHooks func(*jsonFile) bool
}

// configPaths holds the path of one configuration file relative to the project root, to the
// home directory, and to the directory in the variable agentConfig.configDirVariable.
type configPaths struct{ inProject, inHome, inConfigDir string }

// NewInstaller returns the installer for codingAgent, which must be a result of [agent.FindByName].
func NewInstaller(codingAgent *agent.Agent) *Installer {
	installer := &Installer{Agent: codingAgent}
	switch codingAgent.Name {
	case "claude":
		installer.config = newClaudeConfig()
	case "codex":
		installer.config, installer.FiltersEnvironment = newCodexConfig(), true
		installer.PostInstallNotice = "Codex skips new and changed hooks until you trust them: start it and enter /hooks."
	case "gemini":
		installer.config, installer.FiltersEnvironment = newGeminiConfig(), true
	case "cursor":
		installer.config = newCursorConfig()
	}
	return installer
}

// ListInstallers returns an installer for each agent in [agent.ListNames].
func ListInstallers() (installers []*Installer) {
	for _, name := range agent.ListNames() {
		codingAgent, _ := agent.FindByName(name) // every listed name is valid
		installers = append(installers, NewInstaller(codingAgent))
	}
	return installers
}

func newClaudeConfig() agentConfig {
	return agentConfig{
		hooksFile:         configPaths{".claude/settings.json", ".claude/settings.json", "settings.json"},
		serverFile:        configPaths{".mcp.json", ".claude.json", ".claude.json"},
		configDirVariable: "CLAUDE_CONFIG_DIR",
		timeoutUnit:       time.Second,
		failClosed:        jsonMember{"onFailure", "block"},
		localSettingsPath: ".claude/settings.local.json",
		mcpClientName:     "claude-code",
		hasDisabledHooks: func(settings *jsonFile) bool {
			return getLiteral(settings.getValue(jsonPath{"disableAllHooks"})) == "true"
		},
	}
}

func newCodexConfig() agentConfig {
	return agentConfig{
		hooksFile:         configPaths{".codex/hooks.json", ".codex/hooks.json", "hooks.json"},
		serverFile:        configPaths{".codex/config.toml", ".codex/config.toml", "config.toml"},
		configDirVariable: "CODEX_HOME",
		timeoutUnit:       time.Second,
		needsSandbox:      true, // Codex lists tools only once, so it calls new ones through starlark_execution
	}
}

func newGeminiConfig() agentConfig {
	settingsFile := configPaths{".gemini/settings.json", ".gemini/settings.json", ".gemini/settings.json"}
	return agentConfig{
		hooksFile:         settingsFile,
		serverFile:        settingsFile,
		configDirVariable: "GEMINI_CLI_HOME",
		timeoutUnit:       time.Millisecond,
		mcpClientName:     "gemini-cli-mcp-client",
		hasDisabledHooks: func(settings *jsonFile) bool {
			return getLiteral(settings.getValue(jsonPath{"hooksConfig", "enabled"})) == "false" ||
				len(listItems(settings.getValue(jsonPath{"hooksConfig", "disabled"}))) > 0
		},
	}
}

func newCursorConfig() agentConfig {
	return agentConfig{
		hooksFile:   configPaths{inProject: ".cursor/hooks.json", inHome: ".cursor/hooks.json"},
		serverFile:  configPaths{inProject: ".cursor/mcp.json", inHome: ".cursor/mcp.json"},
		timeoutUnit: time.Second,
		failClosed:  jsonMember{"failClosed", true},
		// Shell and MCP:* have dedicated events. The matcher excludes them without a
		// lookahead, because Cursor does not document support for one.
		matchers:     map[string]string{"preToolUse": "^([^SM]|S[^h]|Sh[^e]|M[^C]).*"},
		hasFlatHooks: true,
		transport:    "stdio",
	}
}
