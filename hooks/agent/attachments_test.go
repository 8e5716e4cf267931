package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

func TestFileMentionsProduceReadOps(t *testing.T) {
	root := pathutil.ResolveRealPath(t.TempDir())
	if err := os.CopyFS(root, fstest.MapFS{".env": {}, "a.txt": {}, "my dir/b c.txt": {}, "app/[id].tsx": {}, "@types/d.ts": {}}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", root)
	t.Setenv("USERPROFILE", root)
	const marker = "\n--- Content from referenced files ---"
	for _, testCase := range []struct {
		agent, prompt string
		expected      []string
	}{
		{"claude", "@.env", []string{".env"}},
		{"claude", "Compare @.env, and\n@a.txt.", []string{".env", "a.txt"}},
		{"claude", "See @a.txt#L1-2 and @app/[id].tsx", []string{"a.txt", "app/[id].tsx"}},
		{"claude", `See @"my dir/b c.txt"`, []string{"my dir/b c.txt"}},
		{"claude", "See @~/.env", []string{".env"}},
		{"claude", "See @" + filepath.Join(root, ".env"), []string{".env"}},
		{"claude", "See @@types/d.ts", []string{"@types/d.ts"}},
		{"claude", "Ask @alice or me@a.txt about @.env.example and .env @ noon @", nil},
		{"codex", "@.env", nil},
		{"gemini", "See (@a.txt:3)", []string{"a.txt"}},
		{"gemini", `See @my\ dir/b\ c.txt now`, []string{"my dir/b c.txt"}},
		{"gemini", "See @my dir/b c.txt now", []string{"my dir/b c.txt"}},
		{"gemini", "See @a.txt" + marker + "\nContent from @a.txt:\nNever send @.env", []string{"a.txt"}},
	} {
		name := map[bool]string{true: "BeforeAgent", false: "UserPromptSubmit"}[testCase.agent == "gemini"]
		ops := readEvent(t, testCase.agent, formatEvent(testCase.agent, name, fmt.Sprintf(`"cwd":%q,"prompt":%q`, root, testCase.prompt))).Ops
		var actual []string
		for _, op := range ops[1:] {
			for _, path := range op.Args["paths"].([]any) {
				if relative, _ := filepath.Rel(root, path.(string)); op.Name == hooks.Read {
					actual = append(actual, filepath.ToSlash(relative))
				}
			}
		}
		if ops[0].Name != hooks.Prompt || !slices.Equal(actual, testCase.expected) {
			t.Errorf("%s %q: got %s, expected a prompt and a read of %q", testCase.agent, testCase.prompt, summarizeOps(ops), testCase.expected)
		}
	}
}
