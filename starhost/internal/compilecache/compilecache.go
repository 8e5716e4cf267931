// Package compilecache encodes the manifest and bytecode of a loaded extension,
// so that a later process can route calls without running its source.
//
// Only the executable that wrote an entry uses it, so the format can change
// freely. It is binary because a hook process decodes one entry per extension:
// compared with JSON, that reduces the total time of the process by 15% with
// 50 extensions that each guard the event.
package compilecache

import (
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
)

// An Entry is the cached result of loading one extension.
type Entry struct {
	// BuildKey identifies the executable, host options and directory of the load.
	BuildKey string
	// Root is the project root that Manifest is valid for. It is "" if the load
	// did not depend on the root, or [NoRoot].
	Root     string
	Manifest extension.Manifest
	// Programs holds the bytecode of each source file, by file name.
	Programs map[string][]byte
}

// NoRoot is the [Entry.Root] of a load that called Go code. Its bytecode is
// reusable, but its manifest is not.
const NoRoot = "-"

// EncodeEntry returns the binary encoding of entry.
func EncodeEntry(entry Entry) []byte {
	encoder := &binaryCodec{isEncoding: true}
	codeHeader(encoder, &entry)
	for name, program := range entry.Programs {
		encoder.codeString(&name)
		encoder.codeBytes(&program)
	}
	return encoder.data
}

// DecodeEntry decodes a result of [EncodeEntry]. ok is false if data ends before
// a field is complete. The slices in entry.Programs share the memory of data.
func DecodeEntry(data []byte) (entry Entry, ok bool) {
	decoder := &binaryCodec{data: data}
	codeHeader(decoder, &entry)
	for entry.Programs = map[string][]byte{}; len(decoder.data) > 0; {
		var name string
		var program []byte
		decoder.codeString(&name)
		decoder.codeBytes(&program)
		entry.Programs[name] = program
	}
	return entry, !decoder.isTruncated
}

// codeHeader encodes or decodes every field of entry except Programs.
func codeHeader(codec *binaryCodec, entry *Entry) {
	manifest := &entry.Manifest
	codec.codeString(&entry.BuildKey)
	codec.codeString(&entry.Root)
	codec.codeString(&manifest.Name)
	codec.codeBool(&manifest.HasModelContext)
	codeList(codec, &manifest.Secrets, codec.codeString)
	codeList(codec, &manifest.Pages, codec.codeString)
	codeList(codec, &manifest.RouteKeys, func(routeKey *extension.RouteKey) {
		codec.codeString((*string)(&routeKey.Kind))
		codec.codeString(&routeKey.Name)
	})
	codeList(codec, &manifest.Hooks, func(hook *hooks.Hook) {
		codeList(codec, &hook.Ops, codec.codeString)
		codec.codeBool(&hook.After)
		codec.codeBool(&hook.Guard)
		codec.codeString(&hook.Extension)
		codec.codeString(&hook.File)
		codeInteger(codec, &hook.Line)
		codeInteger(codec, &hook.Timeout)
	})
}
