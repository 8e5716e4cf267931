package hooks

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Decision specifies whether an operation may run. The zero value counts as
// [Pass].
type Decision string

// The decisions, from the weakest to the strongest.
const (
	Pass    Decision = "pass"    // the hook does not object; this does not grant permission
	Confirm Decision = "confirm" // the user must approve the operation first
	Block   Decision = "block"   // the operation must not run
)

// A Verdict is the result of one hook.
type Verdict struct {
	Decision  Decision `json:"decision"`
	Reason    string   `json:"reason,omitempty"`
	Hint      string   `json:"hint,omitempty"`
	Extension string   `json:"extension,omitempty"`
	File      string   `json:"file,omitempty"`
	Line      int      `json:"line,omitempty"`
	// Err is set if the hook failed instead of returning a decision. Decision is then Block
	// for a guard, or Pass if the failure is only a warning.
	Err error `json:"-"`
}

// MarshalJSON writes the verdict's fields, with the text of Err as "error".
func (v Verdict) MarshalJSON() ([]byte, error) {
	type fields Verdict
	encoded := struct {
		fields
		Error string `json:"error,omitempty"`
	}{fields: fields(v)}
	if v.Err != nil {
		encoded.Error = v.Err.Error()
	}
	return json.Marshal(encoded)
}

// formatOrigin describes the hook that returned v, as in "guard of protect
// (protect.star:12)".
func (v Verdict) formatOrigin(kind string) string {
	if v.Extension != "" {
		kind += " of " + v.Extension
	}
	if v.File != "" {
		kind += fmt.Sprintf(" (%s:%d)", v.File, v.Line)
	}
	return kind
}

// An Outcome is the combined result of all hooks on an operation.
type Outcome struct {
	Decision Decision `json:"decision"`
	// Verdicts holds every block, confirm and failure, in the order the hooks ran.
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// Warnings describes the failures that did not block the operation, and the verdicts of
	// after hooks.
	Warnings []string `json:"warnings,omitempty"`
}

// CombineVerdicts returns the outcome of verdicts that may come from several operations.
func CombineVerdicts(verdicts []Verdict) Outcome {
	outcome := Outcome{Decision: Pass}
	for _, v := range verdicts {
		outcome.addVerdict(v)
	}
	return outcome
}

// FormatReason returns the reasons and hints of the verdicts that decided the outcome, as
// text for a model. It is empty for a pass, and never for a block or a confirm.
func (o Outcome) FormatReason() string {
	if o.Decision != Block && o.Decision != Confirm {
		return ""
	}
	var reasons []string
	for _, v := range o.Verdicts {
		if v.Decision != o.Decision {
			continue
		}
		if text := v.formatReason(); !slices.Contains(reasons, text) {
			reasons = append(reasons, text)
		}
	}
	if len(reasons) == 0 {
		return Verdict{Decision: o.Decision}.formatReason()
	}
	return strings.Join(reasons, "\n")
}

func (v Verdict) formatReason() string {
	text := strings.TrimSpace(v.Reason)
	switch {
	case text != "":
	case v.Decision == Confirm:
		text = "A " + v.formatOrigin("hook") + " asks for confirmation."
	default:
		text = "Blocked by a " + v.formatOrigin("hook") + "."
	}
	if v.Hint != "" {
		text += "\nHint: " + v.Hint
	}
	return text
}
