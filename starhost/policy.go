package starhost

import (
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// A Policy restricts the tools, slash commands, resources and prompts that callers can use. It
// does not apply to hooks or to the ctx and activation callbacks.
type Policy string

// The policies. The zero value is PolicyOpen.
const (
	// PolicyOpen allows everything.
	PolicyOpen Policy = "open"
	// PolicyReadOnly denies writing state or files, commands and the network.
	// Tools that declare any of these are not listed.
	PolicyReadOnly Policy = "read_only"
	// PolicyStrict extends PolicyReadOnly. It denies files outside the project root and restricted
	// tools, redacts keys and tokens, replaces identifiers with pseudonyms, and omits output
	// schemas.
	PolicyStrict Policy = "strict"
)

func (p Policy) checkName() error {
	return extension.ValidateEnum("policy", string(p), string(PolicyOpen), string(PolicyReadOnly), string(PolicyStrict))
}

// callRights determines the capabilities that a handler has. The tools that it calls inherit them.
type callRights struct {
	policy Policy
	// declaredCapabilities is the intersection of the capabilities declared by every tool in the
	// call chain.
	declaredCapabilities extension.Capabilities
}

// unrestrictedRights applies to hooks and to the ctx and activation callbacks, which only [Permissions] binds.
var unrestrictedRights = callRights{PolicyOpen, extension.AllCapabilities}

func (p Policy) getCapabilities() extension.Capabilities {
	if p == PolicyOpen {
		return extension.AllCapabilities
	}
	return extension.ReadOnly
}

// authorizeTool returns a [CodeDenied] error if p does not allow tool.
func (p Policy) authorizeTool(tool *extension.Tool) error {
	if p == PolicyStrict && tool.Sensitivity == extension.SensitivityRestricted {
		return extension.Errorf(CodeDenied, "%s has the sensitivity restricted, which the %s policy denies", tool.Name, p)
	}
	if tool.Capabilities != nil && *tool.Capabilities&^p.getCapabilities() != 0 {
		return extension.Errorf(CodeDenied, "%s needs %s, which the %s policy denies", tool.Name, *tool.Capabilities&^p.getCapabilities(), p)
	}
	return nil
}

// restrictTo returns c limited to the capabilities that tool declares.
func (c callRights) restrictTo(tool *extension.Tool) callRights {
	if tool.Capabilities != nil {
		c.declaredCapabilities &= *tool.Capabilities
	}
	return c
}

// authorizeTool returns a [CodeDenied] error if the policy or the permissions do not allow tool to start.
func (h *Host) authorizeTool(policy Policy, tool *extension.Tool) error {
	if err := policy.authorizeTool(tool); err != nil || !tool.Contract.TakesDict || tool.Capabilities == nil {
		return err
	}
	return h.allowLists.authorizeCapabilities(*tool.Capabilities) // no builtin checks what a Go tool does
}

// AuthorizeCapabilities implements [extension.Scope].
func (inv *invocation) AuthorizeCapabilities(required extension.Capabilities) error {
	if missing := required &^ inv.policy.getCapabilities(); missing != 0 {
		return extension.Errorf(CodeDenied, "the %s policy denies %s", inv.policy, missing)
	}
	if missing := required &^ inv.declaredCapabilities; missing != 0 {
		return extension.Errorf(CodeDenied, "%s is not among the declared capabilities", missing).
			WithHint("If the tool should have it, add it to capabilities = [...] there, and in each tool that reaches it by vis.call.")
	}
	return inv.host.allowLists.authorizeCapabilities(required)
}

func (inv *invocation) authorizePathByPolicy(path string) error {
	if inv.policy == PolicyStrict && !pathutil.IsInside(pathutil.ResolveRealPath(inv.GetRoot()), pathutil.ResolveRealPath(path)) {
		return extension.Errorf(CodeDenied, "the strict policy denies %s, which is outside the project root", path)
	}
	return nil
}
