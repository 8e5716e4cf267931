//go:build unix

package lsp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestNeovimWithTheDocumentedConfiguration(t *testing.T) {
	nvim, err := exec.LookPath("nvim")
	if err != nil && os.Getenv("STARHOST_REQUIRE_NVIM") != "1" {
		t.Skip(err)
	}
	f := newFixture(t, map[string]string{"main.star": "def read(path):\r\n    return \"é😀\"+vis.fs.read_txt(path)\r\n"})
	f.requireNoError(err)
	page, err := os.ReadFile("../../../docs/language-server.md")
	f.requireNoError(err)
	_, configuration, _ := strings.Cut(string(page), "```lua\n")
	configuration, _, _ = strings.Cut(configuration, "```")
	script, err := filepath.Abs("testdata/neovim.lua")
	f.requireNoError(err)

	bin, server := t.TempDir(), f.newCommand()
	initFile := filepath.Join(bin, "init.lua")
	f.requireNoError(os.WriteFile(initFile, []byte(configuration), 0o666))
	f.requireNoError(os.Symlink(server.Path, filepath.Join(bin, "starhost")))
	cmd := exec.CommandContext(t.Context(), nvim, "--headless", "-u", initFile, "-l", script)
	cmd.Dir, cmd.Env = f.root, append([]string{"PATH=" + bin}, server.Env...)
	for _, name := range []string{"CONFIG_HOME", "CONFIG_DIRS", "DATA_HOME", "DATA_DIRS", "STATE_HOME", "CACHE_HOME", "RUNTIME_DIR"} {
		cmd.Env = append(cmd.Env, "XDG_"+name+"="+t.TempDir())
	}
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "passed") {
		t.Errorf("got the error %v and the output:\n%s", err, output)
	}
}
