package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed scripts
var scripts embed.FS

// responseTimeout is the maximum wait for one response or command.
const responseTimeout = 2 * time.Minute

const extensionsDir = ".vis/extensions/"

// A project holds the working directory, home directory and processes of one implementation.
type project struct {
	*harness
	dir, home string
	env       []string // added to the base environment of newCommand
	peakFile  string   // if set, starhost runs under programs/peak, which writes the peak memory to this file
	cleanups  []func()
}

// readScript returns the contents of scripts/name. replacements alternates old and new strings.
func readScript(name string, replacements ...string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return strings.NewReplacer(replacements...).Replace(string(text))
}

// writeFile overwrites the project file name without renaming it, as most editors do.
func (p *project) writeFile(name, text string) error {
	file := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o600)
}

// addScripts copies scripts into the project.
func (p *project) addScripts(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, p.writeFile(getScriptPath(name), readScript(name)))
	}
	return err
}

// getScriptPath returns the project-relative path for the script name.
func getScriptPath(name string) string {
	if filepath.Ext(name) == ".star" {
		return extensionsDir + name
	}
	return name
}

// addGeneratedExtensions adds count extensions of typical size. If guarded is set, each has a guard on shell.
func (p *project) addGeneratedExtensions(count int, guarded bool) error {
	hooks := "[]"
	if guarded {
		hooks = `[vis.Guard(["shell"], block_purge)]`
	}
	for i := range count {
		if err := p.writeFile(getScriptPath(formatExtensionName(i)+".star"), readScript("generated.star", "NAME", formatExtensionName(i), "HOOKS", hooks)); err != nil {
			return err
		}
	}
	return nil
}

func formatExtensionName(index int) string { return fmt.Sprintf("notes%04d", index) }

// newCommand returns a command that runs in the project, with none of the user's environment.
func (p *project) newCommand(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.WaitDelay = p.dir, time.Second
	cmd.Env = append([]string{"HOME=" + p.home, "PATH=/usr/bin:/bin", "LANG=C.UTF-8", "CLAUDE_PROJECT_DIR=" + p.dir}, p.env...)
	return cmd
}

// buildStarhostArgv returns the argv that runs starhost with args, under programs/peak if peakFile is set.
func (p *project) buildStarhostArgv(args ...string) []string {
	argv := append([]string{p.getProgramPath("starhost"), "--trust"}, args...)
	if p.peakFile != "" {
		return append([]string{p.getProgramPath("peak"), p.peakFile}, argv...)
	}
	return argv
}

// timeCommand returns a command's stdout, and the seconds from its start to its exit.
func (p *project) timeCommand(argv []string, stdin string) (stdout []byte, seconds float64, err error) {
	ctx, cancel := context.WithTimeout(p.ctx, responseTimeout)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := p.newCommand(ctx, argv)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	startTime := time.Now()
	if err := cmd.Run(); err != nil {
		return nil, 0, newCommandError(cmd, err, out.String()+errs.String())
	}
	return out.Bytes(), time.Since(startTime).Seconds(), nil
}

// measureCommand returns a measureFunc that times argv and validates its stdout.
func (p *project) measureCommand(argv []string, validate validator) measureFunc {
	return func() (float64, error) {
		out, seconds, err := p.timeCommand(argv, "")
		if err != nil {
			return 0, err
		}
		return seconds, validate(out)
	}
}

// runCleanups stops the project's processes and releases its resources, in reverse order of creation.
func (p *project) runCleanups() {
	for _, stop := range slices.Backward(p.cleanups) {
		stop()
	}
	p.cleanups = nil
}
