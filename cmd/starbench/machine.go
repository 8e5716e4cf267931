package main

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"
)

// describeMachine returns the CPU, memory size and operating system. It omits any value that cannot be read.
func describeMachine() string {
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if cpus, err := cpu.Info(); err == nil && len(cpus) > 0 {
		text += " of " + cpus[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		text += fmt.Sprintf(", %.0f GiB", float64(memory.Total)/(1<<30))
	}
	if platform, _, version, err := host.PlatformInformation(); err == nil {
		text += ", " + platform + " " + version
	}
	return text
}

// readLinkedVersions returns the versions of the Go peers that are linked into program and into this executable.
func readLinkedVersions(program string) (versions []string) {
	names := map[string]string{
		"github.com/modelcontextprotocol/go-sdk": "MCP Go SDK", "go.starlark.net": "go.starlark.net",
		"github.com/dop251/goja": "goja", "github.com/yuin/gopher-lua": "gopher-lua",
	}
	self, _ := os.Executable() // on error, this executable's dependencies are omitted
	for _, file := range []string{program, self} {
		if info, err := buildinfo.ReadFile(file); err == nil {
			for _, dep := range info.Deps {
				if name, ok := names[dep.Path]; ok {
					versions = append(versions, name+" "+dep.Version)
				}
			}
		}
	}
	return slices.Compact(versions)
}
