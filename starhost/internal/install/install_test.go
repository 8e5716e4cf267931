package install_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"mvdan.cc/sh/v3/shell"

	"github.com/starhost-dev/starhost/hooks/agent"
	"github.com/starhost-dev/starhost/starhost/internal/install"
)

// A fileTree maps file paths to contents. The path of an empty directory ends with a slash.
type fileTree map[string]string

func (files fileTree) writeProject(t testing.TB) install.Options {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		requireNoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	return install.Options{ProjectDir: dir, BackupDir: t.TempDir()}
}

func readTree(t testing.TB, dir string) fileTree {
	t.Helper()
	files := fileTree{}
	requireNoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if path := filepath.Join(dir, name); err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			files[name] = string(data)
		} else if entries, _ := os.ReadDir(path); len(entries) == 0 && name != "." {
			files[name+"/"] = ""
		}
		return err
	}))
	return files
}

// TestMain isolates the tests from the real home directory.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("HOME", home)
	os.Setenv("USERPROFILE", home)
	m.Run()
}

func newInstaller(t testing.TB, name string) *install.Installer {
	t.Helper()
	codingAgent, err := agent.FindByName(name)
	requireNoError(t, err)
	return install.NewInstaller(codingAgent)
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func planAndApply(t testing.TB, buildPlan func(install.Options) (*install.Plan, error), opts install.Options) {
	t.Helper()
	plan, err := buildPlan(opts)
	requireNoError(t, err)
	requireNoError(t, plan.ApplyChanges())
}

func expectStatus(t testing.TB, installer *install.Installer, opts install.Options, expected install.Status) {
	t.Helper()
	if actual, err := installer.GetStatus(opts); actual != expected || err != nil {
		t.Fatalf("%s: got status %q, %v; expected %s\n%q", installer.Name, actual, err, expected, readTree(t, opts.ProjectDir))
	}
}

// installAndUninstall checks that uninstalling restores files, and returns the files as they were while installed.
func installAndUninstall(t testing.TB, name string, files fileTree, useBackups bool) fileTree {
	t.Helper()
	installer, opts := newInstaller(t, name), files.writeProject(t)
	if !useBackups {
		opts.BackupDir = ""
	}
	expectStatus(t, installer, opts, install.StatusMissing)
	planAndApply(t, installer.PlanInstall, opts)
	expectStatus(t, installer, opts, install.StatusCurrent)
	installed := readTree(t, opts.ProjectDir)
	planAndApply(t, installer.PlanUninstall, opts)
	if actual := readTree(t, opts.ProjectDir); !maps.Equal(actual, files) {
		t.Fatalf("%s: after uninstall\ngot      %q\nexpected %q\nfrom %q", name, actual, files, installed)
	}
	if useBackups && len(readTree(t, opts.BackupDir)) > 0 {
		t.Errorf("%s: a backup remains after uninstalling", name)
	}
	return installed
}

// queryJSON returns the minified value at the dot-separated path in text. A missing value is empty.
func queryJSON(t testing.TB, text, path string) hujson.Value {
	t.Helper()
	root, err := hujson.Parse([]byte(text))
	requireNoError(t, err)
	root.Minimize()
	return selectValue(&root, strings.Split(path, "."))
}

// selectValue follows steps from value. The step "#" applies the remaining steps to each
// element of an array, and "@keys" lists the member names of an object.
func selectValue(value *hujson.Value, steps []string) hujson.Value {
	var selected hujson.Array
	switch {
	case value == nil:
		return hujson.Value{Value: hujson.Literal{}}
	case len(steps) == 0:
		return *value
	case steps[0] == "#":
		for _, element := range value.Value.(*hujson.Array).Elements {
			selected.Elements = append(selected.Elements, selectValue(&element, steps[1:]))
		}
	case steps[0] == "@keys":
		for _, member := range value.Value.(*hujson.Object).Members {
			selected.Elements = append(selected.Elements, member.Name)
		}
	default:
		return selectValue(value.Find("/"+steps[0]), steps[1:])
	}
	return hujson.Value{Value: &selected}
}

func expectJSON(t testing.TB, text, path, expected string) {
	t.Helper()
	if actual := queryJSON(t, text, path).String(); actual != expected {
		t.Errorf("%s\ngot      %s\nexpected %s", path, actual, expected)
	}
}

func TestInstallCreatesConfigFiles(t *testing.T) {
	const server = `{"command":"starhost","args":["serve","--trust"]}`
	for _, testCase := range []struct{ agent, file, path, expected string }{
		{"claude", ".claude/settings.json", "hooks.@keys", `["SessionStart","UserPromptSubmit","PreToolUse","PreSkillShellCommand","PostToolUse","PostToolUseFailure","Stop"]`},
		{"claude", ".claude/settings.json", "hooks.PreToolUse", `[{"hooks":[{"type":"command","command":"starhost hook claude --trust","timeout":600,"onFailure":"block"}]}]`},
		{"claude", ".claude/settings.json", "hooks.Stop", `[{"hooks":[{"type":"command","command":"starhost hook claude --trust","timeout":600}]}]`},
		{"claude", ".mcp.json", "mcpServers.starhost", server},
		{"codex", ".codex/hooks.json", "hooks.PreToolUse", `[{"hooks":[{"type":"command","command":"starhost hook codex --trust","timeout":600}]}]`},
		{"gemini", ".gemini/settings.json", "hooks.BeforeTool", `[{"hooks":[{"type":"command","command":"starhost hook gemini --trust","timeout":600000}]}]`},
		{"gemini", ".gemini/settings.json", "mcpServers.starhost", server},
		{"cursor", ".cursor/hooks.json", "version", `1`},
		{"cursor", ".cursor/hooks.json", "hooks.beforeReadFile", `[{"command":"starhost hook cursor --trust","timeout":600,"failClosed":true}]`},
		{"cursor", ".cursor/mcp.json", "mcpServers.starhost", `{"type":"stdio",` + server[1:]},
	} {
		text := installAndUninstall(t, testCase.agent, fileTree{}, false)[testCase.file]
		if !json.Valid([]byte(text)) {
			t.Errorf("%s is not JSON:\n%s", testCase.file, text)
		}
		expectJSON(t, text, testCase.path, testCase.expected)
	}
	expected := "[mcp_servers.starhost]\ncommand = \"starhost\"\nargs = [\"serve\", \"--sandbox\", \"--trust\"]\n"
	if actual := installAndUninstall(t, "codex", fileTree{}, false)[".codex/config.toml"]; actual != expected {
		t.Errorf("got\n%s", actual)
	}
}

func TestCursorMatcherExcludesToolsWithDedicatedEvents(t *testing.T) {
	text := installAndUninstall(t, "cursor", fileTree{}, false)[".cursor/hooks.json"]
	matcher := regexp.MustCompile(queryJSON(t, text, "hooks.preToolUse.0.matcher").Value.(hujson.Literal).String())
	for _, name := range []string{"Shell", "MCP:query", "Write", "Read", "Delete", "Grep", "Task", "StrReplace", "SemanticSearch", "MultiEdit"} {
		if actual, expected := matcher.MatchString(name), name != "Shell" && name != "MCP:query"; actual != expected {
			t.Errorf("%s: got %t", name, actual)
		}
	}
}

func TestUserScopeInstallOmitsTrustFlag(t *testing.T) {
	for name, expected := range map[string][2]string{
		"claude": {".claude.json .claude/settings.json", "moved/.claude.json moved/settings.json"},
		"codex":  {".codex/config.toml .codex/hooks.json", "moved/config.toml moved/hooks.json"},
		"gemini": {".gemini/settings.json", "moved/.gemini/settings.json"},
		"cursor": {".cursor/hooks.json .cursor/mcp.json", ".cursor/hooks.json .cursor/mcp.json"},
	} {
		for i, expected := range expected {
			opts := install.Options{IsUserScope: true, HomeDir: t.TempDir()}
			if i == 1 {
				opts.Getenv = func(string) string { return filepath.Join(opts.HomeDir, "moved") }
			}
			planAndApply(t, newInstaller(t, name).PlanInstall, opts)
			files := readTree(t, opts.HomeDir)
			if actual := strings.Join(slices.Sorted(maps.Keys(files)), " "); actual != expected {
				t.Errorf("got %s, expected %s", actual, expected)
			}
			for file, text := range files {
				if strings.Contains(text, "--trust") {
					t.Errorf("%s contains --trust, which would trust every project", file)
				}
			}
		}
	}
	home := t.TempDir()
	if _, err := newInstaller(t, "claude").PlanInstall(install.Options{ProjectDir: home, HomeDir: home}); err == nil || !strings.Contains(err.Error(), "--user") {
		t.Errorf("install with the home directory as the project: got %v, expected an error that mentions --user", err)
	}
}

func TestInstallPreservesJSONLayout(t *testing.T) {
	const entry = `"starhost":{"command":"starhost","args":["serve","--trust"]}`
	for before, expected := range map[string]string{
		`{"mcpServers":{"a":{}}}`: `{"mcpServers":{"a":{},` + entry + `}}`,
		"\ufeff{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {} // mine\r\n\t}\r\n}": "\ufeff{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {}, // mine\r\n\t\t\"starhost\": {\r\n" +
			"\t\t\t\"command\": \"starhost\",\r\n\t\t\t\"args\": [\"serve\", \"--trust\"]\r\n\t\t}\r\n\t}\r\n}",
		"{\n    \"z\": 1.50,\n}\n// end": "{\n    \"z\": 1.50,\n    \"mcpServers\": {\n        \"starhost\": {\n            \"command\": \"starhost\",\n" +
			"            \"args\": [\"serve\", \"--trust\"]\n        }\n    },\n}\n// end",
	} {
		if actual := installAndUninstall(t, "claude", fileTree{".mcp.json": before}, false)[".mcp.json"]; actual != expected {
			t.Errorf("got      %q\nexpected %q", actual, expected)
		}
	}
}

var settingsSamples = []string{
	"", " \n", "{}", "{ }\n", "\ufeff", "{\n}\n", `{"version":1}`, `{"hooks":{},"mcpServers":{}}`, `{"hooks":{"AfterAgent":[],"stop":[]}}`,
	"{ // nothing yet\n}", "/* a */ { /* b */ \"k\" /* c */ : 1 /* d */ , /* e */ } /* f */", `{"hooks":1,"hooks":{"x":[]}}`,
	"{\n  \"hooks\": {\n    \"BeforeTool\": [\n      {\"matcher\": \"a\", \"hooks\": [{\"command\": \"other hook gemini\"}]}  \n\n    ]\n  }\n}\n",
}

func TestUninstallRestoresOriginalBytes(t *testing.T) {
	for _, text := range settingsSamples {
		installAndUninstall(t, "gemini", fileTree{".gemini/settings.json": text}, true)
		installAndUninstall(t, "cursor", fileTree{".cursor/hooks.json": text}, true)
	}
	for _, text := range tomlSamples {
		installed := installAndUninstall(t, "codex", fileTree{".codex/config.toml": text}, true)[".codex/config.toml"]
		if !strings.HasPrefix(installed, text) || strings.Contains(text, "\r") && strings.Count(installed, "\r") != strings.Count(installed, "\n") {
			t.Errorf("%q became %q", text, installed)
		}
	}
}

var tomlSamples = []string{
	"", "model = 'x'", "\ufeff# mine\r\nmodel = 'x'\r\n", "[mcp_servers]\n\n\n", "[mcp_servers.db] # c\ncommand = 'db'\n",
	"note = '''\n[mcp_servers.starhost]\ncommand = 'x'\n'''\n",
}

func TestInstallUpdatesOutdatedJSONEntries(t *testing.T) {
	installer := newInstaller(t, "claude")
	opts := fileTree{
		".claude/settings.json": `{"hooks": {
			"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "mine"}, {"command": "/old/starhost hook claude"}]}],
			"Stop": [
				{"hooks": [{"command": "A=1 \"/old dir/starhost\" --dir 'x y' hook claude || exit 2", "timeout": 5, "statusMessage": "m"}]},
				{"hooks": [{"command": "starhost hook claude"}]} // twice
			],
			"SessionStart": [{"hooks": [{"command": "go run ./cmd/starhost hook claude"}]}],
			"Notification": [{"hooks": [{"command": "starhost hook claude"}]}]
		}}`,
		".mcp.json": `{"mcpServers": {"starhost": {"command": "old", "args": ["serve", "--policy", "strict"], "env": {"A": "1"}}}}`,
	}.writeProject(t)
	expectStatus(t, installer, opts, install.StatusOutdated)
	planAndApply(t, installer.PlanInstall, opts)
	expectStatus(t, installer, opts, install.StatusCurrent)
	files := readTree(t, opts.ProjectDir)
	settings := strings.Replace(files[".claude/settings.json"], "// twice", "", 1)
	expectJSON(t, settings, "hooks.PreToolUse.#.hooks.#.command", `[["mine"],["starhost hook claude --trust"]]`)
	expectJSON(t, settings, "hooks.Stop", `[{"hooks":[{"command":"A=1 starhost --dir 'x y' hook claude --trust || exit 2","timeout":600,"statusMessage":"m","type":"command"}]}]`)
	expectJSON(t, settings, "hooks.SessionStart.0.hooks.0.command", `"go run ./cmd/starhost hook claude --trust"`)
	expectJSON(t, settings, "hooks.Notification", ``)
	expectJSON(t, files[".mcp.json"], "mcpServers.starhost", `{"command":"starhost","args":["serve","--policy","strict","--trust"],"env":{"A":"1"}}`)

	planAndApply(t, installer.PlanUninstall, opts)
	if remaining := readTree(t, opts.ProjectDir); len(remaining) != 1 || strings.Contains(remaining[".claude/settings.json"], "starhost") ||
		!strings.Contains(remaining[".claude/settings.json"], `[{"command": "mine"}]`) || !strings.Contains(remaining[".claude/settings.json"], "// twice") {
		t.Errorf("got %q", remaining)
	}
}

func TestInstallUpdatesOutdatedTOMLEntry(t *testing.T) {
	const rest = "\n# the database\n[mcp_servers.db]\ncommand = 'db'\n"
	installer := newInstaller(t, "codex")
	opts := fileTree{".codex/config.toml": "a = 1\n\n[mcp_servers.\"starhost\"]\n  command='old' # why\nargs = [\n  'serve', # x\n]\n\n[mcp_servers.starhost.env]\nA = '1'\n" + rest}.writeProject(t)
	expectStatus(t, installer, opts, install.StatusOutdated)
	planAndApply(t, installer.PlanInstall, opts)
	expected := "a = 1\n\n[mcp_servers.\"starhost\"]\n  command = \"starhost\" # why\nargs = [\"serve\", \"--sandbox\", \"--trust\"]\n\n[mcp_servers.starhost.env]\nA = '1'\n" + rest
	if actual := readTree(t, opts.ProjectDir)[".codex/config.toml"]; actual != expected {
		t.Errorf("got\n%s", actual)
	}
	planAndApply(t, installer.PlanUninstall, opts)
	if actual := readTree(t, opts.ProjectDir)[".codex/config.toml"]; actual != "a = 1\n"+rest {
		t.Errorf("got\n%s", actual)
	}
}

func TestUninstallKeepsLaterEdits(t *testing.T) {
	installer, opts := newInstaller(t, "claude"), fileTree{".mcp.json": "{}"}.writeProject(t)
	planAndApply(t, installer.PlanInstall, opts)
	path := filepath.Join(opts.ProjectDir, ".mcp.json")
	requireNoError(t, os.WriteFile(path, []byte("{\"mcpServers\": { // all\n  \"starhost\": {}, \"db\": {}}}"), 0o666))
	planAndApply(t, installer.PlanUninstall, opts)
	if actual := readTree(t, opts.ProjectDir)[".mcp.json"]; actual != "{\"mcpServers\": { // all\n   \"db\": {}}}" {
		t.Errorf("got %q", actual)
	}
}

func TestInvalidConfigFilesAreRejected(t *testing.T) {
	for _, testCase := range []struct{ file, text, expected string }{
		{".codex/hooks.json", "{\n\"a\": oops}", "hooks.json: invalid JSON: line 2"},
		{".codex/hooks.json", "[]", "is not a JSON object"},
		{".codex/hooks.json", `{"hooks": []}`, `line 1: hooks is "[]", expected an object`},
		{".codex/hooks.json", `{"hooks": {"Stop": {}}}`, `hooks.Stop is "{}", expected an array`},
		{".codex/config.toml", "a = 1\nb = ", "config.toml: invalid TOML: line 2"},
		{".codex/config.toml", "mcp_servers = { db = {} }", "give each server a table of its own"},
	} {
		if _, err := newInstaller(t, "codex").PlanInstall(fileTree{testCase.file: testCase.text}.writeProject(t)); err == nil || !strings.Contains(err.Error(), testCase.expected) {
			t.Errorf("%s: got %v, expected %s", testCase.text, err, testCase.expected)
		}
	}
	if _, err := newInstaller(t, "claude").PlanUninstall(fileTree{".mcp.json": "{"}.writeProject(t)); err == nil {
		t.Error("PlanUninstall accepted invalid JSON, expected an error")
	}
}

func TestApplyChangesRollsBackOnConcurrentWrite(t *testing.T) {
	opts := fileTree{}.writeProject(t)
	plan, err := newInstaller(t, "claude").PlanInstall(opts)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(filepath.Join(opts.ProjectDir, ".mcp.json"), []byte("{}"), 0o666))
	if err := plan.ApplyChanges(); err == nil || !maps.Equal(readTree(t, opts.ProjectDir), fileTree{".mcp.json": "{}"}) {
		t.Errorf("got %v and %q", err, readTree(t, opts.ProjectDir))
	}
}

func TestCommandPathIsQuoted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a command that needs quotes is rejected on Windows")
	}
	for _, command := range []string{"/my tools/starhost", `/it's/$HOME/"x"/é;&/acme`} {
		installer, opts := newInstaller(t, "codex"), fileTree{}.writeProject(t)
		opts.Command = command
		planAndApply(t, installer.PlanInstall, opts)
		expectStatus(t, installer, opts, install.StatusCurrent)
		files := readTree(t, opts.ProjectDir)
		words, err := shell.Fields(queryJSON(t, files[".codex/hooks.json"], "hooks.Stop.0.hooks.0.command").Value.(hujson.Literal).String(), nil)
		if err != nil || !slices.Equal(words, []string{command, "hook", "codex", "--trust"}) {
			t.Errorf("got %q, %v", words, err)
		}
		var config map[string]map[string]map[string]any
		requireNoError(t, toml.Unmarshal([]byte(files[".codex/config.toml"]), &config))
		if actual := config["mcp_servers"]["starhost"]["command"]; actual != command {
			t.Errorf("got %q", actual)
		}
	}
}

// FuzzInstall checks that a file is either rejected, or restored byte for byte by uninstalling.
func FuzzInstall(f *testing.F) {
	for _, text := range slices.Concat(settingsSamples, tomlSamples) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, file := range map[string]string{"gemini": ".gemini/settings.json", "codex": ".codex/config.toml"} {
			if status, _ := newInstaller(t, name).GetStatus(fileTree{file: text}.writeProject(t)); status == install.StatusMissing {
				installAndUninstall(t, name, fileTree{file: text}, true)
			}
		}
	})
}
