// Package extension defines the representation of a loaded extension, whether it is written
// in Starlark or in Go, and the [Scope] through which its handlers access the host.
//
// This package is exported only because package starhost needs it, and it has no compatibility promise.
// The exception is the types that starhost aliases: they are covered by that package's promise,
// and their fields and JSON keys keep their names.
package extension

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks"
)

// An Extension holds the declarations of one entry file or one Go value. It is immutable, and safe for concurrent use.
type Extension struct {
	Name, Description, Alias, Version string

	// Tools holds the handlers of every [Kind] that callers can invoke by name.
	Tools []*Tool
	Hooks []*Hook
	// Context, Prompt and Activation are called with the [Env]. Each may be nil.
	Context, Prompt, Activation *Handler
	Pages                       []Page

	// Env and Secrets name the environment variables that handlers may read.
	Env, Secrets []string
	// Identifiers holds the identifier values in the records created at load time and in the tools' signatures.
	Identifiers []string
	// UserState selects the user's state, which is shared across projects.
	UserState bool

	// Sources provides the source lines of errors. It is nil for a Go extension.
	Sources *dialect.Sources
}

// A Handler is a frozen function with the source position of its declaration.
type Handler struct {
	Fn   starlark.Callable
	File string
	Line int
}

// A Hook is a handler that takes an operation and returns a verdict or None.
type Hook struct {
	hooks.Hook
	Fn starlark.Callable
}

// A Page is a skill or a documentation page.
type Page struct {
	// Name is a skill's directory name, or a page's file name without ".md".
	Name      string `json:"name"`
	Extension string `json:"extension"`
	Skill     bool   `json:"skill"`
	Summary   string `json:"summary"`
	Text      string `json:"text"`
}

// NewPage returns the page in the file at path, which is "skills/NAME/SKILL.md"
// or "docs/NAME.md". Its summary is the description in its front matter, or
// else its first line.
func NewPage(extension, path string, data []byte) Page {
	text := strings.ReplaceAll(fsutil.TrimBOM(strings.ToValidUTF8(string(data), "\ufffd")), "\r\n", "\n")
	directory, name, _ := strings.Cut(path, "/")
	name, _, _ = strings.Cut(name, "/")
	page := Page{Name: strings.TrimSuffix(name, ".md"), Extension: extension, Skill: directory == "skills", Text: text}
	if rest, ok := strings.CutPrefix(text, "---\n"); ok {
		var frontMatter string
		frontMatter, text, _ = strings.Cut(rest, "\n---")
		if _, description, ok := strings.Cut("\n"+frontMatter, "\ndescription:"); ok {
			text = description
		}
	}
	page.Summary, _, _ = strings.Cut(strings.TrimLeft(text, "#>|- \t\n"), "\n")
	page.Summary = strings.Trim(page.Summary, `"' `)
	return page
}

// CheckName returns an error unless name, an extension name or one component of a tool
// name, consists of 1 to 128 letters, digits, _ and -.
func CheckName(name string) error {
	const allowedCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name == "" || len(name) > 128 || strings.Trim(name, allowedCharacters) != "" {
		return fmt.Errorf("the name %q must be 1 to 128 letters, digits, _ and -", name)
	}
	return nil
}

// ValidateDeclarations validates the declarations, and returns an [*Error] for the first invalid one.
func (e *Extension) ValidateDeclarations() error {
	if err := CheckName(e.Name); err != nil {
		return AsError(err)
	}
	toolByRoute := map[RouteKey]*Tool{}
	for _, tool := range e.Tools {
		err := tool.ValidateDeclaration()
		routeKey := RouteKey{tool.Kind, tool.getWireName()}
		if existing := toolByRoute[routeKey]; existing != nil && err == nil {
			if err = fmt.Errorf("the %s %s is declared twice", tool.Kind, tool.Name); existing.Name != tool.Name {
				err = fmt.Errorf("%s and %s would both be %s to an MCP client; rename one", existing.Name, tool.Name, routeKey.Name)
			}
		}
		if err != nil {
			return AsError(err).SetDefaultPosition(tool.File, tool.Line)
		}
		toolByRoute[routeKey] = tool
	}
	for _, hook := range e.Hooks {
		if len(hook.Ops) == 0 || slices.Contains(hook.Ops, "") {
			return Errorf(CodeFailed, `a hook must name the operations that it handles, such as ["shell"] or ["*"]`).SetDefaultPosition(hook.File, hook.Line)
		}
	}
	return nil
}

// A Manifest holds the data that a host needs to route calls and operations to an
// extension. It allows the host to defer loading until the extension is used.
type Manifest struct {
	Name      string
	RouteKeys []RouteKey // parallel to Extension.Tools
	Hooks     []hooks.Hook
	Secrets   []string
	Pages     []string // page names
	// HasModelContext is true if the extension has a Prompt or Context handler.
	HasModelContext bool
}

// A RouteKey is the kind and name by which a call is routed. Only one extension can own each.
type RouteKey struct {
	Kind Kind
	Name string
}

// BuildManifest returns the extension's manifest.
func (e *Extension) BuildManifest() Manifest {
	manifest := Manifest{Name: e.Name, Secrets: e.Secrets, HasModelContext: e.Context != nil || e.Prompt != nil}
	for _, tool := range e.Tools {
		manifest.RouteKeys = append(manifest.RouteKeys, RouteKey{tool.Kind, tool.Name})
	}
	for _, hook := range e.Hooks {
		manifest.Hooks = append(manifest.Hooks, hook.Hook)
	}
	for _, page := range e.Pages {
		manifest.Pages = append(manifest.Pages, page.Name)
	}
	return manifest
}
