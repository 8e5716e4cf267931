//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

// singleRound runs each measureFunc the minimum number of times.
var singleRound = timingConfig{roundCount: 1}

// TestHarness runs the real starhost binary, with a lookPath stub that finds no interpreter or installer.
func TestHarness(t *testing.T) {
	h, err := newHarness(t.Context(), filepath.Join("..", ".."), t.TempDir(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer h.removeRunDirectory()
	h.lookPath = func(name string) (string, error) { return "", &exec.Error{Name: name, Err: exec.ErrNotFound} }

	t.Run("every row runs, and no target is met without its peers", func(t *testing.T) {
		r := measureRows(h, options{comparisons: listComparisons(), series: listSeries(), timing: singleRound, sizeDivisor: math.MaxInt})
		if err := r.joinErrors(); err != nil {
			t.Fatal(err)
		}
		for _, result := range r.comparisonResults {
			expected := "unknown"
			if result.name == "host-invoke" { // its peers are linked Go libraries, so none is skipped
				expected = "met"
			}
			if hasPeers := result.kind == timeRatio || result.kind == memoryRatio; hasPeers && result.formatTargetStatus(1e-9) != expected {
				t.Errorf("%s: got %s with %d peers skipped, expected %s", result.name, result.formatTargetStatus(1e-9), len(result.skipReasons), expected)
			}
		}
		for _, c := range r.seriesResults {
			if slices.Min(c.bytes[:]) < 1e6 {
				t.Errorf("%s: got peaks of %v bytes, expected those of a real process", c.name, c.bytes)
			}
		}
		expectContains(t, r.formatMarkdown(), `FastMCP: skipped because FastMCP is unavailable: exec: "micromamba"`, "Python: skipped", "CGO_ENABLED=", "MCP Go SDK v")
	})

	t.Run("an incorrect result fails the row", func(t *testing.T) {
		setUpNoOpGuard := func(p *project) (measureFunc, error) { return p.measureGuard([]string{p.getProgramPath("empty")}), nil }
		r := measureRows(h, options{comparisons: []comparison{{name: "row", setUpStarhost: measureStarhostGuard(1, false), baselines: []implementation{{"no-op", setUpNoOpGuard}}}}, timing: singleRound})
		if r.joinErrors() == nil {
			t.Fatal("got no error")
		}
		expectContains(t, r.joinErrors().Error(), "row: no-op: got")
		expectContains(t, r.formatMarkdown(), "**failed**")
	})

	t.Run("a server that does not validate arguments fails the row", func(t *testing.T) {
		unvalidated := serverFramework{prepare: func(p *project) ([]string, []string, error) {
			return p.buildStarhostArgv("serve"), nil, p.writeFile(getScriptPath("server.star"), readScript("server.star", "a: int, b: int", "a, b", "Sum(a + b)", "Sum(0)"))
		}}
		if result := (comparison{setUpStarhost: measureSessionCalls(callAdd)(unvalidated)}).runComparison(h, singleRound); result.err == nil || !strings.Contains(result.err.Error(), "did not reject") {
			t.Errorf("got %v, expected an error that the server did not reject the arguments", result.err)
		}
	})

	t.Run("a server's children are measured and killed", func(t *testing.T) {
		defer h.removeProjects()
		p := h.newProject()
		if err := p.addScripts("server.star"); err != nil {
			t.Fatal(err)
		}
		_, s, err := p.connectStdio(append([]string{p.getProgramPath("peak"), os.DevNull}, p.buildStarhostArgv("serve")...))
		if err != nil {
			t.Fatal(err)
		}
		tree, err := s.listProcessTree()
		if err != nil || len(tree) != 2 {
			t.Fatalf("got %v, %v; expected two processes", tree, err)
		}
		child, childErr := tree[1].MemoryInfo()
		if totalBytes, err := s.readResidentMemory(); err != nil || childErr != nil || totalBytes <= float64(child.RSS) {
			t.Errorf("got %v bytes (%v), expected more than the child's %v (%v)", totalBytes, err, child, childErr)
		}
		// The child process inherits the pipe, so EOF means that both processes have exited.
		if err := s.killProcessTree(false); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadAll(s.stdout); err != nil {
			t.Error(err)
		}
		s.stop()
		if exists, _ := process.PidExists(tree[0].Pid); exists {
			t.Error("the server process still exists after stop")
		}
	})
}

func TestFindInterpreterResolvesShims(t *testing.T) {
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for shimOutput, expected := range map[string]string{"1.0\n" + binary: binary, "1.0": "is a script"} {
		shim := filepath.Join(t.TempDir(), "shim")
		if err := os.WriteFile(shim, []byte("#!/bin/sh\necho \"$1\"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		h := &harness{ctx: t.Context(), progress: io.Discard, tools: map[string]toolLookup{}, lookPath: func(string) (string, error) { return shim, nil }}
		actual, err := h.findInterpreter("tool", 0, shimOutput)
		if err != nil {
			actual = err.Error()
		}
		expectContains(t, actual, expected)
	}
}

func TestFindInterpreterRequiresMinimumVersion(t *testing.T) {
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for versions, expected := range map[string]string{
		"20.20.2 26.1.0 27.0.0": "Node 26.1.0",
		"100.0.0":               "Node 100.0.0",
		"9.0.0 25.9.0":          "got Node 25.9.0, expected version 26 or later",
		"":                      "executable file not found",
	} {
		var directories []string
		for version := range strings.FieldsSeq(versions) {
			directory := t.TempDir()
			shim := fmt.Sprintf("#!/bin/sh\necho 'Node %s'\necho '%s'\n", version, binary)
			if err := os.WriteFile(filepath.Join(directory, "test-node"), []byte(shim), 0o700); err != nil {
				t.Fatal(err)
			}
			directories = append(directories, directory)
		}
		t.Setenv("PATH", strings.Join(directories, string(filepath.ListSeparator)))
		h := &harness{ctx: t.Context(), progress: io.Discard, tools: map[string]toolLookup{}, lookPath: exec.LookPath}
		_, err := h.findInterpreter("test-node", minNodeVersion)
		actual := strings.Join(h.versions, ", ")
		if errors.Is(err, errUnavailable) {
			actual = err.Error()
		}
		expectContains(t, actual, expected)
	}
}

func TestParseFlags(t *testing.T) {
	for args, expected := range map[string]string{
		"-list -rows guard-*,grow-doc": "guard-among-50 guard-all-50 grow-doc ",
		"-rows guard,nothing":          `-rows: no row matches "nothing"; -list shows their names`,
		"-rounds -1":                   "-rounds: got -1, expected at least 1",
		"guard":                        `got the argument "guard", expected only flags; select rows with -rows`,
	} {
		var stdout bytes.Buffer
		actual := ""
		if err := runBenchmark(t.Context(), strings.Fields(args), &stdout, io.Discard); err != nil {
			actual = err.Error()
		}
		for line := range strings.Lines(stdout.String()) {
			actual += strings.Fields(line)[0] + " "
		}
		if actual != expected {
			t.Errorf("%s: got %q, expected %q", args, actual, expected)
		}
	}
}
