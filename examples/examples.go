// Package examples embeds the example extensions that `starhost init` copies into a project.
package examples

import (
	"embed"
	"io/fs"
	"path"
)

// A go:embed pattern cannot exclude a name, and the directories embed and embed_webhooks contain Go programs and
// possibly their binaries. The patterns therefore match every name that does not start with "em".
//
//go:embed all:[^e]* all:e[^m]*
var files embed.FS

// ListNames returns the sorted names of the example directories that contain an extension.star.
func ListNames() []string {
	entries, _ := fs.Glob(files, "*/extension.star") // Glob fails only for a malformed pattern
	for i, entry := range entries {
		entries[i] = path.Dir(entry)
	}
	return entries
}

// GetFiles returns the file system of the example name, which must be listed by [ListNames].
func GetFiles(name string) (fs.FS, error) { return fs.Sub(files, name) }
