package main

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A harness holds the programs under test, and the projects of the row that is running.
type harness struct {
	ctx            context.Context
	progress       io.Writer
	cacheDirectory string
	// runDirectory holds this run's programs and projects. It is in cacheDirectory because the temporary directory
	// may be a memory file system, where fsync has no cost.
	runDirectory string
	lookPath     func(string) (string, error)

	tools    map[string]toolLookup // caches the results of resolveTool, by name
	versions []string              // the versions of starhost and of each resolved tool
	projects []*project
}

// newHarness builds starhost from the checkout at root, and the programs in programs/.
func newHarness(ctx context.Context, root, cacheDirectory string, progress io.Writer) (_ *harness, err error) {
	h := &harness{ctx: ctx, progress: progress, lookPath: exec.LookPath, tools: map[string]toolLookup{}}
	if h.cacheDirectory, err = filepath.Abs(cacheDirectory); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(h.cacheDirectory, 0o700); err != nil {
		return nil, err
	}
	if h.runDirectory, err = os.MkdirTemp(h.cacheDirectory, "run-"); err != nil {
		return nil, err
	}
	if err := h.buildPrograms(root); err != nil {
		h.removeRunDirectory()
		return nil, err
	}
	return h, nil
}

func (h *harness) buildPrograms(root string) error {
	h.logProgress("building", "starhost")
	// GOWORK=off builds starhost with its own dependency versions. All programs are static, as in the README's
	// install command.
	env := append([]string{"CGO_ENABLED=0"}, os.Environ()...)
	buildStarhost := exec.CommandContext(h.ctx, "go", "build", "-C", root, "-o", h.getProgramPath("starhost"), "./cmd/starhost")
	buildStarhost.Env = append(slices.Clone(env), "GOWORK=off")
	buildHelpers := exec.CommandContext(h.ctx, "go", "build", "-C", filepath.Join(root, "cmd", "starbench"), "-o", h.runDirectory, "./programs/...")
	buildHelpers.Env = env
	for _, cmd := range []*exec.Cmd{buildStarhost, buildHelpers} {
		if _, err := captureOutput(cmd); err != nil {
			return err
		}
	}
	info, err := buildinfo.ReadFile(h.getProgramPath("starhost"))
	if err != nil {
		return err
	}
	commit, err := captureOutput(exec.CommandContext(h.ctx, "git", "-C", root, "describe", "--always", "--dirty"))
	if err != nil {
		commit = "(unknown commit)"
	}
	settings := []string{info.GoVersion}
	for _, s := range info.Settings {
		if s.Key == "CGO_ENABLED" {
			settings = append(settings, s.Key+"="+s.Value)
		}
	}
	h.versions = append([]string{fmt.Sprintf("starhost %s (%s)", commit, strings.Join(settings, ", "))}, readLinkedVersions(h.getProgramPath("gosdk"))...)
	return nil
}

// getProgramPath returns the path of the program name, which buildPrograms built.
func (h *harness) getProgramPath(name string) string { return filepath.Join(h.runDirectory, name) }

func (h *harness) logProgress(action, subject string) { fmt.Fprintln(h.progress, action, subject) }

// beginRow logs the start of row. It returns false if the run has been interrupted.
func (h *harness) beginRow(row string) bool {
	if h.ctx.Err() != nil {
		return false
	}
	h.logProgress("timing", row)
	return true
}

func (h *harness) newProject() *project {
	base := filepath.Join(h.runDirectory, "projects", strconv.Itoa(len(h.projects)))
	p := &project{harness: h, dir: filepath.Join(base, "project"), home: filepath.Join(base, "home")}
	h.projects = append(h.projects, p)
	return p
}

// removeProjects stops the processes of the current row's projects, and deletes their directories.
func (h *harness) removeProjects() {
	for _, p := range slices.Backward(h.projects) {
		p.runCleanups()
	}
	h.projects = nil
	_ = os.RemoveAll(filepath.Join(h.runDirectory, "projects")) // removeRunDirectory retries and reports the error
}

func (h *harness) removeRunDirectory() {
	h.removeProjects()
	if err := os.RemoveAll(h.runDirectory); err != nil {
		h.logProgress("failed to remove the run directory:", err.Error())
	}
}

// captureOutput runs cmd, and returns its stdout without leading and trailing whitespace.
func captureOutput(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", newCommandError(cmd, err, string(out)+stderr.String())
	}
	return string(bytes.TrimSpace(out)), nil
}

// newCommandError wraps err with the name of cmd and the last 600 bytes of output.
func newCommandError(cmd *exec.Cmd, err error, output string) error {
	const maxOutputLength = 600
	output = strings.TrimSpace(output)
	return fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, output[max(0, len(output)-maxOutputLength):])
}
