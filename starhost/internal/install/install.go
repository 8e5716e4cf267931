// Package install adds starhost's hooks and MCP server to the configuration files of
// coding agents, removes them, and inspects those files.
//
// [Installer.PlanInstall] and [Installer.PlanUninstall] write nothing. Each returns a [Plan]
// that the caller can display or apply. [Installer.GetStatus] reports whether an installation
// would change anything.
//
// An agent runs both the user's hooks and the project's, so if both are installed, starhost
// receives each event twice.
package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// Options selects the configuration to edit or inspect, and the content of starhost's entries.
type Options struct {
	// ProjectDir is the project root; "" means the current directory. Project entries include
	// --trust, because the agent itself asks the user before it loads a project's configuration.
	ProjectDir string
	// IsUserScope selects the user's configuration instead. Its entries never include --trust.
	IsUserScope bool
	// HomeDir is the user's home directory; "" means [os.UserHomeDir].
	HomeDir string
	// Getenv, usually [os.Getenv], reads the variables that relocate the user's configuration:
	// CLAUDE_CONFIG_DIR, CODEX_HOME and GEMINI_CLI_HOME. If it is nil, they are treated as unset.
	Getenv func(string) string
	// Command is the name or path of the program that the agent runs, without arguments or
	// quotes; "" means "starhost".
	Command string
	// CommandPrefix holds the unquoted subcommand names between the program and "hook" or
	// "serve", for a program that mounts the command tree under a command of its own.
	CommandPrefix []string
	// Variables lists the environment variables that the MCP server needs. If FiltersEnvironment
	// is true, PlanInstall adds these names to the server's entry. It never removes a name.
	Variables []string
	// BackupDir is a private directory that is created on demand. Removing the entries from a
	// file does not reveal whether the file was originally missing or empty, or already had an
	// empty "hooks". In such cases PlanInstall stores the difference in BackupDir, and
	// PlanUninstall restores it. The rest of the file may contain secrets, and is never copied.
	// If BackupDir is "", PlanUninstall deletes every container and file that becomes empty.
	BackupDir string
}

// PlanInstall returns the changes that add or update the hooks and the MCP server in the agent's
// configuration. All other bytes are preserved, including options that the user added to
// starhost's entries. It fails if a file cannot be parsed.
func (in *Installer) PlanInstall(opts Options) (*Plan, error) {
	return in.buildPlan(opts, func(plan *Plan, file configFile, before []byte) ([]byte, error) {
		after, err := file.addEntries(before)
		if err != nil || isSameContent(before, after) {
			return after, err
		}
		if stripped, err := file.removeEntries(before); err == nil && isSameContent(stripped, before) && file.backupPath != "" {
			var backup []byte
			if reverted, _ := file.removeEntries(after); !isSameContent(reverted, before) {
				backup = newBackup(reverted, before)
			}
			plan.backups = append(plan.backups, Change{Path: file.backupPath, After: backup})
		}
		return after, nil
	})
}

// PlanUninstall returns the changes that remove starhost's entries, including outdated ones.
// Directly after an installation, they restore the original bytes and delete the files that it created.
func (in *Installer) PlanUninstall(opts Options) (*Plan, error) {
	return in.buildPlan(opts, func(plan *Plan, file configFile, before []byte) ([]byte, error) {
		after, err := file.removeEntries(before)
		if err != nil || isSameContent(before, after) {
			return after, err
		}
		backup, _ := readFileIfExists(file.backupPath)
		if backup == nil {
			return after, nil
		}
		plan.backups = append(plan.backups, Change{Path: file.backupPath})
		return restoreBackup(after, backup), nil
	})
}

// A Status is the result of comparing an agent's configuration with the entries that PlanInstall writes.
type Status string

// The values of [Status].
const (
	StatusMissing  Status = "missing"  // no entry is present
	StatusOutdated Status = "outdated" // an entry is missing or differs
	StatusCurrent  Status = "current"  // PlanInstall returns no changes
)

// GetStatus returns the status of the configuration that opts selects. It returns the same errors as [Installer.PlanInstall].
func (in *Installer) GetStatus(opts Options) (Status, error) {
	installPlan, err := in.PlanInstall(opts)
	if err != nil {
		return "", err
	}
	if len(installPlan.Changes) == 0 {
		return StatusCurrent, nil
	}
	uninstallPlan, err := in.PlanUninstall(opts)
	if err != nil {
		return "", err
	}
	if len(uninstallPlan.Changes) == 0 {
		return StatusMissing, nil
	}
	return StatusOutdated, nil
}

func (in *Installer) buildPlan(opts Options, editFile func(*Plan, configFile, []byte) ([]byte, error)) (*Plan, error) {
	files, err := in.listConfigFiles(opts)
	if err != nil {
		return nil, err
	}
	plan := &Plan{isPrivate: opts.IsUserScope}
	for _, file := range files {
		before, err := readFileIfExists(file.path)
		if err != nil {
			return nil, err
		}
		after, err := editFile(plan, file, before)
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w", file.path, err)
		}
		if !isSameContent(before, after) {
			plan.Changes = append(plan.Changes, Change{file.path, before, after})
		}
	}
	return plan, nil
}

// A configFile is a configuration file that holds the hooks, the MCP server entry, or both.
type configFile struct {
	installation
	path, backupPath              string
	containsHooks, containsServer bool
}

func (in *Installer) listConfigFiles(opts Options) ([]configFile, error) {
	entries, err := in.newInstallation(opts.Command, !opts.IsUserScope)
	if err != nil {
		return nil, err
	}
	entries.commandPrefix = opts.CommandPrefix
	if in.FiltersEnvironment {
		entries.variables = opts.Variables
	}
	resolvePath, err := in.newPathResolver(opts)
	if err != nil {
		return nil, err
	}
	hooksPath, serverPath := resolvePath(in.config.hooksFile), resolvePath(in.config.serverFile)
	var files []configFile
	for _, path := range slices.Compact([]string{hooksPath, serverPath}) {
		file := configFile{installation: entries, path: path, containsHooks: path == hooksPath, containsServer: path == serverPath}
		if opts.BackupDir != "" {
			sum := sha256.Sum256([]byte(pathutil.ResolveRealPath(path)))
			file.backupPath = filepath.Join(opts.BackupDir, fmt.Sprintf("%x-%s", sum[:8], filepath.Base(path)))
		}
		files = append(files, file)
	}
	return files, nil
}

// newPathResolver returns a function that resolves a configuration file's path in the scope that opts selects.
func (in *Installer) newPathResolver(opts Options) (func(configPaths) string, error) {
	home, homeErr := opts.HomeDir, error(nil)
	if home == "" {
		home, homeErr = os.UserHomeDir()
	}
	if !opts.IsUserScope {
		root, err := filepath.Abs(opts.ProjectDir)
		if homeErr == nil && pathutil.ResolveRealPath(root) == pathutil.ResolveRealPath(home) {
			// Entries in the home directory would apply --trust to every project.
			err = fmt.Errorf("%s is the home directory, which holds the user's configuration: run this in a project, or pass --user", root)
		}
		return func(paths configPaths) string { return filepath.Join(root, paths.inProject) }, err
	}
	if opts.Getenv != nil && in.config.configDirVariable != "" {
		if dir := opts.Getenv(in.config.configDirVariable); dir != "" {
			return func(paths configPaths) string { return filepath.Join(dir, paths.inConfigDir) }, nil
		}
	}
	return func(paths configPaths) string { return filepath.Join(home, paths.inHome) }, homeErr
}

// addEntries returns content with starhost's entries added. A nil content means that the file does not exist.
func (file configFile) addEntries(content []byte) ([]byte, error) {
	return editText(content, func(text string) (string, error) {
		if filepath.Ext(file.path) == ".toml" {
			return file.addTOMLServer(text)
		}
		document := parseJSONFile(text)
		if file.containsHooks {
			file.addHooks(document)
		}
		if file.containsServer {
			file.addServer(document)
		}
		return document.text, document.err
	})
}

// removeEntries returns content without starhost's entries, or nil if the file contains nothing else.
func (file configFile) removeEntries(content []byte) ([]byte, error) {
	return editText(content, func(text string) (string, error) {
		if filepath.Ext(file.path) == ".toml" {
			return removeTOMLServer(text)
		}
		document := parseJSONFile(text)
		parsedText := document.text
		var boilerplateKeys []string
		if file.containsHooks {
			file.removeHooks(document)
			if file.config.hasFlatHooks {
				boilerplateKeys = []string{"version"}
			}
		}
		if file.containsServer {
			removeServer(document)
		}
		switch {
		case document.text == parsedText:
			return text, document.err
		case document.hasOnlyMembers(boilerplateKeys...):
			return "", nil
		}
		return document.text, document.err
	})
}

// editText applies edit to the text after any byte order mark in content. If the edit leaves
// no text, it returns nil, so that the file is deleted.
func editText(content []byte, edit func(string) (string, error)) ([]byte, error) {
	text := fsutil.TrimBOM(string(content))
	edited, err := edit(text)
	switch {
	case err != nil:
		return nil, err
	case edited == text:
		return content, nil
	case edited == "":
		return nil, nil
	}
	return slices.Concat(content[:len(content)-len(text)], []byte(edited)), nil
}

// readFileIfExists returns nil for a file that does not exist.
func readFileIfExists(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
