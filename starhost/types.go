package starhost

import (
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/shell"
	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/hooks"
)

// This file aliases the types and constants that the API shares with lower
// layers, so that an embedder imports only this package. go doc does not show
// the fields of an alias, so each comment lists them.

// An Op is an operation that is about to run, or has just run. Its fields are:
//
//	Name   string           a built-in operation such as OpShell, a tool's name, "agent/TOOL" or an element of Options.Ops
//	Args   map[string]any   the arguments, as JSON-compatible data
//	Agent  string           the coding agent that the operation came from, if any
//	Raw    json.RawMessage  that agent's event, as it was sent
//	After  bool             true if the operation has run
//	Result any              its return value, if After is true
//	Error  string           its error message, or "" if it succeeded
type Op = hooks.Op

// The built-in values of [Op].Name, each with the keys of its Args.
const (
	OpShell     = hooks.Shell     // command, cwd
	OpPatch     = hooks.Patch     // paths; changes, each with path, kind and content
	OpRead      = hooks.Read      // paths
	OpSearch    = hooks.Search    // paths, pattern, glob
	OpFetch     = hooks.Fetch     // url
	OpStart     = hooks.Start     // no arguments
	OpPrompt    = hooks.Prompt    // text
	OpStop      = hooks.Stop      // attempt, counted from 1
	OpExecution = hooks.Execution // code
)

// The values of "kind" in the changes of an [OpPatch].
const (
	ChangeWrite  = hooks.KindWrite  // content is the whole file
	ChangeEdit   = hooks.KindEdit   // content is the inserted text
	ChangeMove   = hooks.KindMove   // path is the source or the destination
	ChangeDelete = hooks.KindDelete // content is empty
)

// A Decision is a string that specifies whether an operation may run:
// [DecisionPass], [DecisionConfirm] or [DecisionBlock]. A hook may return the zero value to pass; an
// [Outcome] always has one of the three.
type Decision = hooks.Decision

// The decisions, in increasing order of precedence.
const (
	DecisionPass    Decision = hooks.Pass    // the hook does not object
	DecisionConfirm Decision = hooks.Confirm // the user must approve the operation
	DecisionBlock   Decision = hooks.Block   // the operation must not run
)

// A Verdict is the result of one hook. Its fields are:
//
//	Decision  Decision  whether the operation may run
//	Reason    string    the explanation of a block or a confirm
//	Hint      string    what to do instead; may be empty
//	Extension string    the extension that declares the hook; set by the host
//	File      string    the hook's source file; set by the host
//	Line      int       the hook's line in File; set by the host
//	Err       error     the hook's error, if it failed instead of returning a decision
type Verdict = hooks.Verdict

// A HookInfo describes a declared hook. Its fields are:
//
//	Ops       []string       the patterns of the operation names that it applies to; * matches any text
//	After     bool           true if it runs after the operation
//	Guard     bool           true if its failure blocks the operation
//	Extension string         the extension that declares it
//	File      string         its source file
//	Line      int            its line in File
//	Timeout   time.Duration  its declared timeout, or 0 for the default
type HookInfo = hooks.Hook

// A Spec describes a tool, slash command, resource or prompt. Its fields are:
//
//	Name         string           the name; for a resource, the URI or URI template
//	WireName     string           a tool's name in MCP; "" if it conflicts with that of another tool
//	Extension    string           the extension that declares it
//	Title        string           the display name
//	Summary      string           the first line of Description
//	Description  string           the docstring
//	Usage        string           the signature, or the syntax of a slash command
//	Help         string           the full help text
//	Params       []Param          the parameters, in order
//	InputSchema  json.RawMessage  the JSON Schema of the arguments
//	OutputSchema json.RawMessage  the JSON Schema of the result, if there is one
//	Returns      string           the class of the result type: "text", "object", "content", "value" or "any"
//	Tag          string           a tag such as TagObservation
//	Category     string           the author's name for a group of tools
//	Sensitivity  string           a level such as SensitivityRestricted
//	Expose       string           ExposeBoth, ExposeDirect or ExposeSandbox
//	Capabilities []string         values such as CapabilityReadFS; nil if undeclared, empty if it needs none
//	Hints        Hints            the side effects, as described to MCP clients
//	Label        string           a resource's short name
//	MIMEType     string           a resource's media type
//	File         string           the handler's source file
//	Line         int              the handler's line in File
type Spec = extension.Spec

// A Param describes one parameter in a [Spec]. Its fields are:
//
//	Name        string    the parameter's name
//	Type        string    its type annotation
//	Description string    its description; may be empty
//	Required    bool      true if a call must provide it
//	Choices     []string  the values of a Literal or a bool
type Param = extension.Param

// Hints describes a tool's side effects to MCP clients. Its fields are:
//
//	ReadOnly    bool  the tool modifies nothing
//	Destructive bool  it may delete or overwrite data
//	Idempotent  bool  repeating a call has no additional effect
//	OpenWorld   bool  it may access external systems
type Hints = extension.Hints

// The values of [Tool.Tag], which classify a tool. They grant no capabilities.
const (
	TagObservation  = extension.TagObservation  // reads data; the default
	TagMutation     = extension.TagMutation     // modifies data
	TagVerification = extension.TagVerification // runs tests or other checks
	TagExternal     = extension.TagExternal     // accesses an external system
)

// The elements of [Tool.Capabilities] and [Func.Capabilities].
const (
	CapabilityReadState  = "read_state"
	CapabilityWriteState = "write_state"
	CapabilityReadFS     = "read_fs"
	CapabilityWriteFS    = "write_fs"
	CapabilityExec       = "exec"
	CapabilityNetwork    = "network"
)

// The values of [Tool.Expose], which select the callers of a tool.
const (
	ExposeBoth    = "both"                  // every caller; the default
	ExposeDirect  = extension.ExposeDirect  // every caller except the sandbox
	ExposeSandbox = extension.ExposeSandbox // only the sandbox and vis.call
)

// The values of [Tool.Sensitivity]. [PolicyStrict] denies restricted tools.
const (
	SensitivityPublic       = "public"
	SensitivityInternal     = "internal"
	SensitivityConfidential = "confidential"
	SensitivityRestricted   = extension.SensitivityRestricted
)

// Replay specifies how a [Conversation] stores and retries the calls of a tool. Its fields are:
//
//	ElideArgs      map[string]int  by argument name, the size in bytes above which a successful call stores only a digest
//	RetryOn        []string        the error codes after which a call can be retried
//	RetryOverrides map[string]any  the arguments that a retry adds or replaces
type Replay = extension.Replay

// A Page is a skill or a documentation page. Its fields are:
//
//	Name      string  a skill's directory name, or a page's file name without ".md"
//	Extension string  the extension that contains it
//	Skill     bool    true for a skill
//	Summary   string  a one-line description
//	Text      string  the Markdown content
type Page = extension.Page

// Env describes the caller of a handler. Its fields are:
//
//	Cwd       string  the caller's working directory
//	Root      string  the project root
//	SessionID string  the value of Caller.SessionID
//	Channel   string  the front end: "api", "cli", "mcp" or the name of a coding agent
type Env = extension.Env

// A Form is a request for input from the user. Its fields are:
//
//	Title  string       the question or heading
//	Fields []FormField  the inputs, in display order
type Form = extension.Form

// A FormField is one input of a [Form]. Its fields are:
//
//	Name        string        its key in Answer.Values
//	Label       string        its display name
//	Description string        its help text; may be empty
//	Type        string        a type such as FieldPlaintext
//	Options     []FormOption  the choices of a FieldSelect or FieldMultiselect
//	Default     any           the default value as JSON-compatible data, or nil
//	Required    bool          true if it must have a value
//	Min         *float64      the lower bound of a FieldRange, or nil
//	Max         *float64      the upper bound of a FieldRange, or nil
//	Whole       bool          true if a FieldRange accepts only integers
type FormField = extension.FormField

// The values of [FormField].Type.
const (
	FieldPlaintext   = extension.FieldPlaintext
	FieldPassword    = extension.FieldPassword
	FieldMultiline   = extension.FieldMultiline
	FieldSelect      = extension.FieldSelect
	FieldMultiselect = extension.FieldMultiselect
	FieldCheckbox    = extension.FieldCheckbox
	FieldRange       = extension.FieldRange
)

// A FormOption is one choice in a [FormField]. Its fields are:
//
//	Value string  the value that selecting it submits
//	Label string  its display name; may be empty
type FormOption = extension.Option

// An Answer is the outcome of presenting a [Form] to the user. Its fields are:
//
//	Reason  string          a reason such as AnswerSubmitted
//	Values  map[string]any  the submitted values by field name; the host validates them and applies defaults
//	Warning string          why the form could not be displayed; added to the call's warnings
type Answer = extension.Answer

// The values of [Answer].Reason.
const (
	AnswerSubmitted     = extension.AnswerSubmitted     // the user submitted the form
	AnswerDeclined      = extension.AnswerDeclined      // the user declined to answer
	AnswerCancelled     = extension.AnswerCancelled     // the user dismissed the form
	AnswerUndeliverable = extension.AnswerUndeliverable // the form could not be presented
)

// A Notice is a message for the user. Its fields are:
//
//	Extension string  the extension that sent it
//	Level     string  "info", "success", "warn" or "error"
//	Text      string  the message
type Notice = extension.Notice

// A Link is a reference from a result to a resource. Its fields are:
//
//	URI         string  the resource's URI
//	Name        string  its short name
//	Description string  its description; may be empty
//	MIMEType    string  its media type; may be empty
type Link = extension.Link

// Content is a part of a result or of a prompt. Its fields are:
//
//	Type     string  "text", "image", "audio" or "resource"
//	Text     string  the content of a text or of a textual resource
//	Data     string  binary content, in base64
//	MIMEType string  the media type
//	URI      string  the URI of a resource
type Content = extension.Content

// A Message is one message of a prompt. Its fields are:
//
//	Role    string   "user" or "assistant"
//	Content Content  the message's content
type Message = extension.Message

// A Presentation is the content that is displayed for one phase of a call. Its fields are:
//
//	Headline string   the title; defaults to the tool's label, title or name
//	Summary  string   a short description of the phase
//	Content  []Block  the details
type Presentation = extension.Presentation

// A Block is one element of the content of a [Presentation]. Its fields are:
//
//	Kind     string      "text", "markdown", "code", "diff", "table" or "progress"
//	Text     string      the content, or the label of a progress block
//	Language string      the language of a code block
//	Columns  []string    the column headings of a table
//	Rows     [][]string  the rows of a table
//	Value    float64     the completed amount of a progress block
//	Total    float64     the total amount of a progress block, or 0 if it is unknown
//	Cut      bool        true if Text or Rows was truncated
type Block = extension.Block

// A ShellCommand describes a process that vis.shell is about to run. Exactly
// one of Line and Argv is set. Its fields are:
//
//	Line        string              a command line for sh -c
//	Argv        []string            a program and its arguments, run without a shell
//	Dir         string              the working directory; "" means the host's
//	Env         []string            the complete environment; nil means the host's
//	SearchPath  string              where the program is looked up; "" means the PATH in Env
//	Stdin       []byte              the standard input
//	Timeout     time.Duration       the timeout, or 0 for none
//	MaxOutput   int                 the bytes kept of each output stream; 0 means 8 MiB
//	Interactive bool                true if standard input stays open
//	Trimmer     ShellOutputTrimmer  adjusts where output over MaxOutput is truncated; may be nil
type ShellCommand = shell.Command

// A ShellOutputTrimmer is an interface whose one method extends the range that
// truncation removes from a command's output, so that no partial secret remains.
type ShellOutputTrimmer = shell.TruncationTrimmer

// A ShellResult holds the exit status and output of a [ShellCommand]. Its fields are:
//
//	Exit      int            the exit status; 128+n after signal n, and -1 if the process could not be killed
//	Stdout    string         the standard output
//	Stderr    string         the standard error
//	Out       string         both streams, in order of arrival
//	TimedOut  bool           true if the timeout expired
//	Truncated bool           true if the middle of some output was removed
//	Duration  time.Duration  the elapsed time
type ShellResult = shell.Result

// A Store holds the state of extensions, as one dictionary for each
// [StateScope]. It must be safe for concurrent use. Its method is:
//
//	Begin(context.Context, StateScope) (StateTx, error)  waits for exclusive access, and starts a transaction
//
// [state.NewMemory] returns a Store for tests.
type Store = state.Store

// A StateScope identifies one dictionary in a [Store]. Its fields are:
//
//	Project   string  the project root, or "" for state that all projects share
//	Extension string  the extension's name
type StateScope = state.Scope

// A StateTx is an exclusive transaction on one dictionary of JSON values. It is
// not safe for concurrent use. Its methods are:
//
//	Get(key string) ([]byte, bool, error)  returns the value of key, and whether key exists
//	Put(key string, value []byte) error    stores a copy of value
//	Delete(key string) error               removes key if it exists
//	Keys() ([]string, error)               returns the keys in insertion order
//	Len() (int, error)                     returns the number of keys
//	Commit() error                         stores the writes atomically, and ends the transaction
//	Rollback() error                       discards the writes; does nothing if the transaction has ended
type StateTx = state.Tx

// A Diagnostic is an error or a warning that the analysis of a script found. Its fields are:
//
//	File    string
//	Range   Range
//	Rule    string  classifies it, such as "undefined-name"
//	Warning bool    true for a probable mistake that does not prevent loading
//	Message string
//	Hint    string
//	Fix     *Fix    nil if there is none
//	Source  string  the text of the first line of Range
type Diagnostic = parser.Diagnostic

// A Range is a part of a source file. Its fields are:
//
//	Start Position
//	End   Position  after its last character
type Range = parser.Range

// A Position is a location in a source file. Its fields are:
//
//	Line   int  counted from 1
//	Column int  in code points, counted from 1
type Position = parser.Position

// A Fix is a change of the source that resolves a [Diagnostic]. Its fields are:
//
//	Title string
//	Safe  bool    true if it keeps the code's meaning, so that check --fix applies it
//	Edits []Edit  sorted by position
type Fix = parser.Fix

// An Edit replaces a part of a source file. Its fields are:
//
//	Range   Range
//	NewText string  its lines end in "\n"
type Edit = parser.Edit
