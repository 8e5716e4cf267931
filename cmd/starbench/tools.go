package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The peers that are installed from registries.
const (
	sdk1Package    = "@modelcontextprotocol/sdk@1.32.3"
	sdk2Package    = "@modelcontextprotocol/server@2.6.0"
	zodPackage     = "zod@4.7.4"
	fastMCPPackage = "fastmcp=3.1.0"
	pythonPackage  = "python=3.12"
)

// minNodeVersion is the minimum major version of Node.js for the JavaScript peers.
const minNodeVersion = 26

// errUnavailable is wrapped by the error for a peer that cannot be found or installed. Such a peer is skipped,
// and does not fail its row.
var errUnavailable = errors.New("skipped")

// A toolLookup is the cached result of resolveTool.
type toolLookup struct {
	path string
	err  error
}

// resolveTool calls find once for name, records the version, and returns the cached path or error.
func (h *harness) resolveTool(name string, find func() (path, version string, err error)) (string, error) {
	if _, ok := h.tools[name]; !ok {
		path, version, err := find()
		if err == nil {
			h.versions = append(h.versions, version)
		} else {
			h.logProgress("skipping", name+": "+err.Error())
			err = fmt.Errorf("%w because %s is unavailable: %w", errUnavailable, name, err)
		}
		h.tools[name] = toolLookup{path, err}
	}
	return h.tools[name].path, h.tools[name].err
}

// findInterpreter returns the binary of the first usable program called name. It tries /usr/bin first, so
// that the system's build is preferred, and then each directory of PATH. args are as for inspectInterpreter.
// A program whose major version is less than minMajorVersion is not usable.
func (h *harness) findInterpreter(name string, minMajorVersion int, args ...string) (string, error) {
	return h.resolveTool(name, func() (string, string, error) {
		var errs []error
		for _, directory := range slices.Concat([]string{"/usr/bin"}, filepath.SplitList(os.Getenv("PATH"))) {
			candidate, err := h.lookPath(filepath.Join(directory, name))
			if err != nil {
				continue
			}
			path, version, err := h.inspectInterpreter(candidate, args)
			if err == nil && parseMajorVersion(version) < minMajorVersion {
				err = fmt.Errorf("%s: got %s, expected version %d or later", path, version, minMajorVersion)
			}
			if err == nil {
				return path, version, nil
			}
			if !slices.ContainsFunc(errs, func(other error) bool { return other.Error() == err.Error() }) {
				errs = append(errs, err)
			}
		}
		return "", "", cmp.Or[error](errors.Join(errs...), &exec.Error{Name: name, Err: exec.ErrNotFound})
	})
}

// inspectInterpreter runs program with args, which must make it print its version and, optionally, the path of
// its binary on a second line. It rejects a script, because a version manager's shim can be slower than the workload.
func (h *harness) inspectInterpreter(program string, args []string) (path, version string, err error) {
	output, err := captureOutput(exec.CommandContext(h.ctx, program, args...))
	if err != nil {
		return "", "", err
	}
	version, path, _ = strings.Cut(output, "\n")
	path = cmp.Or(path, program)
	content, err := os.ReadFile(path)
	if bytes.HasPrefix(content, []byte("#!")) {
		err = fmt.Errorf("%s is a script, expected a binary; add the binary's directory to PATH", path)
	}
	return path, version, err
}

// parseMajorVersion returns the first integer in version, such as 26 for "Node 26.1.0", or 0 if there is none.
func parseMajorVersion(version string) int {
	major, _ := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(version))
	return major
}

func (h *harness) findPython() (string, error) {
	return h.findInterpreter("python3", 0, "-c", "import sys; print('Python', sys.version.split()[0]); print(sys.executable)")
}

func (h *harness) findNode() (string, error) {
	return h.findInterpreter("node", minNodeVersion, "-p", "`Node ${process.versions.node}\n${process.execPath}`")
}

func (h *harness) findBash() (string, error) {
	return h.findInterpreter("bash", 0, "-c", `echo "bash ${BASH_VERSION%%(*}"; echo "$BASH"`)
}

func (h *harness) findJQ() (string, error) { return h.findInterpreter("jq", 0, "--version") }

// installNodeModules returns a node_modules directory with both major versions of the TypeScript SDK.
func (h *harness) installNodeModules() (string, error) {
	return h.resolveTool("the TypeScript SDK", func() (string, string, error) {
		packages := []string{sdk1Package, sdk2Package, zodPackage}
		dir, err := h.installPackages("npm", []string{"install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"}, packages)
		return filepath.Join(dir, "node_modules"), strings.Join(packages, ", "), err
	})
}

// installFastMCP returns the bin directory of a conda environment with Python and FastMCP.
func (h *harness) installFastMCP() (string, error) {
	return h.resolveTool("FastMCP", func() (string, string, error) {
		dir, err := h.installPackages("micromamba", []string{"create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"}, []string{fastMCPPackage, pythonPackage})
		if err != nil {
			return "", "", err
		}
		bin := filepath.Join(dir, "bin")
		python, err := captureOutput(exec.CommandContext(h.ctx, filepath.Join(bin, "python"), "--version"))
		return bin, strings.Replace(fastMCPPackage, "=", " ", 1) + " on " + python, err
	})
}

// installPackages returns the cache subdirectory that contains packages. It runs installer with args if they are not installed yet.
func (h *harness) installPackages(installer string, args, packages []string) (string, error) {
	dir := filepath.Join(h.cacheDirectory, fmt.Sprintf("%s-%.4x", installer, sha256.Sum256(fmt.Append(nil, packages))))
	markerFile := filepath.Join(dir, "installed")
	if _, err := os.Stat(markerFile); err == nil {
		return dir, nil
	}
	path, err := h.lookPath(installer)
	if err != nil {
		return "", err
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	h.logProgress("installing", strings.Join(packages, " "))
	cmd := exec.CommandContext(h.ctx, path, append(append(args, "--prefix", dir), packages...)...)
	if _, err := captureOutput(cmd); err != nil {
		return "", err
	}
	return dir, os.WriteFile(markerFile, nil, 0o600)
}
