package starhost

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/shell"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/redact"
)

// A masker removes the values of secrets from the host's output. Under the strict policy it also
// redacts keys and replaces identifiers with pseudonyms. Each request has its own masker.
type masker struct {
	secrets *redact.SecretMasker
	strict  *redact.StrictMasker
	// identifiers holds the identifiers registered during the request, so that they are also
	// masked where a script copies them into untyped output. It is nil if strict is nil.
	identifiers *redact.IdentifierMasker
}

// secretCache holds the most recently read values of the declared secrets and of the server's
// token, with the masker that was built from them.
type secretCache struct {
	values map[string]string
	*redact.SecretMasker
}

// newMasker returns a masker for the current values of the secrets that snapshot declares.
func (h *Host) newMasker(snapshot *snapshot) masker {
	newMasker := masker{strict: h.strictMasker}
	if newMasker.strict != nil {
		newMasker.identifiers = newMasker.strict.NewIdentifierMasker()
	}
	if len(snapshot.secretNames) == 0 && len(h.storeSecrets) == 0 && h.serverToken == "" {
		return newMasker
	}
	values := make(map[string]string, len(snapshot.secretNames)+1)
	values[hostapi.TokenVariable] = h.serverToken
	for _, name := range snapshot.secretNames {
		values[name] = h.getEnvVariable(name)
	}
	for name, secret := range h.storeSecrets {
		if values[name] != "" && values[name] != secret { // an extension declares the same variable, with another value
			name += " of the store"
		}
		values[name] = secret
	}
	cached := h.secretCache.Load()
	if cached == nil || !maps.Equal(cached.values, values) {
		cached = &secretCache{values, redact.NewSecretMasker(values)}
		h.secretCache.Store(cached)
	}
	newMasker.secrets = cached.SecretMasker
	return newMasker
}

func (m *masker) isDisabled() bool { return m.secrets == nil && m.strict == nil }

// maskString masks one string of a value. isIdentifier is true if its type marks it as an
// identifier.
func (m *masker) maskString(text string, isIdentifier bool) string {
	text = m.secrets.MaskText(text)
	switch {
	case m.strict == nil || text == "":
		return text
	case isIdentifier:
		return m.strict.GetPseudonym(text)
	}
	return m.identifiers.MaskText(text)
}

// registerIdentifiers registers the identifiers in value, which has been validated against
// valueType.
func (m *masker) registerIdentifiers(valueType *contract.Type, value starlark.Value) {
	if m.strict != nil {
		valueType.VisitIdentifiers(value, m.identifiers.AddIdentifier)
	}
}

// registerExtensionIdentifiers registers the identifiers that ext created at load time.
func (m *masker) registerExtensionIdentifiers(ext *extension.Extension) {
	for i := 0; m.strict != nil && i < len(ext.Identifiers); i++ {
		m.identifiers.AddIdentifier(ext.Identifiers[i])
	}
}

// OnRecordCreated implements [contract.RecordObserver].
func (r *requestContext) OnRecordCreated(recordType *contract.Type, record starlark.Value) {
	r.masker.registerIdentifiers(recordType, record)
}

// maskMessage masks text, and replaces invalid UTF-8 in it.
func (m *masker) maskMessage(text string) string {
	if text = m.maskString(text, false); utf8.ValidString(text) { // much faster than ToValidUTF8
		return text
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func (m *masker) maskMessages(messages []string) (masked []string) {
	for _, message := range messages {
		masked = append(masked, m.maskMessage(message))
	}
	return masked
}

// maskValue masks value, which has been validated against valueType.
func (m *masker) maskValue(valueType *contract.Type, value starlark.Value) starlark.Value {
	if m.isDisabled() {
		return value
	}
	if raw, ok := value.(starlark.Bytes); ok {
		return starlark.Bytes(m.maskString(string(raw), false))
	}
	return extension.RemapData(value, valueType.MapStrings(value, m.maskString), func(encoded string) string {
		raw, _ := base64.StdEncoding.DecodeString(encoded) // data after invalid base64 is dropped
		return base64.StdEncoding.EncodeToString([]byte(m.maskString(string(raw), false)))
	})
}

// maskUntypedJSON masks the data of an error or a log record. That data has no type, so any number
// in it may be an identifier.
func (m *masker) maskUntypedJSON(data json.RawMessage) json.RawMessage {
	return m.maskTypedJSON(contract.Any.WithRules(contract.Rules{Identifier: true}), data)
}

func (m *masker) maskTypedJSON(valueType *contract.Type, data json.RawMessage) json.RawMessage {
	if m.isDisabled() || data == nil {
		return data
	}
	value, err := contract.ParseJSON(string(data), dialect.Limits{})
	if err != nil { // invalid JSON cannot be masked, so it is dropped
		return nil
	}
	return contract.AppendValidatedJSON(nil, valueType.MapStrings(value, func(text string, _ bool) string { return m.maskMessage(text) }))
}

// maskLogField masks one field of a log record.
func (m *masker) maskLogField(field slog.Attr) slog.Attr {
	if data, ok := field.Value.Any().(json.RawMessage); ok {
		return slog.Any(m.maskMessage(field.Key), m.maskUntypedJSON(data))
	}
	text := field.Value.String()
	if masked := m.maskMessage(text); masked != text {
		field.Value = slog.StringValue(masked)
	}
	return slog.Attr{Key: m.maskMessage(field.Key), Value: field.Value}
}

// A maskingLogHandler masks the records that scripts log at load time, when there is no
// requestContext.
type maskingLogHandler struct {
	slog.Handler
	host *Host
}

func (l maskingLogHandler) Handle(ctx context.Context, record slog.Record) error {
	outputMasker := l.host.newMasker(l.host.currentSnapshot.Load())
	masked := slog.NewRecord(record.Time, record.Level, outputMasker.maskMessage(record.Message), record.PC)
	record.Attrs(func(field slog.Attr) bool {
		masked.AddAttrs(outputMasker.maskLogField(field))
		return true
	})
	return l.Handler.Handle(ctx, masked)
}

var _ shell.TruncationTrimmer = (*requestContext)(nil)

// TrimTruncation implements [shell.TruncationTrimmer]. It uses only the parts of the masker that are safe for concurrent use.
func (r *requestContext) TrimTruncation(head, tail string) (trimmedHead, trimmedTail string) {
	return r.masker.secrets.TrimTruncation(r.masker.strict.TrimTruncation(head, tail))
}

// maskForm returns a masked copy of form. A default value that needs masking is omitted from the
// copy, and still applies if the user leaves the field empty.
func (m *masker) maskForm(form Form) Form {
	form.Title, form.Fields = m.maskMessage(form.Title), slices.Clone(form.Fields)
	for i := range form.Fields {
		field := &form.Fields[i]
		field.Name, field.Label, field.Description = m.maskMessage(field.Name), m.maskMessage(field.Label), m.maskMessage(field.Description)
		field.Options = slices.Clone(field.Options)
		for j, option := range field.Options {
			field.Options[j].Value, field.Options[j].Label = m.maskMessage(option.Value), m.maskMessage(option.Label)
		}
		if !m.isDisabled() && field.Default != nil {
			if data, _ := json.Marshal(field.Default); m.maskMessage(string(data)) != string(data) { // cannot fail: Default is JSON-compatible
				field.Default, field.Required = nil, false
			}
		}
	}
	return form
}

// maskSpec returns the Spec of tool, masked under the strict policy. Declarations cannot contain
// the value of a secret, but they can contain an identifier.
func (m *masker) maskSpec(tool *extension.Tool) Spec {
	spec := *tool.GetSpec()
	if m.strict == nil {
		return spec
	}
	if tool.Kind == extension.KindResource || tool.Kind == extension.KindTemplate {
		spec.Name = m.maskMessage(spec.Name)
	}
	for _, text := range []*string{&spec.Title, &spec.Summary, &spec.Description, &spec.Usage, &spec.Help, &spec.Label, &spec.Category} {
		*text = m.maskMessage(*text)
	}
	spec.Params = slices.Clone(spec.Params)
	for i := range spec.Params {
		param := &spec.Params[i]
		param.Type, param.Description, param.Choices = m.maskMessage(param.Type), m.maskMessage(param.Description), m.maskMessages(param.Choices)
	}
	spec.InputSchema, spec.OutputSchema = m.maskTypedJSON(contract.Any, tool.Contract.BuildPseudonymSchema()), nil
	return spec
}

// maskPages returns pages, masked under the strict policy.
func (m *masker) maskPages(pages []Page) []Page {
	if m.strict == nil {
		return pages
	}
	pages = slices.Clone(pages)
	for i, page := range pages {
		pages[i].Summary, pages[i].Text = m.maskMessage(page.Summary), m.maskMessage(page.Text)
	}
	return pages
}

func (m *masker) maskLink(link Link) Link {
	return Link{URI: m.maskMessage(link.URI), Name: m.maskMessage(link.Name), Description: m.maskMessage(link.Description), MIMEType: m.maskMessage(link.MIMEType)}
}

// registerURIIdentifiers registers the identifiers in uri if it matches a resource template. The
// parameter types of the template's function determine which variables are identifiers.
func (r *requestContext) registerURIIdentifiers(uri string) {
	if r.masker.strict == nil {
		return
	}
	kind, req := r.findResource(uri)
	if kind != extension.KindTemplate {
		return
	}
	for _, param := range r.getTemplateParams(req.Tool) {
		if value, ok := req.Args[param.Name].(string); ok {
			r.masker.registerIdentifiers(param.Type, starlark.String(value))
		}
	}
}

// unmaskString replaces the pseudonyms in text with their original values.
func (m *masker) unmaskString(text string) string {
	if m.strict == nil {
		return text
	}
	return m.identifiers.UnmaskText(text)
}

// unmaskValue replaces the pseudonyms in the argument value with their original values.
func (m *masker) unmaskValue(value starlark.Value) starlark.Value {
	if m.strict == nil {
		return value
	}
	return contract.Any.MapStrings(value, func(text string, _ bool) string { return m.identifiers.UnmaskText(text) })
}

func (m *masker) unmaskFormValues(values map[string]any) map[string]any {
	unmasked := make(map[string]any, len(values))
	for name, goValue := range values {
		if value, err := contract.ConvertFromGo(goValue, dialect.Limits{}.ApplyDefaults()); err == nil && goValue != nil {
			goValue = m.unmaskValue(value)
		}
		unmasked[m.unmaskString(name)] = goValue
	}
	return unmasked
}

// maskError returns a masked copy of original, or nil if original is nil.
func (m *masker) maskError(original *Error) *Error {
	if original == nil {
		return nil
	}
	masked := *original
	masked.Message, masked.Hint, masked.Source, masked.Data = m.maskMessage(original.Message), m.maskMessage(original.Hint), m.maskMessage(original.Source), m.maskUntypedJSON(original.Data)
	masked.Code, masked.Diagnostics = m.maskMessage(original.Code), m.maskDiagnostics(original.Diagnostics)
	if m.isDisabled() {
		return &masked
	}
	_, cause := m.maskCause(original.Unwrap())
	return masked.WithCause(cause)
}

// maskCause masks the tree of errors under err. A subtree with nothing to mask is
// returned as it is, so that [errors.As] still finds its types.
func (m *masker) maskCause(err error) (isChanged bool, _ error) {
	var causes []error
	switch err := err.(type) { //nolint:errorlint // inspects one node of the tree
	case nil:
		return false, nil
	case *Error:
		return true, &maskedError{m.maskMessage(err.Error()), m.maskError(err), newErrorMatcher(err)}
	case *dialect.Error: // always replaced: Hint and Source may contain a secret, and the enclosing Error has masked copies
		causes, isChanged = []error{err.Unwrap()}, true
	case interface{ Unwrap() error }:
		causes = []error{err.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = err.Unwrap()
	}
	original := err.Error()
	masked := &maskedError{message: m.maskMessage(original), matchesTarget: newErrorMatcher(err)}
	for _, cause := range causes {
		isCauseChanged, maskedCause := m.maskCause(cause)
		if masked.cause != nil {
			maskedCause = errors.Join(masked.cause, maskedCause)
		}
		masked.cause, isChanged = maskedCause, isChanged || isCauseChanged
	}
	if !isChanged && masked.message == original {
		return false, err
	}
	return true, masked
}

// A maskedError replaces an error whose text, or that of a cause, had to be masked.
// It matches the same targets in [errors.Is], and gives no access to the original.
type maskedError struct {
	message       string
	cause         error
	matchesTarget func(target error) bool
}

func newErrorMatcher(err error) func(error) bool {
	return func(target error) bool { return errors.Is(err, target) }
}

func (e *maskedError) Error() string { return e.message }

func (e *maskedError) Is(target error) bool { return e.matchesTarget(target) }

func (e *maskedError) Unwrap() error { return e.cause }
