package starhost

import (
	"context"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

// BeginStateTx begins an exclusive transaction on the state of the extension name. An extension that is
// not loaded is assumed to have per-project state. If a project's extension shadows the user's,
// NAME@user selects the user's state.
func (h *Host) BeginStateTx(ctx context.Context, name string) (StateTx, error) {
	return h.beginNamedStateTx(ctx, name, true)
}

func (h *Host) beginNamedStateTx(ctx context.Context, name string, shouldPersist bool) (state.Tx, error) {
	scope, err := h.findStateScope(h.currentSnapshot.Load(), name, shouldPersist)
	if err != nil {
		return nil, err
	}
	return h.beginScopeTx(ctx, scope)
}

// beginScopeTx begins a transaction outside a handler. ctx also bounds the operations of a remote transaction.
func (h *Host) beginScopeTx(ctx context.Context, scope state.Scope) (state.Tx, error) {
	tx, err := h.opts.Store.Begin(ctx, scope)
	if remote, ok := tx.(state.RemoteTx); ok && err == nil {
		remote.SetContext(ctx)
	}
	return tx, err
}

// getStateProject returns the Project of the current project's scopes.
func (h *Host) getStateProject() string {
	if h.opts.Namespace != "" {
		return "namespace:" + h.opts.Namespace // never an absolute path
	}
	return h.root
}

// beginStateTx begins a transaction on the state of the invocation's extension.
func (inv *invocation) beginStateTx(ctx context.Context) (state.Tx, error) {
	scope, err := inv.host.resolveStateScope(inv.snapshot, inv.entry, inv.ext, true)
	if err != nil {
		return nil, err
	}
	tx, err := inv.host.beginScopeTx(ctx, scope)
	if err != nil {
		return nil, err
	}
	return inv.wrapStateTx(tx)
}

// findStateScope returns the scope for the name that [Host.BeginStateTx] takes.
func (h *Host) findStateScope(snapshot *snapshot, name string, shouldPersist bool) (state.Scope, error) {
	extensionName, layer, hasLayer := strings.Cut(name, "@")
	if hasLayer && layer != string(datadir.UserLayer) && layer != string(datadir.ProjectLayer) {
		extensionName = name
	}
	if err := extension.CheckName(extensionName); err != nil {
		return state.Scope{}, err
	}
	for _, entry := range slices.Backward(snapshot.entries) {
		if entry.name != extensionName || hasLayer && string(entry.dir.stateLayer) != layer {
			continue
		}
		ext := &extension.Extension{Name: entry.name}
		if entry.lazyExtension != nil {
			var err error
			if ext, err = entry.getExtension(); err != nil {
				return state.Scope{}, err
			}
		}
		return h.resolveStateScope(snapshot, entry, ext, shouldPersist && !entry.isUntrusted)
	}
	return state.Scope{Project: h.getStateProject(), Extension: name}, nil
}

// resolveStateScope returns the state scope of ext, which is the extension of entry. A user's
// extension and a project's extension with the same name get different scopes. With shouldPersist,
// that assignment is stored.
func (h *Host) resolveStateScope(snapshot *snapshot, entry *extensionEntry, ext *extension.Extension, shouldPersist bool) (scope state.Scope, err error) {
	if h.opts.Namespace != "" { // the name must not depend on a record in this machine's data directory
		if scope = (state.Scope{Project: h.getStateProject(), Extension: ext.Name}); entry.dir.stateLayer == datadir.UserLayer {
			scope.Extension += "@" + string(datadir.UserLayer)
		}
		return scope, nil
	}
	if scope = (state.Scope{Project: entry.dir.root, Extension: ext.Name}); ext.UserState {
		scope.Project = ""
	}
	if entry.dir.stateLayer == "" || h.opts.DataDir == "" {
		return scope, nil
	}
	if name := entry.stateName.Load(); name != nil {
		scope.Extension = *name
		return scope, nil
	}
	hasNameConflict := slices.ContainsFunc(snapshot.entries, func(other *extensionEntry) bool {
		return other.name == entry.name && other.dir.stateLayer != "" && other.dir.stateLayer != entry.dir.stateLayer
	})
	scope.Extension, err = h.dataDir.ResolveStateName(scope.Project, ext.Name, entry.dir.stateLayer, hasNameConflict, shouldPersist)
	if err == nil && shouldPersist {
		entry.stateName.Store(new(scope.Extension))
	}
	return scope, err
}
