package scenario_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
	"github.com/starhost-dev/starhost/starhost/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m, func() { cli.Main(starhost.Options{}) }) }

// writeTempFiles writes files, which holds alternating names and contents, to a new temporary directory,
// and returns its path.
func writeTempFiles(tb testing.TB, files ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(files[i+1]), 0o666)); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

// formatToolExtension returns the source of an extension with one tool, both called name.
func formatToolExtension(name, params, body, options string) string {
	return fmt.Sprintf("def %s(%s):\n    \"For a test.\"\n    %s\n\nvis.register_extension(vis.Extension(%[1]q, \"For a test.\", symbols = [vis.Symbol(%[1]s)], %[4]s))\n",
		name, params, strings.ReplaceAll(body, "\n", "\n    "), options)
}

func TestSuiteUsesEmbedderOptions(t *testing.T) {
	type textInput struct {
		Text string `json:"text"`
	}
	upperHandler := starhost.Typed(func(_ context.Context, input textInput) (string, error) { return strings.ToUpper(input.Text), nil })
	dir := writeTempFiles(t,
		"ext/shout.star", formatToolExtension("shout", "text", "return loud.upper(text)", ""),
		"ext/shout_test.star", "def test_module():\n    assert.eq([loud.upper('a'), vis.call('shout', 'b'), vis.call('native', 'c')], ['A', 'B', 'C'])\n",
		"testdata/all.txtar", "call shout a\nstdout A\ncall native b\nstdout B\ncall embedded\nemit deploy\n! call embedded --args '{\"a\": 1}'\n",
	)
	dataDir := filepath.Join(dir, "data")
	t.Cleanup(func() {
		if _, err := os.Stat(dataDir); err == nil {
			t.Error("the embedder's DataDir exists, expected no test to create it")
		}
	})
	scenario.Test(t, starhost.Options{
		WorkDir: dir, DataDir: dataDir, Dirs: []string{"ext"}, Ops: []string{"deploy"},
		FS:         []fs.FS{fstest.MapFS{"embedded.star": {Data: []byte(formatToolExtension("embedded", "", "vis.state['n'] = 1", ""))}}},
		Modules:    []starhost.Module{{Name: "loud", Funcs: []starhost.Func{{Name: "upper", Description: "Shout.", Handler: upperHandler}}}},
		Extensions: []starhost.Extension{{Name: "native", Description: "In Go.", Tools: []starhost.Tool{{Name: "native", Description: "Shout.", Handler: upperHandler}}}},
	}, "ext", "testdata")
}

// expectAllPass runs the tests in dir, and reports an error for each one that does not pass.
func expectAllPass(t *testing.T, dir string) {
	t.Helper()
	err := new(scenario.Suite).Run(t.Context(), []string{dir}, func(result scenario.Result) {
		if result.Status != scenario.Passed {
			t.Errorf("%s %s:\n%s", result.Name, result.Status, result.Output)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestUserEnvironmentIsNotInherited(t *testing.T) {
	home := writeTempFiles(t, ".gitconfig", "[commit]\n\tgpgsign = true\n[gpg]\n\tprogram = false\n", ".starhost/extensions/mine.star", formatToolExtension("mine", "", "pass", ""))
	t.Setenv("HOME", home)
	t.Setenv("STARHOST_HOME", filepath.Join(home, ".starhost"))
	t.Setenv("GIT_DIR", home) // as inside a git hook
	t.Setenv("TOKEN", "the user's")
	t.Setenv("VIS_OUTSIDE_ANSWERS", "{}")
	expectAllPass(t, writeTempFiles(t,
		"probe.star", formatToolExtension("probe", "", "return '%s %s' % (vis.env.get('TOKEN'), vis.ask('Go?', []).reason)", "env = ['TOKEN']"),
		"probe_test.star", "def test_probe():\n    assert.eq(vis.call('probe'), 'None undeliverable')\n",
		"probe.txtar", `call probe
stdout '^None undeliverable$'
exec starhost call probe
stdout '^None undeliverable$'
env TOKEN=ours
call probe
stdout ^ours
! call mine
[!exec:git] stop
exec git init -q
exec git commit -q --allow-empty -m first
exists .git/refs/heads/main
`))
}

func TestTempDirInsideProjectIsIsolated(t *testing.T) {
	projectDir := writeTempFiles(t, ".vis/extensions/outer.star", formatToolExtension("outer", "", "pass", ""), "tmp/.keep", "")
	testDir := writeTempFiles(t, "alone.txtar", "! call outer\n")
	t.Setenv("TMPDIR", filepath.Join(projectDir, "tmp"))
	expectAllPass(t, testDir)
}

func TestCancelInterruptsBlockingCalls(t *testing.T) {
	for name, text := range map[string]string{
		"tool.txtar":     "call hang URL\n",
		"program.txtar":  "starhost call hang URL\n",
		"hang_test.star": "def test_hang():\n    vis.call('hang', 'URL')\n",
	} {
		t.Run(name, func(t *testing.T) {
			if name == "program.txtar" && runtime.GOOS != "linux" {
				t.Skip("signalChildren is implemented only on Linux")
			}
			ctx, cancel := context.WithCancel(t.Context())
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				cancel()
				<-r.Context().Done()
			}))
			defer server.Close() // blocks until the request is cancelled
			dir := writeTempFiles(t, "hang.star", formatToolExtension("hang", "url", "vis.http.get(url, timeout = 3600)", ""), name, strings.ReplaceAll(text, "URL", server.URL))
			err := new(scenario.Suite).Run(ctx, []string{dir}, func(r scenario.Result) { t.Errorf("got the result %+v, expected none after cancellation", r) })
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, expected context.Canceled", err)
			}
		})
	}
}

// The await command starts before the process writes the file, so the host's watcher must detect the
// change.
func TestAwaitWaitsForABackgroundProcess(t *testing.T) {
	expectAllPass(t, writeTempFiles(t, "app.star", formatToolExtension("app", "", "pass", ""), "save.txtar", `[!unix] stop
call app
exec sh -c 'starhost version; echo "def (" > .vis/extensions/app.star' &
await app stale
wait
`))
}

func TestHTTPModule(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["X-Many"] = []string{"a", "b"}
		_ = json.NewEncoder(w).Encode(map[string]string{
			"method": r.Method, "query": r.URL.RawQuery, "body": string(body), "type": r.Header.Get("Content-Type"),
			"credentials": r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("Cookie"), "referer": r.Referer(),
		})
	})
	mux.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, cmp.Or(r.FormValue("to"), "/redirect"), http.StatusTemporaryRedirect)
	})
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/drop", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server, otherServer := httptest.NewServer(mux), httptest.NewServer(mux)
	defer server.Close()
	defer otherServer.Close()

	expectAllPass(t, writeTempFiles(t,
		"download.star", formatToolExtension("download", "url", `token = vis.env.get("TOKEN")
return vis.http.get(url, params = {"key": token}, headers = {"Authorization": "Bearer " + token}).json()`, `secrets = ["TOKEN"]`),
		"secret.txtar", "env SERVER="+server.URL+`
env 'TOKEN=hunter2/hunter2+x'
call download $SERVER/echo
stdout 'Bearer \[secret TOKEN\]'
! stdout hunter2
! starhost call download $SERVER/drop
stderr 'key='
! stderr hunter2
`,
		"http_test.star", fmt.Sprintf("SERVER, OTHER_SERVER = %q, %q\n", server.URL, otherServer.URL)+`
CREDENTIAL_HEADERS = {"Authorization": "a", "X-Api-Key": "b", "Cookie": "c"}

def test_get():
    response = vis.http.get(SERVER + "/echo?a=1", params = {"q": "x&y z", "n": [1, 2], "none": None})
    assert.eq([response.status, response.ok, response.json()["query"]], [200, True, "a=1&q=x%26y+z&n=1&n=2"])
    assert.eq([response.headers["X-MANY"], response.headers.get("x-many"), "X-Many" in response.headers], ["a, b", "a, b", True])

def test_bodies():
    sent = vis.http.post(SERVER + "/echo", json = {"z": 1 << 70, "a": None}).json()
    assert.eq([sent["body"], sent["type"]], ['{"z":1180591620717411303424,"a":null}', "application/json"])
    sent = vis.http.request("put", SERVER + "/echo", body = "text").json()
    assert.eq([sent["method"], sent["body"]], ["PUT", "text"])
    assert.fails(lambda: vis.http.post(SERVER, json = {}, body = "x"), "got both json and body")

def test_error_status_does_not_fail():
    response = vis.http.get(SERVER + "/missing")
    assert.eq([response.status, response.ok], [404, False])
    assert.fails(response.json, "status 404, is not JSON")

def test_cross_host_redirect_drops_credentials():
    def post_with_redirect(to):
        return vis.http.post(SERVER + "/redirect", params = {"to": to, "key": "d"}, headers = CREDENTIAL_HEADERS, body = "kept").json()

    assert.eq(post_with_redirect(SERVER + "/echo")["credentials"], "abc")
    assert.eq(post_with_redirect(OTHER_SERVER + "/redirect?to=" + SERVER + "/echo")["credentials"], "")
    echoed = post_with_redirect(OTHER_SERVER + "/echo")
    assert.eq([echoed["credentials"], echoed["referer"], echoed["body"]], ["", "", "kept"])

def test_failures():
    assert.fails(lambda: vis.http.get(SERVER + "/redirect"), "10 redirects")
    assert.fails(lambda: vis.http.get(SERVER + "/hang", timeout = 0.01), "did not respond within 10ms", code = "timeout")
    assert.fails(lambda: vis.http.get(SERVER + "/drop"), code = "failed")
    assert.fails(lambda: vis.http.get(SERVER, headers = {"X": "a\r\nY: b"}), "header")
    assert.fails(lambda: vis.http.get("example.com/path"), "expected a URL that starts with https://")
`))
}
