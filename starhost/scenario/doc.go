// Package scenario runs the tests of extensions: txtar scenarios, and the
// test_* functions of *_test.star files. It implements "starhost test".
// [Test] runs the same files from go test, on hosts with a program's own options:
//
//	func TestExtensions(t *testing.T) {
//		scenario.Test(t, starhost.Options{Dirs: []string{"ext"}}, "ext")
//	}
//
// If a scenario runs starhost as a process, or uses eval, call [Main] so that
// the test binary can act as that process:
//
//	func TestMain(m *testing.M) { scenario.Main(m, main) }
//
// # Test environment
//
// Each test has its own project directory ($WORK), home directory and state. It
// inherits none of the user's environment variables except PATH, and git runs
// without the user's configuration. A test inside a package, at any depth, starts
// with a copy of that package in .vis/extensions, together with the files outside
// the package that it loads. A test inside an extensions directory starts with a
// copy of that directory.
//
// # Scenarios
//
// A scenario is a [testscript] file: a list of commands, followed by the files
// to create in its project directory.
//
//	stub shell 'git grep' stdout='main.go:3:// FIXME: later'
//	call marks.find FIXME
//	stdout '"line": 3'
//
//	cp broken.star .vis/extensions/marks.star
//	await marks stale
//	list
//	stdout 'stale'
//
//	-- broken.star --
//	def find(
//
// A scenario has one trusted host, which watches its files. The host starts with
// the first command that needs it, and reads the variables that env sets. Every
// starhost subcommand that operates on a host (call, emit, list, doc and so on) is
// also a scenario command; prefix it with ! if it is expected to fail. In addition
// to those and to testscript's built-in commands, a scenario has these:
//
//	status N
//		Asserts that the last host command or starhost command exited with N.
//	starhost ARG...
//		Runs the program, as "exec starhost" does. The process shares the
//		scenario's home directory and trust, but not its stubs or answers.
//	host [--policy NAME] [--timeout DURATION] [--no-stale] [--dir DIR]...
//		Restarts the host in the working directory, with those options.
//	await NAME STATUS
//		Reloads the extensions, and asserts that the status of NAME is ok, stale,
//		failed, inactive, shadowed or removed. While a background process is
//		running, it waits up to 10 s for that status.
//	answer NAME=VALUE... | JSON | declined | cancelled
//		Queues the answer to the next form. vis.confirm is a form with the field
//		confirm. If no answer is queued, the host behaves as if no user is present.
//	stub shell MATCH [stdout=TEXT] [stderr=TEXT] [exit=N] [timed_out=true]
//	stub http MATCH [body=TEXT] [status=N] [header='NAME: VALUE']...
//		Returns the given result instead of running a command or sending a request.
//	sent
//		Prints every command and request so far, with headers and body.
//
// MATCH is a substring of the command line, or of the method and URL, in which *
// matches any characters. Matching stubs are used in order, once each. Both kinds
// also accept times=N (0 means once or more), error=TEXT to make the attempt
// itself fail, and any number of sent=TEXT, each of which must occur in the command
// or request. The value @FILE is replaced by the content of that file.
//
// A command that matches no stub is executed. A request that matches no stub fails
// the test, unless its host is a loopback address. The test also fails if a stub or
// an answer is never used, or if a request matches only exhausted stubs.
//
// # Test functions
//
// A *_test.star file can load a helper or an entry file and call its functions,
// with the state, directory and variables of the extension under test. It calls
// registered tools with vis.call. "starhost doc assert" and "starhost doc
// vis.testing" describe the test builtins.
//
//	def test_find():
//	    vis.testing.stub_shell("git grep", stdout = "main.go:3:// TODO")
//	    assert.eq(vis.call("marks.find")[0].line, 3)
//
// [testscript]: https://pkg.go.dev/github.com/rogpeppe/go-internal/testscript
package scenario
