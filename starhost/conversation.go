package starhost

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// The limits on a conversation's history. The oldest steps are evicted first.
const (
	maxHistorySteps = 1000
	maxHistoryBytes = 64 << 20
)

// A Conversation connects a model's session to the host: it builds the content of each model
// request, runs the model's tool calls, and records them in a history. The history keeps the
// newest 1,000 calls, up to 64 MiB. It is safe for concurrent use.
type Conversation struct {
	host   *Host
	caller Caller

	mu           sync.Mutex
	history      []Step
	historyBytes int
	callCount    int
	turnSummary  Summary
}

// NewConversation starts a conversation for caller. Scripts receive caller.SessionID as
// env.session_id.
func (h *Host) NewConversation(caller Caller) *Conversation {
	conversation := &Conversation{host: h, caller: caller}
	conversation.caller.OnActivity = func(activity Activity) {
		conversation.recordActivity(activity)
		if caller.OnActivity != nil {
			caller.OnActivity(activity)
		}
	}
	return conversation
}

// Context returns a context whose calls use the conversation's caller and are included in the
// summary of the current turn. Use it with [Host.Emit] and the sandbox.
func (c *Conversation) Context(ctx context.Context) context.Context { return WithCaller(ctx, c.caller) }

// A ModelRequest holds the tools, prompt and context to send to a model in one request.
type ModelRequest struct {
	// Tools describes the active tools that can be called directly.
	Tools []Spec
	ModelContext
}

// Request returns the content of the next model request. Call it before every request, since a
// reload, an activation callback or a tool call can change the content.
func (c *Conversation) Request(ctx context.Context) *ModelRequest {
	request := c.host.newRequestContext(c.Context(ctx))
	tools := slices.DeleteFunc(request.buildCatalog(request.snapshot.entries).Tools, func(spec Spec) bool { return spec.Expose == extension.ExposeSandbox || spec.WireName == "" })
	return &ModelRequest{Tools: tools, ModelContext: *request.buildModelContext(true)}
}

// A Step is one call in a conversation's history.
type Step struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Args is a JSON object. Each argument that the tool's Replay elides is replaced with
	// {"elided_bytes", "sha256"}.
	Args   json.RawMessage `json:"args"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
	// Retryable is true if [Conversation.Retry] can rerun it.
	Retryable bool          `json:"retryable,omitempty"`
	Duration  time.Duration `json:"-"`

	retryArgs json.RawMessage // the unmasked arguments for a retry
}

func (s *Step) getSize() int {
	size := len(s.Args) + len(s.Result) + len(s.retryArgs)
	if s.Error != nil {
		size += len(s.Error.Message) + len(s.Error.Data)
	}
	return size
}

// Call runs a tool call from the model, and appends it to the history under id. tool is a name or
// a wire name. If id is empty, one is generated.
func (c *Conversation) Call(ctx context.Context, id, tool string, args json.RawMessage) (*Result, error) {
	snapshot, startTime := c.host.currentSnapshot.Load(), time.Now()
	_, isWireName := snapshot.wireRoutes[tool]
	result, err := c.host.Do(c.Context(ctx), Request{Tool: tool, JSON: args, Wire: isWireName})

	step := Step{ID: id, Tool: tool, Duration: time.Since(startTime)}
	replay := new(Replay)
	if result.tool != nil {
		if step.Tool = result.tool.Name; result.tool.Replay != nil {
			replay = result.tool.Replay
		}
	}
	parsedArgs, _ := contract.ParseJSON(string(args), c.host.limits) // Do has already returned any parse error
	dict, ok := parsedArgs.(*starlark.Dict)
	if !ok {
		dict = new(starlark.Dict)
	}
	if err == nil {
		step.Result = result.JSON()
		elideArguments(dict, replay.ElideArgs)
	} else if step.Error = extension.AsError(err); slices.Contains(replay.RetryOn, step.Error.Code) {
		step.retryArgs, step.Retryable = c.applyOverrides(dict, replay.RetryOverrides)
	}
	outputMasker := c.host.newMasker(snapshot)
	step.Args = outputMasker.maskUntypedJSON(contract.AppendValidatedJSON(nil, dict))
	c.appendStep(step)
	return result, err
}

// elideArguments replaces each value in args that is longer than its entry in maxSizes with its
// size and SHA-256 digest.
func elideArguments(args *starlark.Dict, maxSizes map[string]int) {
	for _, item := range args.Items() {
		limit, ok := maxSizes[contract.FormatValue(item[0])]
		if text := contract.FormatValue(item[1]); ok && len(text) > limit {
			placeholder := elidedType.NewRecord(starlark.MakeInt(len(text)), starlark.String(fmt.Sprintf("%x", sha256.Sum256([]byte(text)))))
			_ = args.SetKey(item[0], placeholder) // cannot fail: args is not frozen
		}
	}
}

var elidedType = contract.NewObjectType("elided", "elided_bytes", "sha256")

// applyOverrides returns the JSON of args merged with overrides, and false if it cannot be
// encoded.
func (c *Conversation) applyOverrides(args *starlark.Dict, overrides map[string]any) (json.RawMessage, bool) {
	overrideDict, err := contract.ConvertFromGo(overrides, c.host.limits)
	if err != nil {
		return nil, false
	}
	merged, err := contract.AppendJSON(nil, args.Union(overrideDict.(*starlark.Dict)), c.host.limits)
	return merged, err == nil
}

func (c *Conversation) appendStep(step Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.callCount++; step.ID == "" {
		step.ID = fmt.Sprintf("call_%d", c.callCount)
	}
	c.history, c.historyBytes = append(c.history, step), c.historyBytes+step.getSize()
	for len(c.history) > maxHistorySteps || c.historyBytes > maxHistoryBytes && len(c.history) > 1 {
		c.historyBytes -= c.history[0].getSize()
		c.history[0], c.history = Step{}, c.history[1:]
	}
}

// Retry repeats the failed call id with its tool's retry overrides merged into the arguments, so
// that the model does not have to send them again. The retry is a new step, and each step can be
// retried once.
func (c *Conversation) Retry(ctx context.Context, id string) (*Result, error) {
	step, err := c.claimRetry(id)
	if err != nil {
		return &Result{}, err
	}
	return c.Call(ctx, "", step.Tool, step.retryArgs)
}

// claimRetry returns the newest step with id, and marks it as no longer retryable.
func (c *Conversation) claimRetry(id string) (Step, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, step := range slices.Backward(c.history) {
		if step.ID != id {
			continue
		}
		if !step.Retryable {
			return step, extension.Errorf(CodeDenied, "cannot retry call %s: it was already retried, or did not fail with a code in its tool's retry_on", id)
		}
		c.history[i].Retryable, c.history[i].retryArgs = false, nil
		c.historyBytes -= len(step.retryArgs)
		return step, nil
	}
	return Step{}, extension.Errorf(CodeNotFound, "the history has no call %q", id)
}

// History returns the calls so far, oldest first, with secrets masked.
func (c *Conversation) History() []Step {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.history)
}

// A Summary groups the finished calls of a turn by the tags of their tools. It includes calls made
// through vis.call and the sandbox. Each list keeps its newest 1,000 elements.
type Summary struct {
	// Changed, Checked and External hold the calls tagged [TagMutation], [TagVerification] and
	// [TagExternal]. Each element has the call's final Phase, Code and Presentation.
	Changed, Checked, External []Activity
	// Observed counts the other calls.
	Observed int
}

func (c *Conversation) recordActivity(activity Activity) {
	if activity.Phase != PhaseSuccess && activity.Phase != PhaseFailure {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	activities := map[string]*[]Activity{
		extension.TagMutation: &c.turnSummary.Changed, extension.TagVerification: &c.turnSummary.Checked, extension.TagExternal: &c.turnSummary.External,
	}[activity.Tag]
	if activities == nil {
		c.turnSummary.Observed++
		return
	}
	*activities = append((*activities)[max(0, len(*activities)+1-maxHistorySteps):], activity)
}

// EndTurn returns the summary of the calls since the last EndTurn.
func (c *Conversation) EndTurn() Summary {
	c.mu.Lock()
	defer c.mu.Unlock()
	summary := c.turnSummary
	c.turnSummary = Summary{}
	return summary
}
