package hooks_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/hooks"
)

type args = map[string]any

// createProjectDir returns a temporary directory that is also the home directory, and that
// contains the symlink link to deep/er.
func createProjectDir(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.MkdirAll(filepath.Join(root, "deep", "er"), 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(filepath.Join("deep", "er"), filepath.Join(root, "link")); err != nil {
		t.Skip(err)
	}
	t.Setenv("HOME", root)
	t.Setenv("USERPROFILE", root)
	return root
}

func TestNormalize(t *testing.T) {
	root := createProjectDir(t)
	for _, test := range []struct {
		op       string
		args     args
		expected string
	}{
		{"shell", args{"command": "ls", "note": 1}, `{"command":"ls","cwd":"R","note":1}`},
		{"shell", args{"command": json.RawMessage(`"ls"`), "cwd": "a/"}, `{"command":"ls","cwd":"R/a"}`},
		{"read", args{"path": "./a/../b"}, `{"paths":["R/b"]}`},
		{"read", args{"paths": "[id].tsx"}, `{"paths":["R/[id].tsx"]}`},
		{"read", args{"paths": `["a", "b", "a"]`}, `{"paths":["R/a","R/b"]}`},
		{"read", args{"paths": json.RawMessage(`["a"]`), "cwd": "deep"}, `{"cwd":"deep","paths":["R/deep/a"]}`},
		{"read", args{"paths": []string{"~/a", "~b"}}, `{"paths":["R/a","R/~b"]}`},
		{"read", args{"path": "link/new"}, `{"paths":["R/link/new","R/deep/er/new"]}`},
		{"read", args{"path": "link/../x"}, `{"paths":["R/x","R/deep/x"]}`},
		{"search", nil, `{"glob":"","paths":["R"],"pattern":""}`},
		{"patch", args{"path": "a", "content": "x"}, `{"changes":[{"content":"x","kind":"write","path":"R/a"}],"content":"x","paths":["R/a"]}`},
		{"patch", args{"changes": `[{"path": "link/a", "kind": "delete"}]`}, `{"changes":[{"content":"","kind":"delete","path":"R/link/a"},` +
			`{"content":"","kind":"delete","path":"R/deep/er/a"}],"paths":["R/link/a","R/deep/er/a"]}`},
		{"patch", args{"paths": []any{"a", "b"}, "changes": []args{{"path": "b", "kind": "edit"}}}, `{"changes":[{"content":"","kind":"edit","path":"R/b"},` +
			`{"content":"","kind":"write","path":"R/a"}],"paths":["R/b","R/a"]}`},
		{"start", nil, `{}`},
		{"prompt", nil, `{"text":""}`},
		{"stop", nil, `{"attempt":1}`},
		{"stop", args{"attempt": "3"}, `{"attempt":3}`},
		{"stop", args{"attempt": json.RawMessage("2.0")}, `{"attempt":2}`},
		{"marks.find", args{"path": "a"}, `{"path":"a"}`},

		{"shell", nil, `shell: missing argument command`},
		{"shell", args{"command": []any{"ls"}}, `shell: argument command: got a list, expected a string`},
		{"fetch", nil, `fetch: missing argument url`},
		{"starlark_execution", args{"code": 1}, `starlark_execution: argument code: got 1, expected a string`},
		{"read", nil, `read: missing argument path or paths`},
		{"read", args{"paths": []any{"a", true}}, `read: argument paths[1]: got true, expected a path`},
		{"patch", args{"content": "x"}, `patch: missing argument path, paths or changes`},
		{"patch", args{"changes": []any{args{"kind": "edit"}}}, `patch: missing argument changes[0].path`},
		{"patch", args{"changes": []any{args{"path": "a", "content": 1}}}, `patch: argument changes[0].content: got 1, expected a string`},
		{"stop", args{"attempt": "two"}, `stop: argument attempt: got "two", expected a non-negative integer`},
	} {
		originalArgs := maps.Clone(test.args)
		op, err := hooks.NormalizeOp(hooks.Op{Name: test.op, Args: test.args}, root)
		data, _ := json.Marshal(op.Args)
		actual := strings.ReplaceAll(strings.ReplaceAll(string(data), `\\`, "/"), filepath.ToSlash(root), "R")
		if err != nil {
			actual = err.Error()
		} else if renormalized, _ := hooks.NormalizeOp(op, root); !reflect.DeepEqual(renormalized, op) {
			t.Errorf("%s %v: a second pass gave %v", test.op, originalArgs, renormalized.Args)
		}
		if actual != test.expected || !reflect.DeepEqual(originalArgs, test.args) {
			t.Errorf("%s %v, now %v\ngot      %s\nexpected %s", test.op, originalArgs, test.args, actual, test.expected)
		}
	}
}

func TestTargetsExtensionFiles(t *testing.T) {
	root := createProjectDir(t)
	for _, test := range []struct {
		dir, op  string
		paths    []string
		expected bool
	}{
		{"ext", "stop", nil, true},
		{"ext", "shell", nil, false},
		{"ext", "search", []string{"ext"}, false},
		{"ext", "patch", []string{"ext/a.star"}, true},
		{"ext", "read", []string{"ext/a.star", "b"}, false},
		{"ext", "read", []string{"ext/../b"}, false},
		{"ext", "read", []string{"extra/a.star"}, false},
		{"link", "patch", []string{"link/a.star"}, true},
		{"link", "patch", []string{"deep/er/a.star"}, true},
		{"link", "patch", []string{"link/../link/a.star"}, false},
	} {
		op, err := hooks.NormalizeOp(hooks.Op{Name: test.op, Args: args{"paths": test.paths, "command": ""}}, root)
		if actual := hooks.TargetsExtensionFiles(op, []string{filepath.Join(root, test.dir)}); actual != test.expected || err != nil {
			t.Errorf("%s %v in %s: got %t, %v", test.op, test.paths, test.dir, actual, err)
		}
	}
}
