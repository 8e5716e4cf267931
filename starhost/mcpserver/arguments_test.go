package mcpserver_test

import (
	"testing"

	"github.com/starhost-dev/starhost/starhost"
)

const optionalArgumentTools = `
Page = record("Page", size = Annotated[int, Field(default = 20)])
def find_rows(query: str, limit: int = 10, after: int | None = 5, page: Page = Page()) -> str:
    """Return the arguments."""
    return repr([query, limit, after, page.size])
def choose(level: Literal[0, 1, 3], strict: Literal[True], mode: Literal["auto", 0, None]) -> int:
    """Return level."""
    return level
`

func TestNullSelectsTheDefault(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "t.star", buildToolExtension(optionalArgumentTools)).connectClient(config, nil)
		c.expectToolText("find_rows", `{"query": "q", "limit": null, "after": null, "page": null}`, `["q", 10, None, 20]`)
		c.expectToolText("find_rows", `{"query": "q", "page": {"size": null}}`, `["q", 10, 5, 20]`)
		expectToolError(t, c.mustCallTool("find_rows", `{"query": null}`), starhost.CodeInvalidArguments, "query: got None")
	})
}

func TestLiteralSchemasHaveTypes(t *testing.T) {
	c := newFixture(t, starhost.Options{}, "t.star", buildToolExtension(optionalArgumentTools)).connectClient(connectionConfig{"stream", modernVersion}, nil)
	expectJSON(t, c.listToolsByName()["choose"].InputSchema.(map[string]any)["properties"], `{"level":{"enum":[0,1,3],"type":"integer"},`+
		`"mode":{"anyOf":[{"enum":["auto"],"type":"string"},{"enum":[0],"type":"integer"},{"enum":[null],"type":"null"}]},`+
		`"strict":{"enum":[true],"type":"boolean"}}`)
	c.expectToolText("choose", `{"level": 3, "strict": true, "mode": null}`, `{"result":3}`)
}
