package cli

import (
	"github.com/spf13/pflag"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
	"github.com/starhost-dev/starhost/starhost/sandbox"
)

// A sandboxMode is the value of serve's --sandbox flag.
type sandboxMode string

const sandboxOn, sandboxOnly, sandboxOff = "on", "only", "off"

func (m *sandboxMode) addFlag(flags *pflag.FlagSet) {
	flags.VarPF(m, "sandbox", "", "add the starlark_execution tool, which runs model-written code that can call the other tools; with =only, list no other tool").NoOptDefVal = sandboxOn
}

func (m *sandboxMode) String() string { return string(*m) }
func (*sandboxMode) Type() string     { return "MODE" }

func (m *sandboxMode) Set(value string) error {
	*m = sandboxMode(value)
	return extension.ValidateEnum("mode", value, sandboxOn, sandboxOnly, sandboxOff)
}

// addSandboxTool adds the starlark_execution tool to opts, unless mode is off or empty.
// The sandbox is closed when the command ends.
func (a *app) addSandboxTool(mode sandboxMode, host *starhost.Host, opts *mcpserver.Options) error {
	if mode == "" || mode == sandboxOff {
		return nil
	}
	codeSandbox, err := sandbox.New(host, sandbox.Options{})
	if err != nil {
		return err
	}
	a.AddCleanup(codeSandbox.Close)
	opts.Tools, opts.OnlyTools = append(opts.Tools, mcpserver.SandboxTool(codeSandbox)), mode == sandboxOnly
	return nil
}
