package starhost

import (
	"context"
	"slices"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
)

// listDiagnostics returns the diagnostics of the files of entry. It returns nil for a Go extension.
func (h *Host) listDiagnostics(entry *extensionEntry) []Diagnostic {
	if entry.err != nil {
		return entry.err.Diagnostics
	}
	if entry.source == nil {
		return nil
	}
	result, err := h.loader.AnalyzeEntry(h.lifetimeCtx, *entry.source, nil)
	if err != nil { // the files have been read before, so the host is closed
		return nil
	}
	return builtins.ListDiagnostics(result)
}

func (m *masker) maskDiagnostics(diagnostics []Diagnostic) []Diagnostic {
	if m.isDisabled() {
		return diagnostics
	}
	diagnostics = slices.Clone(diagnostics)
	for i := range diagnostics {
		d := &diagnostics[i]
		d.Message, d.Hint, d.Source = m.maskMessage(d.Message), m.maskMessage(d.Hint), m.maskMessage(d.Source)
		if d.Fix != nil && slices.ContainsFunc(d.Fix.Edits, func(edit Edit) bool { return m.maskMessage(edit.NewText) != edit.NewText }) {
			d.Fix = nil
		}
	}
	return diagnostics
}

// convertDiagnostics returns a masked finding for each of diagnostics.
func (m *masker) convertDiagnostics(extensionName string, diagnostics []Diagnostic) (findings []Finding) {
	for _, diagnostic := range m.maskDiagnostics(diagnostics) {
		findings = append(findings, Finding{extensionName, diagnostic.Warning, extension.AsError(dialect.ConvertDiagnostic(diagnostic)), &diagnostic})
	}
	return findings
}

// AnalyzeFile analyzes the file src.Entry in the environment of the host's scripts, and executes nothing. testNames is nil
// unless it is a test file. The result is not masked.
func (a internalAPI) AnalyzeFile(ctx context.Context, src builtins.Source, testNames *builtins.TestPredeclared) (*analysis.Result, error) {
	src.Root = a.host.root
	return a.host.loader.AnalyzeEntry(ctx, src, testNames)
}

// ConvertDiagnostics returns a masked finding for each of diagnostics.
func (a internalAPI) ConvertDiagnostics(diagnostics []Diagnostic) []Finding {
	outputMasker := a.host.newMasker(a.host.currentSnapshot.Load())
	return outputMasker.convertDiagnostics("", diagnostics)
}

// checkOpSpelling returns an error if pattern is a misspelling or an agent's name of an operation that is not a tool.
func (h *Host) checkOpSpelling(pattern string) *Error {
	if unknown, _ := checkOpPattern(pattern, false, append(hooks.ListBuiltinOps(), h.listProgramOps()...), nil); unknown.isInvalid {
		return unknown.err
	}
	return nil
}
