package mcpserver_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
)

// newPolicyFixture serves the extension testdata/mcp/name under policy. The scenarios in that directory test
// the same behavior through the command line.
func newPolicyFixture(t *testing.T, policy starhost.Policy, name string) *fixture {
	return newFixture(t, starhost.Options{Policy: policy}, name+"/extension.star", string(mustSucceed(os.ReadFile("../../testdata/mcp/"+name+"/extension.star"))),
		name+"/docs/contacts.md", "Write to carol@corp.example.\n")
}

func TestPolicyControlsListingAndCalls(t *testing.T) {
	for policy, expected := range map[starhost.Policy]struct{ listed, denied string }{
		starhost.PolicyOpen:     {"counted declared outside payroll relay_write undeclared", "relay_write"},
		starhost.PolicyReadOnly: {"counted outside payroll relay_write undeclared", "declared relay_write undeclared"},
		starhost.PolicyStrict:   {"counted outside relay_write undeclared", "declared outside payroll relay_write undeclared"},
	} {
		f := newPolicyFixture(t, policy, "powers")
		c := f.connectClient(connectionConfig{"stream", legacyVersion}, nil)
		listed := c.listToolsByName()
		expectJSON(t, strings.Join(slices.Sorted(maps.Keys(listed)), " "), encodeJSON(expected.listed))
		if isSchemaOmitted := listed["counted"].OutputSchema == nil; isSchemaOmitted != (policy == starhost.PolicyStrict) {
			t.Errorf("under %s, got the output schema %s", policy, encodeJSON(listed["counted"].OutputSchema))
		}
		for _, tool := range []string{"counted", "declared", "outside", "payroll", "relay_write", "undeclared"} {
			result := c.mustCallTool(tool, "{}")
			_, err := f.host.Call(t.Context(), tool, nil)
			if slices.Contains(strings.Fields(expected.denied), tool) {
				expectToolError(t, result, starhost.CodeDenied)
				expectJSON(t, err.(*starhost.Error).Code, `"denied"`) //nolint:errorlint // the host promises this type
			} else if result.IsError || err != nil {
				t.Errorf("under %s, %s returned %s over MCP and %v in Go", policy, tool, encodeJSON(result), err)
			}
		}
		_, resourceErr := c.readResource("powers://bump")
		_, promptErr := c.getPrompt("undeclared", nil)
		_, commandErr := c.getPrompt("bump", nil)
		_, completionErr := c.completeArgument("undeclared", "step", "")
		for _, err := range []error{resourceErr, promptErr, commandErr, completionErr} {
			if policy != starhost.PolicyOpen {
				expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "denies write_state")
			} else if err != nil {
				t.Error(err)
			}
		}
	}
}

// sensitiveValues lists the values in the "leaky" extension that must be masked, or a unique substring of each.
var sensitiveValues = []string{"123456789012", "210987654321", "corp.example", "10.1.2.3", "Vault", "falcon", "kestrel", "osprey", "heron", "770017700", "AKIA"}

var pseudonymPattern = regexp.MustCompile(`\b(account|email|id)_[a-z2-7]+0`)

// collectAllOutput requests every tool, resource and prompt of the "leaky" extension, and returns all
// responses and log output.
func collectAllOutput(t *testing.T, policy starhost.Policy, version string) (output string) {
	f := newPolicyFixture(t, policy, "leaky")
	c := f.connectClient(connectionConfig{"stream", version}, func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		content := map[string]any{}
		for name, property := range req.Params.RequestedSchema.(map[string]any)["properties"].(map[string]any) {
			if choices, ok := property.(map[string]any)["enum"].([]any); ok {
				content[name] = choices[0]
			}
		}
		return acceptForm(content)
	})
	for name := range c.listToolsByName() {
		result := mustSucceed(c.CallTool(t.Context(), c.newVerboseParams(name, "{}")))
		if result.IsError != strings.HasPrefix(name, "fails") {
			t.Errorf("%s returned %s", name, encodeJSON(result))
		}
		_, err := f.host.Call(t.Context(), name, nil)
		output += fmt.Sprint(err)
		for _, block := range result.Content {
			switch block := block.(type) {
			case *mcp.ResourceLink:
				expectContains(t, mustSucceed(c.readResource(block.URI)).Contents[0].Text, "found")
			case *mcp.EmbeddedResource:
				output += string(block.Resource.Blob)
			case *mcp.ImageContent:
				output += string(block.Data)
			}
		}
	}
	for _, resource := range mustSucceed(c.ListResources(t.Context(), nil)).Resources {
		output += string(mustSucceed(c.readResource(resource.URI)).Contents[0].Blob)
	}
	for _, template := range mustSucceed(c.ListResourceTemplates(t.Context(), nil)).ResourceTemplates {
		value := mustSucceed(c.completeArgument(template.URITemplate, "id", "")).Completion.Values[0]
		expectContains(t, mustSucceed(c.readResource(strings.Replace(template.URITemplate, "{id}", strings.ReplaceAll(value, " ", "%20"), 1))).Contents[0].Text, "found")
	}
	mustSucceed(c.ListPrompts(t.Context(), nil))
	mustSucceed(c.getPrompt("tell", nil))
	expectContains(t, encodeJSON(mustSucceed(c.getPrompt("review", map[string]string{"id": mustSucceed(c.completeArgument("review", "id", "")).Completion.Values[0]}))), "found")
	c.expectToolText("choose", "{}", `{"result":true}`)

	// Neither a result nor an error message that repeats a pseudonym may reveal the original value.
	for _, pseudonym := range pseudonymPattern.FindAllString(encodeJSON(c.mustCallTool("accounts", "{}")), -1) {
		c.expectToolText("echo", encodeJSON(map[string]string{"text": "<" + pseudonym + ">"}), "<"+pseudonym+">")
		c.mustCallTool("echo", encodeJSON(map[string]string{"times": pseudonym, pseudonym: ""}))
		c.readResource("nothing://" + pseudonym) //nolint:errcheck // c.received records the error
	}
	first := c.mustCallTool("accounts", "{}").StructuredContent.(map[string]any)["result"].([]any)[0]
	c.expectToolText("is_first", encodeJSON(map[string]any{"account": first, "serial": first.(map[string]any)["serial"]}), `{"result":true}`)

	f.writeAndReload("broken.star", `ADMIN = "dave@corp.example" +`)
	c.mustCallTool("accounts", "{}")
	return output + c.received.String() + f.log.String()
}

func TestStrictPolicyMasksAllSensitiveValues(t *testing.T) {
	expectContains(t, collectAllOutput(t, starhost.PolicyOpen, legacyVersion), sensitiveValues...) // control: without masking, every value appears
	for _, version := range []string{oldestVersion, legacyVersion, modernVersion} {
		for line := range strings.Lines(collectAllOutput(t, starhost.PolicyStrict, version)) {
			for _, sensitiveValue := range sensitiveValues {
				if strings.Contains(line, sensitiveValue) {
					t.Errorf("unmasked value %s in: %.600s", sensitiveValue, line)
				}
			}
		}
	}
}

func TestStrictPolicyPreservesOtherData(t *testing.T) {
	const image = "AA/dev/123456789012/AAAA" // base64 data that matches the masking patterns
	c := newFixture(t, starhost.Options{Policy: starhost.PolicyStrict}, "t.star", buildToolExtension(`
Id = Annotated[str, Field(identifier = True, pattern = "^[a-z]+$")]
def about(id: Id, serials: list[Annotated[int, Field(identifier = True, ge = 1)]] = []):
    "Doc."
    return ["a device, and an email to ann@example.com", vis.Image("`+image+`", "image/png")]
`)).connectClient(connectionConfig{"stream", legacyVersion}, nil)
	expectJSON(t, c.listToolsByName()["about"].InputSchema.(map[string]any)["properties"], `{"id":{"type":"string"},"serials":{"items":{"type":"string"},"type":"array"}}`)
	result := c.mustCallTool("about", `{"id": "dev"}`)
	expectContains(t, encodeJSON(result), "a device, and an email to email_", image)
	if actual := pseudonymPattern.FindAllString(getTextBlocks(c.mustCallTool("about", `{"id": "email"}`))[0], -1); len(actual) != 2 || actual[1] != pseudonymPattern.FindString(getTextBlocks(result)[0]) {
		t.Errorf("got the pseudonyms %q, expected one for the id and then the unchanged one for the email address", actual)
	}
}
