// Package starhost hosts Starlark extensions inside a Go program.
//
// An extension is a .star file that declares typed tools, hooks and context.
// [New] loads the extensions in a list of directories, and [Host.Call] calls a tool:
//
//	host, err := starhost.New(starhost.Options{Dirs: []string{"ext"}, Watch: true})
//	if err != nil {
//		return err
//	}
//	defer host.Close()
//	result, err := host.Call(ctx, "marks.find", map[string]any{"word": "FIXME"})
//
// With [Options.Watch], an extension is reloaded whenever its files change. If
// the new version fails to load, the last good version keeps running and
// [ResponseMetadata.Stale] is true.
//
// [Host.Invoke] is a typed call, and [Host.CallAll] calls every plugin. [Host.Load] loads a script from memory,
// and [Permissions] and [Limits] restrict what it can do.
//
// [Host.Emit] runs the extensions' hooks on the program's own operations.
// [Extension] and [Module] declare extensions and modules in Go, and a
// [Conversation] connects the host to a model's session.
//
// Every error from a call is an [*Error] with a code. Test for a code with
// [errors.Is] and a sentinel such as [ErrNotFound].
package starhost
