package yaml_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/yaml"
)

const extensionSource = `
AT_LOAD = yaml.decode("n: 1")
def decode(text: str):
    """Decode."""
    return yaml.decode(text)
def round_trip(value):
    """Encode and decode."""
    text = yaml.encode(value)
    return [text, yaml.decode(text) == value, yaml.decode_all(text + "---\n2\n")[1] + AT_LOAD["n"]]
vis.register_extension(vis.Extension("y", "A test.", symbols = [vis.Symbol(decode), vis.Symbol(round_trip)]))
`

func newHost(t testing.TB) *starhost.Host {
	host, err := starhost.New(starhost.Options{
		DataDir: t.TempDir(), Modules: []starhost.Module{yaml.Module()}, FS: []fs.FS{fstest.MapFS{"y.star": {Data: []byte(extensionSource)}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { host.Close() })
	return host
}

func TestDecode(t *testing.T) {
	aliasBomb := "a0: &a0 [x, x]\n"
	for _, letter := range "bcdefghijklmnopqrstuvwxyzABCDEFGH" {
		previousAnchor := strings.TrimSpace(aliasBomb[strings.LastIndex(aliasBomb, "&")+1:][:2])
		aliasBomb += string(letter) + "0: &" + string(letter) + "0 [*" + previousAnchor + ", *" + previousAnchor + "]\n"
	}
	host := newHost(t)
	for text, expected := range map[string]string{
		"":                               `null`,
		"\ufeffz: 1\r\na: [true, ~]\r\n": `{"z":1,"a":[true,null]}`,
		"[123456789012345678901234567890, 0x10, 1., 2.5, '7', no, 2027-01-02]": `[123456789012345678901234567890,16,1.0,2.5,"7","no","2027-01-02"]`,
		"b: &b {x: 1, y: 2}\nc: {<<: *b, y: 3}\n1: one":                        `{"b":{"x":1,"y":2},"c":{"y":3,"x":1},"1":"one"}`,
		"a: 1\na: 2":      `line 2: duplicate key "a"`,
		"a: 1\n---\nb: 2": "use yaml.decode_all",
		"a: [1\nb: 2":     "yaml.decode: ",
		"!!int ' 1'":      "cannot construct",
		"a: .nan":         "line 1: .nan is not a finite number",
		"&a [*a]":         "nested too deeply",
		aliasBomb:         "expand too far",
	} {
		result, err := host.Call(t.Context(), "decode", map[string]any{"text": text})
		if err == nil && string(result.JSON()) != expected || err != nil && !strings.Contains(err.Error(), expected) {
			t.Errorf("decoding %q: got %s, %v, expected %s", text, result.JSON(), err, expected)
		}
	}
}

func TestEncode(t *testing.T) {
	value := json.RawMessage(`{"z": ["1", 1, 1.0, "true", null, "a\nb", "<<"], "a": {}, "<<": 123456789012345678901234567890}`)
	result, err := newHost(t).Call(t.Context(), "round_trip", map[string]any{"value": value})
	actual, _ := result.Value().([]any)
	if err != nil || !strings.HasPrefix(actual[0].(string), "z:\n") || actual[1] != true || actual[2] != int64(3) {
		t.Errorf("round_trip returned %q and error %v, expected [YAML in key order, true, 3]", actual, err)
	}
}

func BenchmarkModule(b *testing.B) {
	host := newHost(b)
	text := strings.Repeat("- {name: an item, count: 12, price: 2.5, sold: true, tags: [a, b]}\n", 200)
	result, err := host.Call(b.Context(), "decode", map[string]any{"text": text})
	if err != nil {
		b.Fatal(err)
	}
	for tool, args := range map[string]map[string]any{"decode": {"text": text}, "round_trip": {"value": result.JSON()}} {
		b.Run(tool, func(b *testing.B) {
			for b.Loop() {
				if _, err := host.Call(b.Context(), tool, args); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
