package agent_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/hooks"
)

func readCodexOps(t testing.TB, name, command string) []hooks.Op {
	input, _ := json.Marshal(map[string]string{"command": command})
	return readEvent(t, "codex", formatEvent("codex", "PreToolUse", formatToolMembers(name, string(input)))).Ops
}

const multiFilePatch = `*** Begin Patch
*** Add File: new file.txt
+one
++two
*** Update File: src/a.go
@@ func a()
 *** Delete File: only context
-old
+new
*** End of File
*** Update File: /q/from
*** Move to: ../to
@@
+moved
*** Delete File: gone
  *** Delete File: padded  
*** End Patch
`

func TestApplyPatchProducesFileChanges(t *testing.T) {
	expected := `patch write /p/new file.txt "one\n+two\n", edit /p/src/a.go "new\n", move /q/from "", move /to "moved\n", delete /p/gone "", delete /p/padded ""`
	for _, text := range []string{multiFilePatch, strings.ReplaceAll(multiFilePatch, "\n", "\r\n"), "<<'EOF'\n" + multiFilePatch + "EOF\n"} {
		if actual := summarizeOps(readCodexOps(t, "apply_patch", text)); actual != expected {
			t.Errorf("got      %s\nexpected %s", actual, expected)
		}
	}
}

func TestShellApplyPatchProducesFileChanges(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n"
	const expectedInCwd, expectedInSubdir = `patch write /p/a "x\n"`, `patch write /p/sub dir/a "x\n"`
	for line, expected := range map[string]string{
		"apply_patch <<'EOF'\n" + patch + "EOF":                                      expectedInCwd,
		"applypatch <<EOF\n" + patch + "EOF\n":                                       expectedInCwd,
		"apply_patch <<-EOF\n\t" + strings.ReplaceAll(patch, "\n", "\n\t") + "EOF\n": expectedInCwd,
		"apply_patch '" + patch + "'":                                                expectedInCwd,
		"apply_patch $'" + strings.ReplaceAll(patch, "\n", `\n`) + "'":               expectedInCwd,
		"cat <<'EOF' | apply_patch\n" + patch + "EOF":                                expectedInCwd,
		"apply_patch <<'EOF'\n" + patch:                                              expectedInCwd,
		"cd 'sub dir' && apply_patch <<'EOF'\n" + patch + "EOF":                      expectedInSubdir,
		"bash -lc \"cd 'sub dir' && apply_patch <<'EOF'\n" + patch + "EOF\"":         expectedInSubdir,
		"cat > notes.md <<'EOF'\nGive apply_patch this:\n" + patch + "EOF":           "",
	} {
		ops := readCodexOps(t, "Bash", line)
		if actual := summarizeOps(ops[1:]); ops[0].Args["command"] != line || actual != expected {
			t.Errorf("%s\ngot      %s\nexpected %s", line, actual, expected)
		}
	}
}

// FuzzParsePatch checks that a file header is parsed regardless of the text that precedes it.
func FuzzParsePatch(f *testing.F) {
	f.Add(multiFilePatch)
	f.Add("cd a; bash -c 'apply_patch <<E\n" + multiFilePatch + "E'")
	lastPath, _ := filepath.Abs("/last")
	f.Fuzz(func(t *testing.T, text string) {
		if op := readCodexOps(t, "Bash", text)[0]; op.Name != hooks.Shell {
			t.Fatalf("got %s, expected a shell operation first", op.Name)
		}
		ops := readCodexOps(t, "apply_patch", text+"\n*** Delete File: /last\n")
		if paths, _ := ops[0].Args["paths"].([]any); !slices.Contains(paths, any(lastPath)) {
			t.Fatalf("got %s", summarizeOps(ops))
		}
	})
}
