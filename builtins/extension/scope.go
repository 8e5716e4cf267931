package extension

import (
	"context"
	"log/slog"
	"net/http"
	"os"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/shell"
)

// LevelTrace is the slog level of vis.log("trace", ...).
const LevelTrace = slog.LevelDebug - 4

// PureScope is the host interface of code that must have no side effects: a file that
// is loading, or an Activity's render function. It is the local value of their runs.
type PureScope interface {
	// GetRoot returns the project root.
	GetRoot() string
	WriteLog(level slog.Level, message string, fields ...slog.Attr)
}

// PathAccess is a bit set of the ways in which a builtin uses a path.
type PathAccess uint8

// The bits of [PathAccess].
const (
	ReadPath PathAccess = 1 << iota
	WritePath
	// LinkItself means that the builtin does not follow a symbolic link in the last element.
	LinkItself
)

// A Scope is the host interface of a running handler. It is the local value of the
// handler's run, and must be used only on that run's goroutine.
type Scope interface {
	PureScope
	GetExtension() *Extension
	GetEnv() Env
	GetSystem() *System

	// AuthorizeCapabilities returns an error with the code [CodeDenied] unless the handler has every capability in required.
	AuthorizeCapabilities(required Capabilities) error
	// AuthorizePath returns an error with the code [CodeDenied] unless the handler has access to the absolute path.
	AuthorizePath(path string, access PathAccess) error
	// ConfinePath is like AuthorizePath. If the host restricts paths, it also returns the root through which the
	// file must be accessed, and its name there. The caller must close the root.
	ConfinePath(path string, access PathAccess) (root *os.Root, name string, err error)
	// AuthorizeVariable returns an error with the code [CodeDenied] unless the handler may read the environment variable.
	AuthorizeVariable(name string) error
	// PrepareCommand authorizes command, and prepends the inherited variables to the script's own in command.Env.
	PrepareCommand(command *shell.Command) error
	// TraceCommand starts the span of command. The caller must call end with the command's outcome.
	TraceCommand(command *shell.Command) (end func(*shell.Result, error))

	// GetState returns the value of vis.state.
	GetState() starlark.Value
	// RunBlockingCall commits the state transaction, then calls fn, which must return promptly after its context is done.
	RunBlockingCall(fn func(context.Context) error) error
	// DeferCleanup runs fn when the handler has returned.
	DeferCleanup(fn func())

	// CallTool invokes another tool. It is a blocking call, like [Scope.RunBlockingCall].
	CallTool(name string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error)
	// AskUser presents a form to the user. It is a blocking call whose duration does not count against any timeout.
	AskUser(Form) (Answer, error)

	SendNotice(Notice)
	AddFeedback(text string)
	AddLink(Link)
	PublishActivity(Presentation)
}

// GetScope returns the scope of the handler that thread is executing. If thread must have no
// side effects, it returns an error stating that the builtin builtinName is not available.
func GetScope(thread *starlark.Thread, builtinName string) (Scope, error) {
	run := dialect.GetRun(thread)
	if scope, ok := run.GetLocal().(Scope); ok {
		return scope, nil
	}
	if run.IsLoading() {
		return nil, Errorf(CodeFailed, "%s is not available at load time", builtinName).
			WithHint("Code that runs at load time can only make declarations. Use " + builtinName + " inside a tool, a hook or another function that runs later.")
	}
	return nil, Errorf(CodeFailed, "%s is not available while rendering an Activity", builtinName).
		WithHint("A render function can only format its arguments. Do the work in the tool, and return the data to display.")
}

// A System provides access to the environment, processes and HTTP. Tests replace its functions with stubs.
type System struct {
	// LookupEnv reads the host's environment.
	LookupEnv func(name string) (string, bool)
	// Shell, if set, is called before each command is started. If it returns a non-nil
	// result, that result is used and the command is not run.
	Shell func(context.Context, shell.Command) (*shell.Result, error)
	HTTP  func() http.RoundTripper
	// MaxOutput is the maximum size in bytes of each captured output stream of a command.
	MaxOutput int
}

// Env describes the caller of a handler: its working directory, project root, session and front end.
type Env struct {
	Cwd       string `json:"cwd"`
	Root      string `json:"root"`
	SessionID string `json:"session_id"`
	// Channel names the front end: "api", "cli", "mcp" or a coding agent.
	Channel string `json:"channel"`
}

var envType = &contract.ObjectType{
	Name: "vis.Env", RuntimeName: "env", Doc: "The result of `vis.context`, and the argument of the `ctx`, `prompt` and `activation` functions.",
	Fields: []contract.ObjectField{
		{Name: "cwd", Type: "str", Doc: "The caller's working directory."},
		{Name: "root", Type: "str", Doc: "The project root."},
		{Name: "session_id", Type: "str", Doc: "The id of the caller's session, or \"\"."},
		{Name: "channel", Type: "str", Doc: channelDoc},
	},
}

// ToStarlark converts e to its Starlark representation.
func (e Env) ToStarlark() starlark.Value {
	return envType.NewRecord(starlark.String(e.Cwd), starlark.String(e.Root), starlark.String(e.SessionID), starlark.String(e.Channel))
}

// A Notice is a message for the user.
type Notice struct {
	Extension string `json:"extension"`
	// Level is "info", "success", "warn" or "error".
	Level string `json:"level"`
	Text  string `json:"text"`
}

// A Link is a reference from a result to a resource.
type Link struct {
	URI         string `json:"uri"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	MIMEType    string `json:"mime_type,omitempty"`
}
