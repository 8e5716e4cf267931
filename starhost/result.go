package starhost

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// ResponseMetadata holds the stale flag, feedback and warnings that accompany a response.
type ResponseMetadata struct {
	// Stale is true if a last good version was used because the current files fail to load.
	Stale bool `json:"stale"`
	// Feedback holds the handlers' messages for the model.
	Feedback []string `json:"feedback,omitempty"`
	// Warnings is for both the user and the model. It reports each stale, failed or untrusted
	// extension, and each non-fatal failure.
	Warnings []string `json:"warnings,omitempty"`
}

// Usage is the cost of one call, including its hooks and the tools that it calls.
type Usage struct {
	// Steps counts interpreter steps, as [Limits.Steps] does.
	Steps    int64
	Duration time.Duration
}

// A Result holds the return value of a tool. The zero value holds None.
type Result struct {
	ResponseMetadata
	Links []Link
	// Usage is also set after a failure.
	Usage Usage

	value starlark.Value
	tool  *extension.Tool
	// jsonSizeHint is the approximate length of the JSON of value, or 0. Preallocating it avoids
	// the reallocations of a growing buffer, whose total size is several times that of the JSON.
	jsonSizeHint int
}

func (r *Result) getValue() starlark.Value {
	if r.value == nil {
		return starlark.None
	}
	return r.value
}

// Decode stores the result in the value that target points to, as [json.Unmarshal] would,
// except that an interface value at any depth gets the types of [Result.Value].
func (r *Result) Decode(target any) error { return contract.DecodeValue(r.getValue(), target) }

// Value returns the result as nil, bool, int64, *big.Int, float64, string, []any or map[string]any.
func (r *Result) Value() any { return contract.ConvertToGo(r.getValue()) }

// JSON returns the result as JSON. Dicts keep their insertion order.
func (r *Result) JSON() json.RawMessage { return r.AppendJSON(nil) }

// AppendJSON appends [Result.JSON] to dst.
func (r *Result) AppendJSON(dst []byte) []byte {
	return contract.AppendValidatedJSON(slices.Grow(dst, r.jsonSizeHint), r.getValue())
}

// Text returns the result and true if it is a string.
func (r *Result) Text() (text string, ok bool) {
	value, ok := r.getValue().(starlark.String)
	return strings.ToValidUTF8(string(value), "\ufffd"), ok
}

// Content returns the parts of a result that is an image, audio or an embedded resource, or a list
// that contains one. It returns nil for any other result.
func (r *Result) Content() (content []Content) {
	parts, hasMedia := extension.WrapAsSequence(r.getValue()), false
	for i := 0; i < parts.Len() && !hasMedia; i++ {
		hasMedia = extension.IsContent(parts.Index(i))
	}
	for i := 0; i < parts.Len() && hasMedia; i++ {
		content = append(content, extension.ConvertContent(parts.Index(i)))
	}
	return content
}

// Spec describes the version of the tool that was called, or returns nil if no tool was found. The
// Spec must not be modified.
func (r *Result) Spec() *Spec {
	if r.tool == nil {
		return nil
	}
	return r.tool.GetSpec()
}

// NewResult returns a result that holds value, converted by the rules of encoding/json.
func NewResult(value any) (*Result, error) {
	limits := dialect.Limits{}.ApplyDefaults()
	converted, err := contract.ConvertFromGo(value, limits)
	if err == nil {
		converted, err = contract.Any.ValidateValue("result", converted, limits)
	}
	if err != nil {
		return &Result{}, wrapValidationError(err, CodeInvalidResult, "invalid result")
	}
	return &Result{value: converted}, nil
}
