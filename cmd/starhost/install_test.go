//go:build unix

package main

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
)

func (s *agentClient) readInstalledCommand(file string) string {
	s.Helper()
	config, err := os.ReadFile(file)
	found := regexp.MustCompile(`"command": "(.* hook .*)"`).FindSubmatch(config)
	if found == nil {
		s.Fatalf("got %s and %v, expected a hook", config, err)
	}
	return string(found[1])
}

func TestInstalledCommandIsExecutable(t *testing.T) {
	// The test is not parallel, because a fork during the copy of the binary would make exec fail with ETXTBSY.
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	binary, err := os.ReadFile(self)
	programDirectory, otherDirectory := filepath.Join(t.TempDir(), "my tools"), t.TempDir()
	program := filepath.Join(programDirectory, "starhost")
	if err := cmp.Or(err, os.Mkdir(programDirectory, 0o777), os.WriteFile(program, binary, 0o777), os.Symlink(self, filepath.Join(otherDirectory, "starhost"))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, flag, command, warning string }{
		{programDirectory, "--user=false", "starhost hook claude --trust", "!warning"},
		{programDirectory, "--user", "starhost hook claude", "!warning"},
		{otherDirectory, "--user=false", "starhost hook claude --trust", "first on PATH"},
		{otherDirectory, "--user", "'" + program + "' hook claude", "!warning"},
		{"", "--user=false", "'" + program + "' hook claude --trust", "only works on this machine"},
		{"", "--user", "'" + program + "' hook claude", "not on PATH"},
	} {
		s := newClient(t, "claude")
		s.program, s.env = program, []string{"PATH=" + c.path}
		s.writeFile("../home/.starhost/extensions/pushes.star", forcePushGuardSource+`vis.register_extension(vis.Extension("pushes", "A test.", op_hooks = [vis.Guard(["shell"], check)]))`)
		install := s.newCommand("install", "claude", c.flag)
		out, err := install.CombinedOutput()
		if s.expectContains("the user", string(out), c.warning); err != nil {
			t.Fatal(err)
		}
		line := s.readInstalledCommand(filepath.Join(map[bool]string{true: s.home, false: s.root}[c.flag == "--user"], ".claude/settings.json"))
		if line != c.command {
			t.Errorf("%+v: got the command %s", c, line)
		}

		// The agent runs the hook command in a shell whose working directory may have been deleted.
		hook := exec.CommandContext(t.Context(), "/bin/sh", "-c", `/bin/rmdir "$PWD" && `+line)
		hook.Dir, hook.Env, hook.Stdin = t.TempDir(), install.Env, bytes.NewReader(s.encodeEvent("PreToolUse", s.newShellTool("git push -f")))
		if out, err = hook.Output(); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		s.expectDecision(s.decodeClaudeReply("PreToolUse", out), "deny", "No force pushes.")
	}
}

func TestInstallFromAMountedCommand(t *testing.T) {
	s := newClient(t, "gemini")
	t.Setenv("HOME", s.home)
	root := &cobra.Command{Use: "tool"}
	mountedCommand := cli.Command(starhost.Options{WorkDir: s.root, DataDir: s.home, Environ: func() []string { return nil }})
	mountedCommand.Use = "ext"
	root.AddCommand(mountedCommand)
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	root.SetArgs([]string{"ext", "install", "gemini"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	config, _ := os.ReadFile(filepath.Join(s.root, ".gemini/settings.json"))
	s.expectContains("the agent", string(config), " ext hook gemini --trust", `["ext", "serve", "--trust"]`)
}
