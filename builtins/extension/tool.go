package extension

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/yosida95/uritemplate/v3"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/hooks"
)

// A Kind is the type of endpoint that a [Tool] implements.
type Kind string

// The values of [Kind]. A resource is named by its URI, and a template by its URI template.
const (
	KindTool     Kind = "tool"
	KindCommand  Kind = "slash command"
	KindResource Kind = "resource"
	KindTemplate Kind = "resource template"
	KindPrompt   Kind = "prompt"
	KindFunction Kind = "function" // a function of a Go module
	// KindExtensionPoint is an implementation of an embedder's extension point. Any number of extensions can have one with the same name.
	KindExtensionPoint Kind = "extension point"
)

// IsOperation reports whether a call of a handler of this kind passes through the hooks on its name.
func (k Kind) IsOperation() bool { return k == KindTool || k == KindExtensionPoint }

// The values of [Options.Tag], which classify a tool's operation. They grant no capabilities.
const (
	TagObservation  = "observation"
	TagMutation     = "mutation"
	TagVerification = "verification"
	TagExternal     = "external"
)

// The values of [Options.Expose] that restrict which callers can call a tool.
const (
	ExposeDirect  = "direct"
	ExposeSandbox = "sandbox"
)

// SensitivityRestricted is the value of [Options.Sensitivity] that the strict policy denies.
const SensitivityRestricted = "restricted"

// A Tool is a handler that callers invoke by name. Slash commands, resources and
// prompts are also Tools, so that all share one call path.
type Tool struct {
	Kind Kind
	Name string
	Handler
	Contract *contract.Contract
	Options

	specOnce sync.Once
	spec     *Spec
}

// Options are the settings in a tool's declaration. A zero field selects its default.
type Options struct {
	Title, Tag, Category, Sensitivity, Expose string
	Hidden                                    bool
	Timeout                                   time.Duration
	// Capabilities is nil if the tool declares none. It may then use every capability that the policy allows.
	Capabilities            *Capabilities
	Destructive, Idempotent *bool
	Activity                *Activity
	Replay                  *Replay

	// Usage is for a slash command, and Label and MIMEType for a resource.
	Usage, Label, MIMEType string
	// Completions maps a template variable or prompt argument to the handler that completes a partial value.
	Completions map[string]*Handler
}

// Replay specifies how a conversation stores and reruns the calls of a tool.
type Replay struct {
	// ElideArgs maps an argument name to the size in bytes above which the history stores
	// only the size and a digest of the argument, once the call has succeeded.
	ElideArgs map[string]int
	// RetryOn lists the error codes after which a call can be rerun from its id.
	RetryOn []string
	// RetryOverrides are merged into the arguments of a rerun.
	RetryOverrides map[string]any
}

// FormatWireName converts a tool name to its name in MCP. It replaces . with _, and truncates
// a name that is longer than all clients accept, appending a checksum.
func FormatWireName(name string) string {
	const maxLength = 49
	wireName := strings.ReplaceAll(name, ".", "_")
	if len(wireName) > maxLength {
		wireName = fmt.Sprintf("%s_%08x", wireName[:maxLength-9], crc32.ChecksumIEEE([]byte(name)))
	}
	return wireName
}

// getWireName returns the tool's name in MCP.
func (t *Tool) getWireName() string {
	if t.Kind != KindTool {
		return t.Name
	}
	return FormatWireName(t.Name)
}

// ValidateEnum returns an error that names option if value is neither empty nor one of choices.
func ValidateEnum(option, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return dialect.NewChoiceError(option, value, choices)
}

// ValidateEnumFields returns an error if Tag, Expose or Sensitivity has an unknown value.
func (o *Options) ValidateEnumFields() error {
	return cmp.Or(
		ValidateEnum("tag", o.Tag, TagObservation, TagMutation, TagVerification, TagExternal),
		ValidateEnum("expose", o.Expose, "both", ExposeDirect, ExposeSandbox),
		ValidateEnum("sensitivity", o.Sensitivity, "public", "internal", "confidential", SensitivityRestricted),
	)
}

// ValidateDeclaration validates the tool's name, options, parameter references and docstring.
func (t *Tool) ValidateDeclaration() error {
	if err := cmp.Or(t.checkName(), t.ValidateEnumFields(), t.checkParams()); err != nil {
		return fmt.Errorf("%s %s: %w", t.Kind, t.Name, err)
	}
	if t.Kind == KindTool && t.Contract.Doc == "" {
		return Errorf(CodeFailed, "the tool %s has no docstring", t.Name).
			WithHint(DocstringHint)
	}
	return nil
}

func (t *Tool) checkName() error {
	switch t.Kind {
	case KindResource:
		if u, err := url.Parse(t.Name); err != nil || u.Scheme == "" || strings.ContainsAny(t.Name, "{} ") {
			return errors.New("invalid URI: expected a URI with a scheme, such as notes://today; one with {variables} is a ResourceTemplate")
		}
		return t.checkVariables(nil)
	case KindTemplate:
		template, err := uritemplate.New(t.Name)
		if err != nil {
			return fmt.Errorf("invalid URI template: %w", err)
		}
		if scheme, _, ok := strings.Cut(t.Name, ":"); !ok || scheme == "" || strings.ContainsAny(scheme, "{/") {
			return errors.New("invalid URI template: expected a URI template with a scheme, such as notes://day/{date}")
		}
		return t.checkVariables(template.Varnames())
	}
	if t.Kind.IsOperation() && slices.Contains(hooks.ListBuiltinOps(), t.Name) {
		return errors.New("the name is reserved for a built-in operation; choose another, or put the tool in a namespace")
	}
	for part := range strings.SplitSeq(t.Name, ".") {
		if err := CheckName(part); err != nil {
			return err
		}
	}
	return nil
}

// checkVariables checks that variables, those of a resource's URI, are parameters of
// its function and include every required parameter.
func (t *Tool) checkVariables(variables []string) error {
	for _, p := range t.Contract.Params {
		if p.IsRequired() && !slices.Contains(variables, p.Name) {
			return fmt.Errorf("required parameter %q is not a variable of the URI%s", p.Name, dialect.FormatSuggestion(p.Name, variables))
		}
	}
	return t.checkParamsExist("the URI", variables)
}

func (t *Tool) checkParams() error {
	var err error
	for name := range t.Completions {
		err = cmp.Or(err, t.checkParamsExist("completions", []string{name}))
	}
	if t.Replay != nil {
		for name := range t.Replay.ElideArgs {
			err = cmp.Or(err, t.checkParamsExist("elide_args", []string{name}))
		}
		for name := range t.Replay.RetryOverrides {
			err = cmp.Or(err, t.checkParamsExist("retry_overrides", []string{name}))
		}
	}
	return err
}

func (t *Tool) checkParamsExist(referrer string, names []string) error {
	params := t.Contract.GetParamNames()
	for _, name := range names {
		if t.Contract.KwargsType == nil && !slices.Contains(params, name) {
			return fmt.Errorf("%s names %s, which is not a parameter%s", referrer, name, dialect.FormatSuggestion(name, params))
		}
	}
	return nil
}

// DocstringHint is the hint of the error for a tool without a docstring.
const DocstringHint = `Start its function with a line such as """Describe what the tool does."""; users and models choose tools by it.`
