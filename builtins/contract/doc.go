// Package contract defines and validates the types of a tool's arguments and result.
//
// A [Type] is the value of a type annotation. A [Contract] holds the types of one function's
// parameters and result; it binds arguments, validates results, and formats itself as JSON Schema and
// as help text. The package also adds three kinds of value to Starlark: records, structs and
// documented modules.
//
// Data is represented as [starlark.Value], which preserves integers of any size and the key order of a
// dict. "Plain data" means None, bools, finite numbers, strings, lists, tuples, sets, dicts with
// string keys, and records and structs of these. A "validated value" is one that [Type.Check],
// [Contract.ValidateResult] or a [Binder] has returned. Every traversal of a value is bounded by
// [dialect.Limits].
//
// This package is exported only because package starhost needs it. It has no compatibility promise.
package contract
