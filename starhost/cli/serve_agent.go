package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/install"
)

// hasModelContextFromHooks reports whether the MCP client clientName, which started this
// process, receives the same prompt fragments and ctx from its hooks.
func (a *app) hasModelContextFromHooks(clientName string) bool {
	if len(a.flags.dirs) > 0 || a.flags.chdir != "" || len(a.baseOptions.Extensions) > 0 || a.baseOptions.Dirs != nil || a.baseOptions.FS != nil {
		return false // the hooks may load other extensions
	}
	// The user's hooks have no --trust, so they may run fewer extensions than a server that has it.
	return install.IsRunningHooks(clientName, install.Options{ProjectDir: a.Dir, IsUserScope: !a.flags.trust, Getenv: a.Getenv})
}

// dropEmptyVariables makes an empty environment variable count as unset under Gemini CLI,
// which passes "" for a variable that the server's entry names and that is not set.
func (a *app) dropEmptyVariables(opts *starhost.Options) {
	if a.Getenv("GEMINI_CLI") == "" {
		return
	}
	environ := opts.Environ
	if environ == nil {
		environ = os.Environ
	}
	opts.Environ = func() []string {
		return slices.DeleteFunc(slices.Clone(environ()), func(entry string) bool { return strings.IndexByte(entry, '=') == len(entry)-1 })
	}
}
