package starhost_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/starhost"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A hostFixture is a host with its own temporary working directory and data directory.
type hostFixture struct {
	*starhost.Host
	tb   testing.TB
	opts starhost.Options
}

// startHost writes files, given as alternating names and contents, to a new extensions directory,
// and starts a host on it.
func startHost(tb testing.TB, opts starhost.Options, files ...string) *hostFixture {
	tb.Helper()
	opts.WorkDir, opts.DataDir, opts.Dirs = tb.TempDir(), tb.TempDir(), []string{"ext"}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	p := &hostFixture{tb: tb, opts: opts}
	for i := 0; i < len(files); i += 2 {
		p.saveFile(files[i], files[i+1])
	}
	return p.startAnotherHost()
}

// startAnotherHost starts a new host with the same options and directories.
func (p *hostFixture) startAnotherHost() *hostFixture {
	p.tb.Helper()
	host, err := starhost.New(p.opts)
	if err != nil {
		p.tb.Fatal(err)
	}
	p.tb.Cleanup(func() { host.Close() })
	return &hostFixture{host, p.tb, p.opts}
}

func (p *hostFixture) getFilePath(name string) string {
	return filepath.Join(p.opts.WorkDir, "ext", name)
}

func (p *hostFixture) saveFile(name, content string) {
	p.tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(p.getFilePath(name)), 0o777), os.WriteFile(p.getFilePath(name), []byte(content), 0o666)); err != nil {
		p.tb.Fatal(err)
	}
}

// buildScript returns the source of an extension called name that contains src and registers each
// element of tools as a symbol.
func buildScript(name, src string, tools ...string) string {
	symbols := "vis.Symbol(" + strings.Join(tools, "), vis.Symbol(") + ")"
	return src + "\nvis.register_extension(vis.Extension(name = \"" + name + "\", description = \"A test.\", symbols = [" + symbols + "]))\n"
}

// expectResult calls tool with args, and fails the test unless the JSON of the result equals
// expected.
func (p *hostFixture) expectResult(tool string, args map[string]any, expected string) *starhost.Result {
	p.tb.Helper()
	result, err := p.Call(p.tb.Context(), tool, args)
	if err != nil {
		p.tb.Fatalf("%s: %v; warnings: %q", tool, err, result.Warnings)
	}
	if actual := string(result.JSON()); actual != expected {
		p.tb.Fatalf("%s returned %s, expected %s", tool, actual, expected)
	}
	return result
}

// expectError fails the test unless err has code and each of substrings occurs in its message or
// hint.
func expectError(tb testing.TB, err error, code string, substrings ...string) {
	tb.Helper()
	hostErr, ok := errors.AsType[*starhost.Error](err)
	if !ok || hostErr.Code != code {
		tb.Fatalf("got the error %#v, expected the code %s", err, code)
	}
	for _, substring := range substrings {
		if !strings.Contains(hostErr.Error()+"\n"+hostErr.Hint, substring) {
			tb.Fatalf("got the error %q with the hint %q, expected %q in it", hostErr, hostErr.Hint, substring)
		}
	}
}

// expectCallError calls tool with args, and checks the error with expectError.
func (p *hostFixture) expectCallError(tool string, args map[string]any, code string, substrings ...string) {
	p.tb.Helper()
	_, err := p.Call(p.tb.Context(), tool, args)
	expectError(p.tb, err, code, substrings...)
}
