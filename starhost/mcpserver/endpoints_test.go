package mcpserver_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/starhost-dev/starhost/starhost"
)

var libraryScript = buildExtension("library", `
def index():
    "The index."
    return {"books": 2}
def cover():
    "The cover."
    return b"\xff"
def book(title: str):
    "One book."
    return "about " + title if title != "lost" else vis.fail("it is lost", code = "not_found", data = ["found"])
def review(title: Annotated[str, "Which book."], depth: Literal["quick", "deep"] = "quick", pages = 1):
    "Review a book."
    return [vis.Message("assistant", "Ready."), "Review %s, %s, %d." % (title, depth, pages + 1)]
def lend(ctx):
    "Lend a book."
    return vis.ok("Lent", ctx.raw, ctx.args) if ctx.args else vis.err("Lend what?")
titles = lambda partial: [partial + str(n) for n in range(150)]
`, `
    prompt = "Be quiet.", ctx = lambda env: {"via": env.channel},
    resources = [vis.Resource("lib://index", index), vis.Resource("lib://cover", cover, mime_type = "image/png"),
        vis.ResourceTemplate("lib://book/{title}", book, completions = {"title": titles})],
    prompts = [vis.Prompt(review, completions = {"title": titles})],
    slash_commands = [vis.SlashCommand("lend", lend, usage = "/lend TITLE"), vis.SlashCommand("review", lend)],
`)

func TestListAndReadResources(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "library/extension.star", libraryScript,
			"library/skills/shelve/SKILL.md", "How to shelve.\n", "library/docs/house rules.md", "No food.\n").connectClient(config, nil)
		var uris []string
		for _, resource := range mustSucceed(c.ListResources(t.Context(), nil)).Resources {
			uris = append(uris, resource.URI+" "+resource.Name+" "+resource.Description)
		}
		expectContains(t, encodeJSON(uris), "lib://index index The index.", "starhost://library/skills/shelve/SKILL.md shelve How to shelve.",
			"starhost://library/docs/house%20rules.md")
		templates := mustSucceed(c.ListResourceTemplates(t.Context(), nil))
		expectContains(t, encodeJSON(templates), `"uriTemplate":"lib://book/{title}"`, `"cacheScope":"private"`)

		for uri, expected := range map[string]string{
			"lib://index":      `"mimeType":"application/json","text":"{\"books\":2}"`,
			"lib://cover":      `"mimeType":"image/png","blob":"/w=="`,
			"lib://book/a%20b": `"mimeType":"text/plain","text":"about a b"`,
			"starhost://library/docs/house%20rules.md": `"mimeType":"text/markdown","text":"No food.\n"`,
		} {
			expectJSON(t, mustSucceed(c.readResource(uri)).Contents, `[{"uri":"`+uri+`",`+expected+`}]`)
		}
		notFoundCode := int64(-32002)
		if config.version == modernVersion {
			notFoundCode = jsonrpc.CodeInvalidParams
		}
		_, err := c.readResource("lib://indx")
		expectProtocolError(t, err, notFoundCode, `"uri":"lib://indx"`, "did you mean")
		_, err = c.readResource("lib://book/lost")
		expectProtocolError(t, err, notFoundCode, "it is lost", `"data":["found"]`)
	})
}

func TestListAndGetPrompts(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "library.star", libraryScript).connectClient(config, nil)
		expectContains(t, c.InitializeResult().Instructions, "## library\nBe quiet.", `{"via":"mcp"}`)
		listed := mustSucceed(c.ListPrompts(t.Context(), nil)).Prompts
		if len(listed) != 2 {
			t.Fatalf("got %s, expected a prompt and the command without a name conflict", encodeJSON(listed))
		}
		expectJSON(t, listed[0].Arguments, `[{"name":"title","description":"Which book.","required":true},{"name":"depth"},{"name":"pages"}]`)
		expectContains(t, encodeJSON(listed[1]), `"name":"lend"`, "/lend TITLE")

		expectJSON(t, mustSucceed(c.getPrompt("review", map[string]string{"title": "Emma", "pages": "2"})).Messages,
			`[{"content":{"type":"text","text":"Ready."},"role":"assistant"},{"content":{"type":"text","text":"Review Emma, quick, 3."},"role":"user"}]`)
		expectJSON(t, mustSucceed(c.getPrompt("lend", map[string]string{"args": "a  b"})).Messages[0].Content, `{"type":"text","text":"Lent\n\na  b\n\n[\"a\",\"b\"]"}`)
		_, err := c.getPrompt("review", nil)
		expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "title")
		_, err = c.getPrompt("lend", nil)
		expectProtocolError(t, err, jsonrpc.CodeInternalError, "Lend what?")
		_, err = c.getPrompt("revieq", nil)
		expectProtocolError(t, err, jsonrpc.CodeInvalidParams, `did you mean "review"`)
	})
}

func TestCompleteArguments(t *testing.T) {
	c := newFixture(t, starhost.Options{}, "library.star", libraryScript).connectClient(connectionConfig{"stream", legacyVersion}, nil)
	for _, ref := range []string{"review", "lib://book/{title}"} {
		if actual := mustSucceed(c.completeArgument(ref, "title", "x")).Completion; len(actual.Values) != 100 || actual.Values[99] != "x99" || actual.Total != 150 || !actual.HasMore {
			t.Errorf("completing %s returned %+v", ref, actual)
		}
	}
	expectJSON(t, mustSucceed(c.completeArgument("review", "depth", "d")).Completion, `{"total":1,"values":["deep"]}`)
	expectJSON(t, mustSucceed(c.completeArgument("review", "pages", "")).Completion, `{"values":[]}`)
	expectJSON(t, mustSucceed(c.completeArgument("lend", "args", "")).Completion, `{"values":[]}`)
	_, err := c.completeArgument("review", "titel", "")
	expectProtocolError(t, err, jsonrpc.CodeInvalidParams, `did you mean "title"`)
}
