// Package dialect compiles and runs the Starlark that extensions are written
// in: the standard language with sets, while, top-level control flow and
// recursion, plus annotations on def, f-strings and a trailing comma in any subscript.
//
// [CompileFile] turns a parsed file into a [Program], which [Sources.ExecProgram] executes and freezes. [Sources.ReadSignature]
// then reads a function's annotations. All script code executes in a [Run], on which a [Runner] enforces
// a timeout and the [Limits]. Every error is an [*Error] with a source position, and often
// a hint. A [Session] evaluates a sequence of code chunks that belong to no extension.
//
// # Differences from the interpreter
//
// A slice or constant index of a string keeps whole code points, splitlines
// recognizes "\r\n" and "\r", bytes copies a string exactly, and mappings of
// different types, such as a record and a dict, are equal if their entries are.
//
// The % operator and str.format implement Python's format specifications (see [FormatSpec]), and str and repr
// format a float as Python does. Strings, bytes, lists, dicts and sets have additional methods, and map and
// filter are predeclared. [ListCoreFunctions] and [ListCoreTypes] describe every builtin function and method.
//
// # Limits
//
// The interpreter can only be stopped between two instructions, and Go cannot recover from stack or memory
// exhaustion. The rewriter therefore injects a limit check before each operation that does unbounded work in one
// instruction: range, sequence repetition and concatenation, big integer multiplication, join, replace, freezing,
// and conversion to a string. A watchdog goroutine enforces the other limits by polling timeouts and the heap size.
//
// The limits protect against programming errors, not hostile code. Comparing or hashing
// a huge value with shared elements cannot be interrupted. The heap is measured for the
// whole process, and a run's usage is estimated from the values that it retains.
//
// # Compatibility
//
// This package is exported only because package starhost needs it, and it has no compatibility promise.
// The exception is the fields of [Error] and [Frame], which starhost.Error shares: they are covered by
// that package's promise, and they and their JSON keys keep their names.
package dialect
