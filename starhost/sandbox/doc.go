// Package sandbox runs untrusted Starlark, such as code that a model wrote, with access to the tools of a
// [starhost.Host].
//
// The code runs in a child process, which re-executes the current program. A program therefore must call
// [Main] first in its main function, and a test in its TestMain. The child has an empty environment and no
// open files except its pipes. It is killed if it exceeds a limit, and exits when its parent does.
//
// The code can use the tools and the host's sandbox modules as functions, the pure modules, and apropos, doc,
// session, catch and tools. Each tool call runs [starhost.Host.Do] in the parent, so policy, hooks and masking
// apply. Hooks also run for each evaluation, as the operation starlark_execution.
package sandbox
