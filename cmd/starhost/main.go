// Starhost runs Starlark extensions from the command line, as an MCP server and as
// the hooks of a coding agent. Run "starhost help" to list its commands.
package main

import (
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
	"github.com/starhost-dev/starhost/starhost/yaml"
)

func main() {
	modules := []starhost.Module{yaml.Module()}
	cli.Main(starhost.Options{Modules: modules, SandboxModules: modules})
}
