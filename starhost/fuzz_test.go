package starhost_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/yaml"
)

const conversionScript = `
Row = record("Row", id = Annotated[int, Field(ge = 0)], tags = list[str] | None)
def echo(n: int = 0, x: float | None = None, rows: list[Row] | dict[str, Row] = [], mode: Literal["a", 1, True] = "a", any = None):
    """Return the arguments as they were bound."""
    return dict(n = n, x = x, rows = rows, mode = mode, any = any)
def convert(text: str):
    """Return whether YAML that can be read is the same once it is written and read again."""
    first = vis.catch(yaml.decode, text)
    if not first.ok:
        return "panic" not in first.error.message
    return json.encode(yaml.decode(yaml.encode(first.value))) == json.encode(first.value)
`

// FuzzArguments checks that arguments are either rejected with the expected error code, or bound
// idempotently.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		`{"n": "5", "x": 1e3}`, `{"rows": "[{\"id\": 5.0}]"}`, `{"rows": {"k": {"id": 1, "tags": ["\ud800"]}}}`,
		`{"mode": 1.0, "any": [123456789012345678901234567890, {"b": -0.0, "a": null}]}`, `{"n": true}`, `[`,
	} {
		f.Add(seed)
	}
	fixture := startHost(f, starhost.Options{Modules: []starhost.Module{yaml.Module()}}, "a.star", buildScript("a", conversionScript, "echo"))
	f.Fuzz(func(t *testing.T, argsJSON string) {
		first, err := fixture.Do(t.Context(), starhost.Request{Tool: "echo", JSON: []byte(argsJSON)})
		if callErr, ok := errors.AsType[*starhost.Error](err); ok && (callErr.Code == starhost.CodeInvalidArguments || callErr.Code == starhost.CodeLimit) {
			return
		}
		second, secondErr := fixture.Do(t.Context(), starhost.Request{Tool: "echo", JSON: first.JSON()})
		_, goArgsErr := fixture.Call(t.Context(), "echo", first.Value().(map[string]any))
		if err := errors.Join(err, secondErr, goArgsErr); err != nil || !bytes.Equal(first.JSON(), second.JSON()) {
			t.Errorf("%q was bound to %s and then to %s, expected equal values: %v", argsJSON, first.JSON(), second.JSON(), err)
		}
	})
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{"a: [1, 2.5, ~, 'x']\nb: {c: yes}", "- &a [x]\n- *a\n- <<: {k: v}", "|\n a\n\n b\n", "&a [*a]", "1e3", "2001-02-03"} {
		f.Add(seed)
	}
	fixture := startHost(f, starhost.Options{Modules: []starhost.Module{yaml.Module()}}, "a.star", buildScript("a", conversionScript, "convert"))
	f.Fuzz(func(t *testing.T, text string) {
		result, err := fixture.Call(t.Context(), "convert", map[string]any{"text": strings.ToValidUTF8(text, "")})
		if err != nil || result.Value() != true {
			t.Errorf("%q: got %s, %v", text, result.JSON(), err)
		}
	})
}
