package starhost

import (
	"context"
	"slices"

	"github.com/starhost-dev/starhost/builtins/extension"
)

// An ExtensionInfo describes one extension.
type ExtensionInfo struct {
	// Name is the declared name. For a failed extension it is the file's stem or the package's
	// directory name.
	Name        string `json:"name"`
	Status      Status `json:"status"`
	File        string `json:"file"`
	Description string `json:"description,omitempty"`
	Version     string `json:"version,omitempty"`
	// Untrusted is true if the extension does not run because its project is not trusted.
	Untrusted bool `json:"untrusted,omitempty"`
	// Tools lists the names of its currently available tools, except hidden ones.
	Tools []string `json:"tools"`
	// Implements lists the extension points that it implements.
	Implements []string `json:"implements,omitempty"`
	// Error is the load error of a stale or failed extension.
	Error *Error `json:"error"`

	// Hooks describes its declared hooks. Secrets lists the environment variables that it declares
	// as secrets.
	Hooks   []HookInfo `json:"-"`
	Secrets []string   `json:"-"`
}

// Extensions describes every extension, in load order. It runs the activation callbacks of trusted
// extensions.
func (h *Host) Extensions(ctx context.Context) []ExtensionInfo { return h.Catalog(ctx).Extensions }

// A Catalog lists the tools, commands, resources, prompts and pages that are currently available.
// It omits those that are hidden, inactive, shadowed or denied by the policy. Its schemas must not
// be modified.
type Catalog struct {
	Extensions []ExtensionInfo
	Listing
	// Untrusted lists the entries that would be available if the project were trusted.
	Untrusted Listing
	// Functions and SandboxFunctions describe the functions of [Options.Modules] and
	// [Options.SandboxModules].
	Functions, SandboxFunctions []Spec
	// IsDynamic is true if the catalog can change without a reload, for example because an extension
	// has an activation callback.
	IsDynamic bool
	ResponseMetadata
}

// Listing holds the entries of a [Catalog] by kind, in load order.
type Listing struct {
	Tools, Commands, Resources, Templates, Prompts []Spec
	Pages                                          []Page
}

// Catalog returns the catalog for the caller in ctx.
func (h *Host) Catalog(ctx context.Context) *Catalog { return h.Search(ctx, nil) }

// Search is like [Host.Catalog], but may omit, and so avoid loading, each extension for which
// match accepts neither its name nor the name of any of its entries. A nil match accepts every
// name.
func (h *Host) Search(ctx context.Context, match func(name string) bool) *Catalog {
	request := h.newRequestContext(ctx)
	if match == nil || h.strictMasker != nil { // identifiers from one extension must be masked in the descriptions of all others
		return request.buildCatalog(request.snapshot.entries)
	}
	return request.buildCatalog(slices.DeleteFunc(slices.Clone(request.snapshot.entries), func(entry *extensionEntry) bool { return entry.err == nil && !entry.hasName(match) }))
}

// hasName reports whether match accepts the name of e or of one of its pages or handlers. e must
// not be a failed entry.
func (e *extensionEntry) hasName(match func(string) bool) bool {
	return match(e.name) || slices.ContainsFunc(e.manifest.Pages, match) ||
		slices.ContainsFunc(e.manifest.RouteKeys, func(routeKey extension.RouteKey) bool { return match(routeKey.Name) })
}

// buildCatalog returns the catalog of entries and of the Go modules.
func (r *requestContext) buildCatalog(entries []*extensionEntry) *Catalog {
	catalog := &Catalog{Extensions: make([]ExtensionInfo, len(entries))}
	if len(entries) == len(r.snapshot.entries) {
		catalog.Tools = slices.Grow(catalog.Tools, len(r.snapshot.wireRoutes))
	}
	for i, entry := range entries {
		catalog.Extensions[i] = r.describeExtension(entry, catalog)
	}
	catalog.Functions = r.describeFunctions(r.host.modules, func(*extension.Tool) bool { return true })
	catalog.SandboxFunctions = r.describeFunctions(r.host.sandboxModules, r.host.isToolListed)
	catalog.ResponseMetadata = r.buildMetadata()
	return catalog
}

// describeExtension returns the ExtensionInfo of entry, and adds its handlers and pages to
// catalog.
func (r *requestContext) describeExtension(entry *extensionEntry, catalog *Catalog) ExtensionInfo {
	info := ExtensionInfo{Name: entry.name, Status: entry.getLoadStatus(), File: entry.file, Untrusted: entry.isUntrusted, Tools: []string{}, Error: r.masker.maskError(entry.err)}
	if entry.lazyExtension == nil {
		return info
	}
	ext, err := entry.getExtension()
	if err != nil {
		info.Status, info.Error = StatusFailed, r.masker.maskError(extension.AsError(err))
		catalog.IsDynamic = true // the lazy load is retried on the next request
		return info
	}
	catalog.IsDynamic = catalog.IsDynamic || ext.Activation != nil
	info.Description, info.Version, info.Hooks, info.Secrets = ext.Description, ext.Version, entry.manifest.Hooks, ext.Secrets
	r.masker.registerExtensionIdentifiers(ext)
	listing := &catalog.Listing
	switch {
	case entry.isUntrusted:
		listing = &catalog.Untrusted
	case entry.isShadowed:
		info.Status = StatusShadowed
		return info
	case !r.isActive(nil, entry):
		if info.Status == StatusOK { // StatusStale takes precedence
			info.Status = StatusInactive
		}
		return info
	}
	specsByKind := map[extension.Kind]*[]Spec{
		extension.KindTool: &listing.Tools, extension.KindCommand: &listing.Commands, extension.KindResource: &listing.Resources,
		extension.KindTemplate: &listing.Templates, extension.KindPrompt: &listing.Prompts,
	}
	for i, tool := range ext.Tools {
		if tool.Kind == extension.KindExtensionPoint {
			info.Implements = append(info.Implements, tool.Name)
			continue
		}
		if !r.host.isToolListed(tool) || !entry.isUntrusted && r.snapshot.routes[entry.manifest.RouteKeys[i]].entry != entry {
			continue
		}
		spec := r.masker.maskSpec(tool)
		spec.Extension = entry.name
		if tool.Kind == extension.KindTool {
			if info.Tools = append(info.Tools, tool.Name); r.snapshot.wireRoutes[spec.WireName] != (handlerRef{entry, i}) {
				spec.WireName = ""
			}
		}
		*specsByKind[tool.Kind] = append(*specsByKind[tool.Kind], spec)
	}
	listing.Pages = append(listing.Pages, r.masker.maskPages(ext.Pages)...)
	return info
}

// isToolListed reports whether tool appears in catalogs: it is not hidden, and the policy allows
// it.
func (h *Host) isToolListed(tool *extension.Tool) bool {
	return !tool.Hidden && h.authorizeTool(h.opts.Policy, tool) == nil
}

// describeFunctions returns the specs of the functions in modules that filter accepts. It skips a
// module with an invalid declaration, which [Host.Check] reports.
func (r *requestContext) describeFunctions(modules []*extensionEntry, filter func(*extension.Tool) bool) (specs []Spec) {
	for _, entry := range modules {
		ext, err := entry.getExtension()
		for i := 0; err == nil && i < len(ext.Tools); i++ {
			if filter(ext.Tools[i]) {
				specs = append(specs, r.masker.maskSpec(ext.Tools[i]))
			}
		}
	}
	return specs
}
