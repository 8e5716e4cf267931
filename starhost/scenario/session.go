package scenario

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/projectlog"
)

// A session is one running scenario and its host.
type session struct {
	*testEnv
	ctx    context.Context
	script string
	// variableNames lists the environment variables that the scenario may set.
	variableNames []string

	host       *starhost.Host // nil until a command needs it
	logWriter  *projectlog.Writer
	caller     starhost.Caller
	exitStatus int // of the last starhost command, or -1 if none has run
}

// getAssignmentPattern returns a pattern that captures the name in NAME=VALUE. testscript cannot list the
// variables that are set, so their names are extracted from the script.
var getAssignmentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+)=`) })

func (s *session) setUpEnv(scriptEnv *testscript.Env) error {
	s.exitStatus = -1
	s.setVariable("WORK", s.workDir)
	for _, entry := range s.listVariables() {
		name, value, _ := strings.Cut(entry, "=")
		scriptEnv.Setenv(name, value)
		s.variableNames = append(s.variableNames, name)
	}
	for _, match := range getAssignmentPattern().FindAllStringSubmatch(getCommandSection(s.script), -1) {
		s.variableNames = append(s.variableNames, match[1])
	}
	scriptEnv.Defer(s.stopHost)
	if err := cmp.Or(s.copyExtensions(), datadir.New(scriptEnv.Getenv("STARHOST_HOME")).TrustProject(s.workDir)); err != nil || !startsWithAwaitStale(s.script) {
		return err
	}
	// The scenario's host starts after the file is made invalid, so run a host now to store the last good
	// versions.
	host, err := starhost.New(s.buildHostOptions(s.workDir, slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	return host.Close()
}

// startsWithAwaitStale reports whether the first command in script that uses the host is "await NAME
// stale".
func startsWithAwaitStale(script string) bool {
	hostCommands := append(command.ListCommandNames(), "await", "host")
	for line := range strings.Lines(getCommandSection(script)) {
		args := strings.Fields(strings.TrimPrefix(line, "!"))
		if len(args) > 0 && slices.Contains(hostCommands, args[0]) {
			return args[0] == "await" && slices.Contains(args, string(starhost.StatusStale))
		}
	}
	return false
}

// verifyStubs returns an error if a stub has reported an error, or if a stub or an answer was never used.
// It is called after the scenario ends.
func (s *session) verifyStubs() error { return cmp.Or(s.kit.CheckViolations(), s.kit.CheckUnused()) }

func (s *session) stopHost() {
	if s.host != nil {
		s.host.Close()
		s.logWriter.Close()
		s.host = nil
	}
}

// ensureHost copies the scenario's current variables to the host's environment, and returns the host. If
// none is running, it starts one, with options modified by configure if that is not nil.
func (s *session) ensureHost(ts *testscript.TestScript, configure func(*starhost.Options)) *starhost.Host {
	for _, name := range s.variableNames {
		s.setVariable(name, ts.Getenv(name))
	}
	if s.host != nil {
		return s.host
	}
	s.logWriter = new(projectlog.Writer)
	opts := s.buildHostOptions(ts.MkAbs("."), slog.New(s.logWriter.NewHandler()))
	if opts.Watch = true; configure != nil {
		configure(&opts)
	}
	var err error
	s.host, err = starhost.New(opts)
	ts.Check(err)
	s.logWriter.AttachHost(s.host)
	s.caller = opts.Caller
	return s.host
}

// runHostCommand implements the host command, which restarts the host with new options.
func (s *session) runHostCommand(ts *testscript.TestScript, args []string) {
	flags := pflag.NewFlagSet("host", pflag.ContinueOnError)
	var (
		policy  = flags.String("policy", "", "")
		timeout = flags.Duration("timeout", 0, "")
		noStale = flags.Bool("no-stale", false, "")
		dirs    = flags.StringArray("dir", nil, "")
	)
	flags.Usage = func() {}
	if err := flags.Parse(args); err != nil || flags.NArg() > 0 {
		ts.Fatalf("%v\nusage: host [--policy NAME] [--timeout DURATION] [--no-stale] [--dir DIR]...", cmp.Or(err, fmt.Errorf("unexpected %q", flags.Arg(0))))
	}
	s.stopHost()
	s.ensureHost(ts, func(opts *starhost.Options) {
		opts.Policy, opts.NoStale = cmp.Or(starhost.Policy(*policy), opts.Policy), opts.NoStale || *noStale
		opts.Limits.Tool, opts.Limits.Hook = cmp.Or(*timeout, opts.Limits.Tool), cmp.Or(*timeout, opts.Limits.Hook)
		if len(*dirs) > 0 {
			opts.Dirs = *dirs
		}
	})
}

const (
	statusRemoved = "removed"
	// awaitTimeout bounds the wait for a change that a background process may make.
	awaitTimeout = 10 * time.Second
)

func (s *session) runAwaitCommand(ts *testscript.TestScript, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: await NAME STATUS")
	}
	name, expected := args[0], args[1]
	ts.Check(extension.ValidateEnum("status", expected, string(starhost.StatusOK), string(starhost.StatusStale), string(starhost.StatusFailed),
		string(starhost.StatusInactive), string(starhost.StatusShadowed), statusRemoved))
	host := s.ensureHost(ts, nil)
	ts.Check(host.Reload(s.ctx))
	timeoutCtx, cancel := context.WithTimeout(s.ctx, awaitTimeout)
	defer cancel()
	for {
		changed := host.Changed()
		err := checkStatus(host.Extensions(s.newCallContext(ts)), name, expected)
		if err == nil {
			return
		}
		// The host has loaded the current files, so only a background process can still change the status.
		if len(ts.BackgroundCmds()) == 0 {
			ts.Check(err)
		}
		select {
		case <-changed:
		case <-timeoutCtx.Done():
			ts.Check(err)
		}
	}
}

func checkStatus(extensions []starhost.ExtensionInfo, name, expected string) error {
	var names, actualStatuses, loadFailures []string
	for _, ext := range extensions {
		status := string(ext.Status)
		if ext.Error != nil {
			status += ": " + ext.Error.Error()
		}
		switch names = append(names, ext.Name); {
		case ext.Name == name && string(ext.Status) == expected:
			return nil
		case ext.Name == name:
			actualStatuses = append(actualStatuses, status)
		case ext.Error != nil:
			loadFailures = append(loadFailures, "\n"+ext.Name+" is "+status)
		}
	}
	switch {
	case len(actualStatuses) > 0:
		return fmt.Errorf("status of %s: got %s, expected %s", name, strings.Join(actualStatuses, ", and "), expected)
	case expected == statusRemoved:
		return nil
	}
	return fmt.Errorf("there is no extension %q%s; the host has %v%s", name, dialect.FormatSuggestion(name, names), slices.Compact(names), strings.Join(loadFailures, ""))
}

// newCallContext returns the context for a call from the scenario's working directory.
func (s *session) newCallContext(ts *testscript.TestScript) context.Context {
	caller := s.caller
	caller.Cwd, caller.Channel = ts.MkAbs("."), "cli"
	return starhost.WithCaller(s.ctx, caller)
}
