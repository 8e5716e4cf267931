package starhost

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

// A Finding is an error or a warning reported by [Host.Check].
type Finding struct {
	Extension string `json:"extension,omitempty"`
	// Warning is true if the finding is a probable mistake rather than an error.
	Warning bool   `json:"warning"`
	Error   *Error `json:"error"`
	// Diagnostic is set if the analysis of a script found it. It has the range and the fix.
	Diagnostic *Diagnostic `json:"diagnostic,omitempty"`
}

// Check reports each extension that fails to load, each error and warning of the scripts' analysis, each name
// conflict, and each hook that can never run. A missing directory, and a hook on an op that may be an uninstalled tool, are
// warnings. It runs no handler.
//
// With strict, it also reports tools with incomplete descriptions or metadata, and a guard on any
// unknown operation is an error.
func (h *Host) Check(strict bool) (findings []Finding) {
	snapshot := h.currentSnapshot.Load()
	outputMasker := h.newMasker(snapshot)
	for _, entry := range slices.Concat(h.modules, h.sandboxModules) {
		if _, err := entry.getExtension(); err != nil {
			findings = append(findings, Finding{Error: extension.AsError(err).SetDefaultPosition(entry.file, 0)})
		}
	}
	type diagnosticKey struct {
		file      string
		textRange Range
		message   string
	}
	isReported := map[diagnosticKey]bool{} // several extensions can load one file
	for _, entry := range snapshot.entries {
		addFinding := func(isWarning bool, findingErr *Error) {
			findings = append(findings, Finding{Extension: entry.name, Warning: isWarning, Error: outputMasker.maskError(findingErr)})
		}
		diagnostics := h.listDiagnostics(entry)
		for _, finding := range outputMasker.convertDiagnostics(entry.name, diagnostics) {
			if key := (diagnosticKey{finding.Error.File, finding.Diagnostic.Range, finding.Error.Message}); !isReported[key] {
				findings, isReported[key] = append(findings, finding), true
			}
		}
		if entry.err != nil {
			if diagnostics == nil {
				addFinding(false, entry.err)
			}
			continue
		}
		ext, err := entry.getExtension()
		if err != nil {
			addFinding(false, extension.AsError(err))
			continue
		}
		for i := 0; strict && i < len(ext.Tools); i++ {
			tool := ext.Tools[i]
			for _, violation := range listStrictViolations(tool) {
				addFinding(false, extension.Errorf(CodeFailed, "%s %s: %s", tool.Kind, tool.Name, violation).SetDefaultPosition(tool.File, tool.Line))
			}
		}
	}
	for _, pattern := range findUnknownPatterns(snapshot.entries, h.listProgramOps()) {
		isError := pattern.isInvalid || strict && pattern.hook.Guard
		findings = append(findings, Finding{Extension: pattern.entry.name, Warning: !isError, Error: outputMasker.maskError(pattern.err)})
	}
	for _, conflict := range snapshot.nameConflicts {
		findings = append(findings, Finding{Error: outputMasker.maskError(conflict)})
	}
	for _, dir := range h.Dirs() {
		findings = append(findings, findMisnamedEntries(dir)...)
		if _, err := os.Lstat(dir); !h.usesDiscovery() && errors.Is(err, fs.ErrNotExist) {
			findings = append(findings, Finding{Warning: true, Error: extension.Errorf(CodeNotFound, "the extensions directory %s does not exist", dir)})
		}
	}
	return findings
}

// findMisnamedEntries returns a warning for each file that registers an
// extension in a subdirectory of dir that has no extension.star.
func findMisnamedEntries(dir string) (findings []Finding) {
	names, _ := fs.Glob(os.DirFS(dir), "[^_.]*/[^_.]*.star") // the pattern is valid
	for _, name := range names {
		if slices.Contains(names, path.Dir(name)+"/extension.star") {
			continue
		}
		file := filepath.Join(dir, name)
		if content, _ := project.ReadSmallFile(file); bytes.Contains(content, []byte("register_extension(")) {
			err := extension.Errorf(CodeFailed, "this file never loads, because the entry of a package must be named extension.star").SetDefaultPosition(file, 0)
			findings = append(findings, Finding{Warning: true, Error: err.WithHint("Rename the file, or start the directory's name with _ to disable it.")})
		}
	}
	return findings
}

// listStrictViolations returns a message for each rule of strict [Host.Check] that tool violates.
func listStrictViolations(tool *extension.Tool) (violations []string) {
	const descriptionLengthThreshold = 40
	requireCondition := func(condition bool, format string, args ...any) {
		if !condition {
			violations = append(violations, fmt.Sprintf(format, args...))
		}
	}
	if tool.Kind == extension.KindExtensionPoint { // the embedder describes it
		return nil
	}
	if tool.Kind == extension.KindCommand {
		requireCondition(tool.Contract.Doc != "", "it has no description; give it a docstring or doc = ...")
		return violations
	}
	length := utf8.RuneCountInString(tool.Contract.Doc)
	requireCondition(length > descriptionLengthThreshold, "its description has %d characters, expected more than %d; describe what it does and when to use it", length, descriptionLengthThreshold)
	for _, param := range tool.Contract.Params {
		requireCondition(param.Type.GetDescription() != "", `parameter %s is not described; write %[1]s: Annotated[%s, "What it is."]`, param.Name, param.Type)
		if tool.Kind == extension.KindTemplate || tool.Kind == extension.KindPrompt && param.IsRequired() {
			requireCondition(tool.Completions[param.Name] != nil || param.Type.GetChoices() != nil, "%s has no completion; add completions = {%[1]q: fn}", param.Name)
		}
	}
	if tool.Kind != extension.KindTool {
		return violations
	}
	requireCondition(tool.Title != "", `it has no title; add title = "..."`)
	requireCondition(tool.Activity != nil, `it has no Activity; add activity = vis.Activity("...")`)
	requireCondition(tool.Capabilities != nil, "it declares no capabilities; add capabilities = [...], even if empty")
	if tool.Capabilities == nil {
		return violations
	}
	// An observation may have exec or network, since a command or an HTTP request can be
	// read-only.
	switch capabilities := *tool.Capabilities; tool.GetSpec().Tag {
	case extension.TagObservation:
		requireCondition(capabilities&(extension.WriteFS|extension.WriteState) == 0, `its capabilities include write_fs or write_state, which conflicts with the tag "observation"; use tag = "mutation"`)
	case extension.TagMutation:
		requireCondition(capabilities&^extension.ReadOnly != 0, `its capabilities are read-only, which conflicts with the tag "mutation"`)
	case extension.TagExternal:
		requireCondition(capabilities&(extension.Network|extension.Exec) != 0, `its capabilities have neither network nor exec, which conflicts with the tag "external"`)
	}
	return violations
}
