package endurance

import (
	"os"
	"path/filepath"
	"testing"
)

const blockingGuard = `vis.register_extension(vis.Extension("rules", "For a test.", op_hooks = [vis.Guard(["shell"], lambda call: vis.block("no"))]))`

func TestUnreadableGuardsStopTools(t *testing.T) {
	if !runInChildProcess(t, newUserNamespace(1000)) {
		return
	}
	for _, name := range []string{"rules/extension.star", "rules", ".", ".."} {
		s := newFixture(t)
		s.writeFile("rules/extension.star", blockingGuard)
		path, event := s.getExtensionPath(name), s.encodeEvent("PreToolUse", "one", "ls")
		s.requireNoError(os.Chmod(path, 0))
		s.expectCommandWithInput(event, "hook claude --trust", 0, `"permissionDecision":"ask"`, "permission denied")
		s.expectCommand("check", 1, "permission denied")
		s.expectCommand("--trust doctor", 1, "permission denied")
		s.requireNoError(os.Chmod(path, 0o700))
	}

	s := newFixture(t)
	s.writeFile("rules/extension.star", blockingGuard)
	s.expectCommand("--trust list", 0)
	s.requireNoError(os.Chmod(s.getExtensionPath("rules"), 0))
	defer os.Chmod(s.getExtensionPath("rules"), 0o700) //nolint:errcheck // if Chmod fails, the TempDir cleanup reports an error
	s.expectCommandWithInput(s.encodeEvent("PreToolUse", "one", "ls"), "hook claude --trust", 0, `"permissionDecision":"deny"`, "rules is stale")
}

func TestReadOnlyRepositoryKeepsItsState(t *testing.T) {
	if !runInChildProcess(t, newUserNamespace(1000)) {
		return
	}
	s := newFixture(t)
	s.writeExtension("a", aliveToolSource, "alive", "")
	s.requireNoError(os.Mkdir(filepath.Join(s.root, ".git"), 0o500))
	s.expectCommand("trust", 0)
	s.expectCommand("state set a key 7", 0)
	s.expectCommand("call alive", 0)
	s.requireNoError(os.Chmod(filepath.Join(s.root, ".git"), 0o700))
	s.expectCommand("state get a key", 0, "7")
	s.expectCommand("call alive", 0)
}
