package scenario

import (
	"cmp"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

const (
	binaryName = "starhost"
	// testProcessVariable is set to the path of the suite's binary in every process that a test starts.
	testProcessVariable = "STARHOST_TEST"
)

// A testEnv holds the temporary directories, environment variables and stubs of one test.
type testEnv struct {
	testFile
	suite *Suite
	kit   testkit.StubRegistry

	tempDir string // the parent of all the test's directories
	workDir string // the project's root directory
	// pathReplacements holds arguments for [strings.NewReplacer]: the path of a script or of its copy, followed
	// by its display path.
	pathReplacements []string

	mu        sync.Mutex
	variables map[string]string
}

func (s *Suite) newTestEnv(file testFile) (*testEnv, error) {
	tempDir, err := os.MkdirTemp("", "starhost-test-")
	if err != nil {
		return nil, err
	}
	env := &testEnv{testFile: file, suite: s, tempDir: pathutil.ResolveRealPath(tempDir)}
	env.workDir = env.getTempPath("script-" + scriptName) // the name that testscript gives its work directory
	home := env.getTempPath("home")
	env.variables = map[string]string{
		testProcessVariable: cmp.Or(s.getBinary(), binaryName), "STARHOST_HOME": filepath.Join(home, ".starhost"), "HOME": home, "TMPDIR": env.getTempPath("tmp"),
		"PATH": env.getTempPath("bin") + string(os.PathListSeparator) + os.Getenv("PATH"),

		project.CeilingVariable: env.tempDir, // the temporary directory may be inside a real project

		"GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": env.tempDir, "GIT_TERMINAL_PROMPT": "0",
		"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "test@example.com", "GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@example.com",
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "init.defaultBranch", "GIT_CONFIG_VALUE_0": "main",

		// By default, a binary built with -race sleeps for one second at exit.
		"GORACE": strings.TrimSpace("atexit_sleep_ms=0 " + os.Getenv("GORACE")), "GOCOVERDIR": os.Getenv("GOCOVERDIR"),
	}
	if runtime.GOOS == "windows" {
		maps.Copy(env.variables, map[string]string{"USERPROFILE": home, "TMP": env.getTempPath("tmp"), "SYSTEMROOT": os.Getenv("SYSTEMROOT"), "PATHEXT": os.Getenv("PATHEXT")})
	}
	for _, dir := range []string{env.workDir, home, env.getTempPath("tmp"), env.getTempPath("bin")} {
		err = cmp.Or(err, os.Mkdir(dir, 0o777))
	}
	if binary := s.getBinary(); binary != "" {
		err = cmp.Or(err, linkBinary(binary, env.getTempPath("bin")))
	}
	if err != nil {
		return nil, cmp.Or(err, env.removeTempDir())
	}
	return env, nil
}

func (env *testEnv) getTempPath(name string) string { return filepath.Join(env.tempDir, name) }

func (env *testEnv) getExtensionsCopyDir() string { return project.GetExtensionsDir(env.workDir) }

func (env *testEnv) removeTempDir() error {
	if os.RemoveAll(env.tempDir) == nil {
		return nil
	}
	// The test may have created a read-only directory.
	_ = filepath.WalkDir(env.tempDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o777) // RemoveAll reports any remaining error
		}
		return nil
	})
	return os.RemoveAll(env.tempDir)
}

// replaceTempPaths replaces the temporary paths in output with the paths of the original files, and the
// work directory with $WORK.
func (env *testEnv) replaceTempPaths(output string) string {
	if output == "" {
		return ""
	}
	return strings.NewReplacer(append(env.pathReplacements, env.workDir, "$WORK")...).Replace(output)
}

// setVariable sets an environment variable of the host. An empty value unsets it.
func (env *testEnv) setVariable(name, value string) {
	env.mu.Lock()
	defer env.mu.Unlock()
	env.variables[name] = value
}

func (env *testEnv) listVariables() (entries []string) {
	env.mu.Lock()
	defer env.mu.Unlock()
	for name, value := range env.variables {
		if value != "" {
			entries = append(entries, name+"="+value)
		}
	}
	return entries
}

// buildHostOptions returns the options of a trusted host whose working directory is cwd.
func (env *testEnv) buildHostOptions(cwd string, logger *slog.Logger) starhost.Options {
	opts := env.suite.Options
	opts.WorkDir, opts.DataDir, opts.Store, opts.Dirs, opts.Trust, opts.Watch = cwd, "", nil, nil, true, false
	opts.Environ, opts.Logger, opts.Caller = env.listVariables, logger, starhost.Caller{}
	if opts.FS != nil { // setting FS disables directory discovery
		opts.Dirs = []string{env.getExtensionsCopyDir()}
	}
	return env.kit.InstallStubs(opts)
}
