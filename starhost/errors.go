package starhost

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// An Error describes why a call or a load failed. Its fields are:
//
//	Code    string           a code such as CodeNotFound, or one that an extension defines
//	Message string           the description of the failure, without its position
//	Hint    string           how to fix the failure; may be empty
//	Data    json.RawMessage  details, such as the individual validation errors; may be nil
//	File    string           the source file of the failure, or ""
//	Line    int              the line in File, or 0
//	Column  int              the column in code points, counted from 1, or 0
//	Source  string           the text of that line
//	Trace   []Frame          the script's call stack, innermost frame last
//	Diagnostics []Diagnostic  every error and warning of the analysis, if that is why a script did not load
//
// With [errors.Is], an *Error matches its cause, and any *Error that has the
// same Code and no other field set, such as [ErrNotFound].
type Error = extension.Error

// A Frame is one call in the stack trace of an [Error]. Its fields are:
//
//	Function string  the function's name
//	File     string  its source file
//	Line     int     the line that it was executing
//	Column   int     the column in that line
type Frame = extension.Frame

// The host's values of [Error].Code. An extension may define others.
const (
	CodeUnknownTool      = extension.CodeUnknownTool      // no available tool, command or prompt has the name
	CodeInvalidArguments = extension.CodeInvalidArguments // the arguments violate the contract
	CodeInvalidResult    = extension.CodeInvalidResult    // the result violates the contract
	CodeNotFound         = extension.CodeNotFound         // a resource or another requested object does not exist
	CodeFailed           = extension.CodeFailed           // a failure without a more specific code
	CodeBlocked          = extension.CodeBlocked          // a hook blocked the operation
	CodeDenied           = extension.CodeDenied           // the policy, the capabilities or the project's trust forbid it
	CodeTimeout          = extension.CodeTimeout          // a timeout expired
	CodeCancelled        = extension.CodeCancelled        // the context was cancelled, or the host was closed
	CodeLimit            = extension.CodeLimit            // a limit on size, depth or memory was exceeded
)

// Sentinel errors for [errors.Is]. Each matches every [*Error] that has the
// corresponding code. They are shared, so a handler that needs to fail with a code
// returns a new Error instead.
var (
	ErrUnknownTool      error = &Error{Code: CodeUnknownTool}
	ErrInvalidArguments error = &Error{Code: CodeInvalidArguments}
	ErrInvalidResult    error = &Error{Code: CodeInvalidResult}
	ErrNotFound         error = &Error{Code: CodeNotFound}
	ErrFailed           error = &Error{Code: CodeFailed}
	ErrBlocked          error = &Error{Code: CodeBlocked}
	ErrDenied           error = &Error{Code: CodeDenied}
	ErrTimeout          error = &Error{Code: CodeTimeout}
	ErrCancelled        error = &Error{Code: CodeCancelled}
	ErrLimit            error = &Error{Code: CodeLimit}
)

// wrapValidationError converts err to an Error with code, and prepends messagePrefix to its
// message. An error that has [CodeLimit] keeps that code.
func wrapValidationError(err error, code, messagePrefix string) *Error {
	wrapped := extension.AsError(err)
	if wrapped.Message = messagePrefix + ": " + wrapped.Message; wrapped.Code != CodeLimit {
		wrapped.Code = code
	}
	if validationErr, ok := errors.AsType[*contract.ValidationError](err); ok {
		wrapped.Data, _ = json.Marshal(validationErr) // cannot fail: it contains only strings and integers
	}
	return wrapped
}

// newClosedError returns the error for a use of the host after [Host.Close].
func newClosedError() *Error {
	return extension.Errorf(CodeCancelled, "the host is closed: %w", context.Canceled)
}

// maskFailure converts err to a masked [*Error] for an external caller. It returns nil if err is
// nil.
func (r *requestContext) maskFailure(err error) error {
	if err == nil {
		return nil
	}
	return r.masker.maskError(extension.AsError(err))
}

// newNotFoundError returns the error for a name that has no route. It reports an untrusted project
// that declares name, or else suggests a similar name.
func (r *requestContext) newNotFoundError(kind extension.Kind, name string, isWireName bool) *Error {
	for _, entry := range r.snapshot.entries {
		if entry.isUntrusted && entry.lazyExtension != nil && slices.ContainsFunc(entry.manifest.RouteKeys, func(routeKey extension.RouteKey) bool {
			return routeKey.Kind == kind && (routeKey.Name == name || extension.FormatWireName(routeKey.Name) == name)
		}) {
			return extension.Errorf(CodeDenied, "%s", formatUntrustedWarning(entry.dir.root)).WithHint("Within its git work tree, --trust allows it for one run.")
		}
	}
	// Suggest only listed tools, and load only the extensions of the candidates.
	var names, qualifiedMatches []string
	for routeKey := range r.snapshot.routes {
		if routeKey.Kind == kind {
			names = append(names, routeKey.Name)
		}
	}
	isListed := func(name string) bool {
		ref := r.snapshot.routes[extension.RouteKey{Kind: kind, Name: name}]
		ext, err := ref.entry.getExtension()
		return err == nil && r.host.isToolListed(ext.Tools[ref.index])
	}
	for _, candidate := range names {
		if (strings.HasPrefix(candidate, name+".") || strings.HasSuffix(candidate, "."+name) || strings.HasSuffix(name, "."+candidate)) && isListed(candidate) {
			qualifiedMatches = append(qualifiedMatches, candidate)
		}
	}
	suggestion := dialect.FindClosestName(name, names)
	if len(qualifiedMatches) > 0 {
		suggestion = slices.Min(qualifiedMatches)
	}
	if isWireName && slices.Contains(names, name) {
		suggestion = name
	}
	unknownErr := extension.Errorf(getNotFoundCode(kind), "unknown %s %q", kind, name)
	if suggestion != "" && isListed(suggestion) {
		if isWireName {
			suggestion = extension.FormatWireName(suggestion)
		}
		unknownErr.Message += ` (did you mean "` + suggestion + `"?)`
	}
	if slices.ContainsFunc(r.snapshot.entries, func(entry *extensionEntry) bool { return entry.err != nil }) {
		unknownErr.Hint = "It may be in a file that doesn't load; fix that first."
	}
	return unknownErr
}

func getNotFoundCode(kind extension.Kind) string {
	if kind == extension.KindResource || kind == extension.KindTemplate {
		return CodeNotFound
	}
	return CodeUnknownTool
}

// formatTrace formats the script stack trace of err with one frame per line, innermost first.
func formatTrace(err *Error) string {
	lines := make([]string, 0, len(err.Trace))
	for _, frame := range slices.Backward(err.Trace) {
		lines = append(lines, fmt.Sprintf("in %s at %s:%d:%d", frame.Function, frame.File, frame.Line, frame.Column))
	}
	return strings.Join(lines, "\n")
}
