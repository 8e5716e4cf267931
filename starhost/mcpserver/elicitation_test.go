package mcpserver_test

import (
	"context"
	"errors"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
)

var formScript = buildExtension("t", `
def quiz(rounds = 1):
    "Doc."
    vis.state["runs"] = vis.state.get("runs", 0) + 1
    answers = []
    for n in range(rounds):
        answer = vis.ask(str(n), [dict(name = "word", is_required = True)])
        vis.log("info", "asked")
        answers.append(answer.values["word"] if answer else answer.reason)
    return "run %d: %s" % (vis.state["runs"], " ".join(answers))
def order():
    "Doc."
    return vis.ask("Order", [
        dict(name = "size", type = "select", options = [dict(value = "s", label = "Small"), "l"], is_required = True),
        dict(name = "extras", type = "multiselect", options = ["milk", "ice"], default = ["milk"]),
        dict(name = "cups", type = "range", min = 1, max = 3, default = 1),
        dict(name = "hot", type = "checkbox"),
    ]).values
def launch():
    "Doc."
    return "launched"
`, `symbols = [vis.Symbol(quiz), vis.Symbol(order), vis.Symbol(launch)], prompts = [vis.Prompt(quiz)], resources = [vis.Resource("t://quiz", quiz)],
    op_hooks = [vis.Guard(["launch"], lambda call: vis.confirm("It can't be undone."))]`)

func TestHandlerRunsOnceAcrossElicitations(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		f := newFixture(t, starhost.Options{}, "t.star", formScript)
		c := f.connectClient(config, func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			switch req.Params.Message {
			case "1":
				f.writeAndReload("t.star", formScript+"broken(") // the running call keeps the version that it started with
				return &mcp.ElicitResult{Action: "decline"}, nil
			case "2":
				return &mcp.ElicitResult{Action: "cancel"}, nil
			}
			return acceptForm(map[string]any{"word": "w" + req.Params.Message})
		})
		expectContains(t, encodeJSON(mustSucceed(c.getPrompt("quiz", nil))), "run 1: w0")
		expectContains(t, encodeJSON(mustSucceed(c.readResource("t://quiz"))), "run 2: w0")
		expectJSON(t, getTextBlocks(mustSucceed(c.CallTool(t.Context(), c.newVerboseParams("quiz", `{"rounds": 5}`)))), `["run 3: w0 declined cancelled w3 w4"]`)
		for range 5 { // each log message is sent on the request that was active at the time
			receiveWithTimeout(t, c.logs)
		}
	})
}

func TestFormFieldTypesMapToSchemas(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		schema := []string{`"oneOf":[{"const":"s","title":"Small"},{"const":"l","title":"l"}]`, `"default":["milk"],"items":{"enum":["milk","ice"],"type":"string"}`}
		content := map[string]any{"size": "s", "extras": []string{"ice"}, "hot": true}
		if config.version == oldestVersion {
			schema = []string{`"enum":["s","l"],"enumNames":["Small","l"]`, `"extras[0]":{"default":true,"title":"extras: milk","type":"boolean"}`}
			content = map[string]any{"size": "s", "extras[0]": false, "extras[1]": true, "hot": true}
		}
		c := newFixture(t, starhost.Options{}, "t.star", formScript).connectClient(config, func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			expectContains(t, encodeJSON(req.Params.RequestedSchema), append(schema, `"required":["size"]`, `"default":1,"maximum":3,"minimum":1,"title":"cups","type":"integer"`)...)
			return acceptForm(content)
		})
		c.expectToolText("order", "{}", `{"size":"s","extras":["ice"],"cups":1,"hot":true}`)
	})
}

func TestPasswordFieldsAreOmitted(t *testing.T) {
	login := buildExtension("t", `
def login(required: bool):
    "Doc."
    answer = vis.ask("Log in", [dict(name = "pin", type = "password", is_required = required), dict(name = "user")])
    return answer.values if answer else answer.reason
`, `symbols = [vis.Symbol(login)]`)
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "t.star", login).connectClient(config, func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			expectContains(t, encodeJSON(req.Params.RequestedSchema), `{"properties":{"user":{"title":"user","type":"string"}},"type":"object"}`)
			return acceptForm(map[string]any{"user": "ada"})
		})
		c.expectToolText("login", `{"required": false}`, `{"pin":null,"user":"ada"}`)
		expectContains(t, encodeJSON(mustSucceed(c.CallTool(t.Context(), c.newVerboseParams("login", `{"required": true}`)))), "undeliverable", "requires the password field pin")
	})
}

func TestGuardConfirmationUsesElicitation(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		answers := make(chan bool, 1)
		c := newFixture(t, starhost.Options{}, "t.star", formScript).connectClient(config, func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			expectContains(t, req.Params.Message, "It can't be undone.")
			return acceptForm(map[string]any{"confirm": <-answers})
		})
		answers <- true
		c.expectToolText("launch", "{}", "launched")
		answers <- false
		expectToolError(t, c.mustCallTool("launch", "{}"), "blocked", "not confirmed")
	})
}

func TestFormIsUndeliverableWithoutElicitation(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "t.star", formScript).connectClient(config, nil)
		c.expectToolText("quiz", "{}", "run 1: undeliverable")
		expectToolError(t, c.mustCallTool("launch", "{}"), "blocked", "no user is available")
	})
}

func TestElicitationErrorMakesFormUndeliverable(t *testing.T) {
	c := newFixture(t, starhost.Options{}, "t.star", formScript).connectClient(connectionConfig{"stream", legacyVersion}, func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return nil, errors.New("no screen")
	})
	c.expectToolText("quiz", "{}", "run 1: undeliverable")
}

// A manualClient is a 2026-07-28 client that returns input requests to the test instead of answering them.
type manualClient struct {
	*mcp.ClientSession
	t *testing.T
}

func (f *fixture) connectManualClient(t *testing.T, transport string) manualClient {
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{}}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	session := mustSucceed(sdk.Connect(t.Context(), f.newTransport(connectionConfig{transport, modernVersion}, new(syncBuffer)), nil))
	t.Cleanup(func() { session.Close() })
	return manualClient{session, t}
}

func (client manualClient) callWithAnswer(tool, state string, word any) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: tool, RequestState: state}
	if word != nil {
		params.InputResponses = mcp.InputResponseMap{"word": mustSucceed(acceptForm(map[string]any{"word": word}))}
	}
	return client.CallTool(client.t.Context(), params)
}

func (client manualClient) startSuspendedCall() string {
	return mustSucceed(client.callWithAnswer("quiz", "", nil)).RequestState
}

func TestRequestStateIsValidatedAndSingleUse(t *testing.T) {
	for _, transport := range []string{"stream", "http"} {
		f := newFixture(t, starhost.Options{}, "t.star", formScript)
		client := f.connectManualClient(t, transport)
		state := client.startSuspendedCall()
		for _, callWithInvalidState := range []func() (*mcp.CallToolResult, error){
			func() (*mcp.CallToolResult, error) { return client.callWithAnswer("quiz", state+"x", "a") },
			func() (*mcp.CallToolResult, error) { return client.callWithAnswer("order", state, "a") },
			func() (*mcp.CallToolResult, error) {
				return f.connectManualClient(t, "stream").callWithAnswer("quiz", state, "a")
			},
		} {
			_, err := callWithInvalidState()
			expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "requestState")
		}
		if result := mustSucceed(client.callWithAnswer("quiz", state, nil)); !result.NeedsInput() || result.RequestState != state {
			t.Errorf("with no answer, got %s, expected the form again", encodeJSON(result))
		}
		expectJSON(t, getTextBlocks(mustSucceed(client.callWithAnswer("quiz", state, "a"))), `["run 1: a"]`)
		_, err := client.callWithAnswer("quiz", state, "a")
		expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "requestState")
		expectToolError(t, mustSucceed(client.callWithAnswer("quiz", client.startSuspendedCall(), "")), "invalid_arguments", "is invalid for the form")
	}
}

func TestSuspendedCallCountIsLimited(t *testing.T) {
	const limit = 256
	errorCodes := make(chan string, 2*limit)
	f := newFixture(t, starhost.Options{OnActivity: newErrorCodeObserver(errorCodes)}, "t.star", buildToolExtension("def quiz():\n  'Doc.'\n  return vis.ask('Say', [dict(name = 'word')]).values['word']\n"))
	client := f.connectManualClient(t, "stream")
	states := make([]string, limit+1)
	for i := range states {
		states[i] = client.startSuspendedCall()
	}
	expectJSON(t, receiveWithTimeout(t, errorCodes), `"cancelled"`)
	_, err := client.callWithAnswer("quiz", states[0], "a")
	expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "already used, cancelled or invalid")
	expectJSON(t, getTextBlocks(mustSucceed(client.callWithAnswer("quiz", states[1], "a"))), `["a"]`)

	client.Close()
	for range limit - 1 {
		expectJSON(t, receiveWithTimeout(t, errorCodes), `"cancelled"`)
	}
}

func TestCloseCancelsPendingForm(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		errorCodes, formReceived := make(chan string, 1), make(chan struct{})
		f := newFixture(t, starhost.Options{OnActivity: newErrorCodeObserver(errorCodes)}, "t.star", formScript)
		closed := make(chan struct{})
		c := f.connectClient(config, func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			close(formReceived)
			<-closed
			return nil, errors.New("too late")
		})
		go c.tryCallTool("quiz", "{}") //nolint:errcheck // it may see an error or a failed result
		<-formReceived
		f.Close()
		close(closed)
		if len(errorCodes) == 0 {
			t.Fatal("Close returned before the call had ended")
		}
		expectJSON(t, <-errorCodes, `"cancelled"`)
	})
}
