package starhost_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
)

const editorScript = `
def save(text: str, force: bool = False) -> int:
    """Save a draft, and test it."""
    if vis.state.get("draft") and not force:
        vis.fail("there is a draft", code = "conflict")
    vis.state["draft"] = text
    vis.catch(vis.call, "draft.test")
    return len(text)
def test():
    """Test the draft."""
    vis.fail("2 tests fail")
def peek():
    """Look."""
vis.register_extension(vis.Extension(
    "editor", "A test.", secrets = ["TOKEN"], prompt = "Save drafts.",
    ctx = lambda env: {env.session_id: len(vis.state.get("draft", ""))},
    symbols = [vis.Symbol(struct(
        save = vis.method(save, tag = "mutation", replay = vis.Replay({"text": 8}, ["conflict"], {"force": True})),
        test = vis.method(test, tag = "verification"),
        peek = vis.method(peek, expose = "sandbox"),
    ), name = "draft")],
))
`

func TestConversationRecordsAndRetriesCalls(t *testing.T) {
	fixture := startHost(t, starhost.Options{Environ: func() []string { return []string{"TOKEN=hunter22"} }}, "editor.star", editorScript)
	ctx, conversation := t.Context(), fixture.NewConversation(starhost.Caller{SessionID: "s1"})
	if _, err := conversation.Call(ctx, "first", "draft_save", json.RawMessage(`{"text": "short"}`)); err != nil {
		t.Fatal(err)
	}
	_, err := conversation.Call(ctx, "second", "draft.save", json.RawMessage(`{"text": "with hunter22"}`))
	expectError(t, err, "conflict")
	if result, err := conversation.Retry(ctx, "second"); err != nil || result.Value() != int64(13) {
		t.Fatalf("Retry returned %v, %v; expected 13", result.Value(), err)
	}
	for id, code := range map[string]string{"first": starhost.CodeDenied, "second": starhost.CodeDenied, "other": starhost.CodeNotFound} {
		_, err := conversation.Retry(ctx, id)
		expectError(t, err, code)
	}

	history := conversation.History()
	for i, expected := range []string{`{"text":"short"}`, `{"text":"with [secret TOKEN]"}`, `{"text":{"elided_bytes":13,"sha256":"`} {
		if actual := string(history[i].Args); !strings.HasPrefix(actual, expected) || history[i].Tool != "draft.save" {
			t.Errorf("step %d of %s has %s, expected %s", i, history[i].Tool, actual, expected)
		}
	}
	summary := conversation.EndTurn()
	if len(summary.Changed) != 3 || len(summary.Checked) != 2 || summary.Checked[0].Phase != starhost.PhaseFailure || conversation.EndTurn().Changed != nil {
		t.Errorf("got the summary %+v", summary)
	}
	req := conversation.Request(ctx)
	if len(req.Tools) != 2 || req.Fragments[0].Text != "Save drafts." || string(req.Context) != `{"s1":13}` {
		t.Errorf("got the request %+v", req)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	conversation := startHost(t, starhost.Options{}).NewConversation(starhost.Caller{})
	for range 1005 {
		_, err := conversation.Call(t.Context(), "", "missing", nil)
		expectError(t, err, starhost.CodeUnknownTool)
	}
	if history := conversation.History(); len(history) != 1000 || history[0].ID != "call_6" {
		t.Errorf("got %d steps starting at %s, expected 1000 starting at call_6", len(history), history[0].ID)
	}
}
