package starhost

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/shell"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// Permissions lists everything outside the host that handlers may use. It binds every handler, including hooks and
// the ctx, prompt and activation callbacks. Anything that is not listed fails with [CodeDenied], so the zero value
// allows only computation, logging, the [Caller]'s callbacks and calls of other tools.
//
// The host cannot confine Go code. It denies a Go tool or a [Func] that declares a capability whose list is empty.
type Permissions struct {
	// State allows vis.state.
	State bool
	// ReadPaths and WritePaths list files, and directories with all their content. A relative path starts at the
	// project root. Neither list implies the other, and a symbolic link gives no access beyond them.
	ReadPaths, WritePaths []string
	// Commands lists programs: a name that is looked up in the host's PATH, or a path. A command given as one
	// string needs "sh". An allowed program can do whatever the host's user can, regardless of the other lists.
	Commands []string
	// Hosts lists the servers that vis.http may reach, also after a redirect: "example.com" on any port,
	// "example.com:443", or "*.example.com" for its subdomains.
	Hosts []string
	// Env lists the environment variables that handlers may read. A command gets only these.
	Env []string
}

// allowLists is a validated copy of [Permissions].
type allowLists struct {
	capabilities          extension.Capabilities
	readPaths, writePaths []string // real paths
	commands              []string // names and absolute paths
	hosts                 []hostPattern
	variables             []string
}

// newAllowLists returns nil if permissions is nil.
func newAllowLists(permissions *Permissions, root string) (*allowLists, error) {
	if permissions == nil {
		return nil, nil
	}
	lists := &allowLists{variables: slices.Clone(permissions.Env)}
	if permissions.State {
		lists.capabilities = extension.ReadState | extension.WriteState
	}
	for _, list := range []struct {
		name       string
		entries    []string
		capability extension.Capabilities
	}{
		{"ReadPaths", permissions.ReadPaths, extension.ReadFS}, {"WritePaths", permissions.WritePaths, extension.WriteFS},
		{"Commands", permissions.Commands, extension.Exec}, {"Hosts", permissions.Hosts, extension.Network}, {"Env", permissions.Env, 0},
	} {
		if i := slices.Index(list.entries, ""); i >= 0 {
			return nil, fmt.Errorf("invalid Permissions.%s: element %d is empty", list.name, i)
		}
		if len(list.entries) > 0 {
			lists.capabilities |= list.capability
		}
	}
	for _, path := range permissions.ReadPaths {
		lists.readPaths = append(lists.readPaths, pathutil.ResolveRealPath(joinUnlessAbsolute(root, path)))
	}
	for _, path := range permissions.WritePaths {
		lists.writePaths = append(lists.writePaths, pathutil.ResolveRealPath(joinUnlessAbsolute(root, path)))
	}
	if i := slices.IndexFunc(permissions.Env, func(name string) bool { return strings.ContainsAny(name, "=* ") }); i >= 0 {
		return nil, fmt.Errorf("invalid Permissions.Env element %q: expected the whole name of one variable", permissions.Env[i])
	}
	for _, program := range permissions.Commands {
		if filepath.Base(program) == program && strings.Contains(program, " ") {
			return nil, fmt.Errorf("invalid Permissions.Commands element %q: expected the name or the path of a program, without arguments", program)
		}
		lists.commands = append(lists.commands, normalizeProgram(root, program))
	}
	for _, entry := range permissions.Hosts {
		pattern, ok := parseHostPattern(entry)
		if !ok {
			return nil, fmt.Errorf("invalid Permissions.Hosts element %q: expected a host such as example.com, example.com:443 or *.example.com", entry)
		}
		lists.hosts = append(lists.hosts, pattern)
	}
	return lists, nil
}

func joinUnlessAbsolute(directory, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(directory, path)
}

// normalizeProgram returns a program's name unchanged, and makes a program's path absolute.
func normalizeProgram(directory, program string) string {
	if filepath.Base(program) == program {
		return program
	}
	return joinUnlessAbsolute(directory, program)
}

func newPermissionError(format string, args ...any) error {
	return extension.Errorf(CodeDenied, "the host's permissions deny "+format, args...)
}

// authorizeCapabilities returns an error if the list for a capability in required is empty. Nil lists allow all of them.
func (a *allowLists) authorizeCapabilities(required extension.Capabilities) error {
	if a != nil && required&^a.capabilities != 0 {
		return newPermissionError("%s", required&^a.capabilities)
	}
	return nil
}

// findAllowedPath returns the outermost element of allowedPaths that contains realPath, or "".
func findAllowedPath(allowedPaths []string, realPath string) (outermost string) {
	for _, allowed := range allowedPaths {
		if pathutil.IsInside(allowed, realPath) && (outermost == "" || len(allowed) < len(outermost)) {
			outermost = allowed
		}
	}
	return outermost
}

// matchPath returns the real path that access to path reaches, and the allowed path that contains it.
func (a *allowLists) matchPath(path string, access extension.PathAccess) (realPath, allowedPath string, _ error) {
	if access&extension.LinkItself == 0 {
		realPath = pathutil.ResolveRealPath(path)
	} else {
		realPath = filepath.Join(pathutil.ResolveRealPath(filepath.Dir(path)), filepath.Base(path))
	}
	if access&extension.ReadPath != 0 {
		if allowedPath = findAllowedPath(a.readPaths, realPath); allowedPath == "" {
			return "", "", newPermissionError("reading %s", path)
		}
	}
	if access&extension.WritePath != 0 {
		if allowedPath = findAllowedPath(a.writePaths, realPath); allowedPath == "" {
			return "", "", newPermissionError("writing %s", path)
		}
	}
	return realPath, allowedPath, nil
}

// AuthorizePath implements [extension.Scope].
func (inv *invocation) AuthorizePath(path string, access extension.PathAccess) error {
	if err := inv.authorizePathByPolicy(path); err != nil || inv.host.allowLists == nil {
		return err
	}
	_, _, err := inv.host.allowLists.matchPath(path, access)
	return err
}

// ConfinePath implements [extension.Scope]. The root prevents an escape through a link that is created after the check.
func (inv *invocation) ConfinePath(path string, access extension.PathAccess) (*os.Root, string, error) {
	if err := inv.authorizePathByPolicy(path); err != nil || inv.host.allowLists == nil {
		return nil, "", err
	}
	realPath, rootPath, err := inv.host.allowLists.matchPath(path, access)
	if err != nil {
		return nil, "", err
	}
	// A root must be an existing directory, and cannot replace or remove itself.
	for rootPath != filepath.Dir(rootPath) {
		if info, err := os.Stat(rootPath); err == nil && info.IsDir() && (rootPath != realPath || access == extension.ReadPath) {
			break
		}
		rootPath = filepath.Dir(rootPath)
	}
	name, err := filepath.Rel(rootPath, realPath)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(rootPath)
	return root, name, err
}

// allowsVariable reports whether name is listed. Nil lists allow every name.
func (a *allowLists) allowsVariable(name string) bool {
	return a == nil || slices.ContainsFunc(a.variables, func(allowed string) bool { return definesVariable(name+"=", allowed) })
}

// AuthorizeVariable implements [extension.Scope].
func (inv *invocation) AuthorizeVariable(name string) error {
	if !inv.host.allowLists.allowsVariable(name) {
		return newPermissionError("the environment variable %s", name)
	}
	return nil
}

// PrepareCommand implements [extension.Scope].
func (inv *invocation) PrepareCommand(command *shell.Command) error {
	inherited := append(inv.host.listInheritedVariables(), "PWD="+command.Dir)
	if lists := inv.host.allowLists; lists != nil {
		if err := inv.authorizeCommand(command); err != nil {
			return err
		}
		inherited = slices.DeleteFunc(inherited, func(entry string) bool { return !lists.allowsVariable(getVariableName(entry)) })
		// Neither the script's PATH nor its working directory may select another program with an allowed name.
		directories := slices.DeleteFunc(filepath.SplitList(inv.host.getEnvVariable("PATH")), func(directory string) bool { return !filepath.IsAbs(directory) })
		command.SearchPath = cmp.Or(strings.Join(directories, string(filepath.ListSeparator)), shell.DefaultPath)
	}
	command.Env = append(inherited, command.Env...)
	return nil
}

func getVariableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

func getProgram(command *shell.Command) string {
	if len(command.Argv) == 0 {
		return "sh"
	}
	return command.Argv[0]
}

// authorizeCommand checks the program, the working directory and the script's own variables of command.
func (inv *invocation) authorizeCommand(command *shell.Command) error {
	lists, program := inv.host.allowLists, normalizeProgram(command.Dir, getProgram(command))
	if !slices.Contains(lists.commands, program) {
		if command.Line != "" {
			return extension.AsError(newPermissionError("the program sh")).WithHint(`A command given as one string runs in a shell. Pass a list, as in ["git", "status"].`)
		}
		return newPermissionError("the program %s", program)
	}
	if command.Dir != inv.root && findAllowedPath(slices.Concat(lists.readPaths, lists.writePaths), pathutil.ResolveRealPath(command.Dir)) == "" {
		return newPermissionError("the working directory %s", command.Dir)
	}
	for _, entry := range command.Env {
		if err := inv.AuthorizeVariable(getVariableName(entry)); err != nil {
			return err
		}
	}
	return nil
}

// A hostPattern is an element of [Permissions.Hosts].
type hostPattern struct {
	name              string
	port              string // "" matches any port
	matchesSubdomains bool
}

func normalizeHostName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

func parseHostPattern(entry string) (pattern hostPattern, ok bool) {
	if net.ParseIP(entry) != nil { // an IPv6 address needs no brackets without a port
		return hostPattern{name: normalizeHostName(entry)}, true
	}
	entry, pattern.matchesSubdomains = strings.CutPrefix(entry, "*.")
	parsed, err := url.Parse("//" + entry)
	if err != nil || parsed.Host != entry || parsed.Hostname() == "" || strings.Contains(entry, "*") {
		return pattern, false
	}
	pattern.name, pattern.port = normalizeHostName(parsed.Hostname()), parsed.Port()
	return pattern, true
}

func (a *allowLists) authorizeHost(target *url.URL) error {
	name, port := normalizeHostName(target.Hostname()), cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme])
	for _, pattern := range a.hosts {
		matchesName := name == pattern.name
		if pattern.matchesSubdomains {
			// An IPv6 zone can hold any suffix.
			matchesName = strings.HasSuffix(name, "."+pattern.name) && !strings.ContainsAny(name, ":%")
		}
		if matchesName && (pattern.port == "" || pattern.port == port) {
			return nil
		}
	}
	return newPermissionError("the host %s", target.Host)
}

// An authorizingTransport checks each request, and so each redirect, against [Permissions.Hosts].
type authorizingTransport struct {
	next  http.RoundTripper
	lists *allowLists
}

func (t authorizingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	err := t.lists.authorizeHost(req.URL)
	if err == nil && req.Host != "" { // on a shared server, the Host header selects the site
		err = t.lists.authorizeHost(&url.URL{Scheme: req.URL.Scheme, Host: req.Host})
	}
	if err == nil {
		return t.next.RoundTrip(req)
	}
	if req.Body != nil {
		req.Body.Close()
	}
	return nil, err
}
