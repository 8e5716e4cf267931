package starhost_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/starhost"
)

type embeddedFields struct {
	Promoted int `json:"promoted"`
}

type taggedFields struct {
	embeddedFields
	Name     string            `json:"name"`
	Omitted  int               `json:"omitted,omitempty"`
	Zero     embeddedFields    `json:"zero,omitzero"`
	Ignored  string            `json:"-"`
	Ratio    float64           `json:"ratio"`
	Small    float32           `json:"small"`
	Large    uint64            `json:"large"`
	Optional *bool             `json:"optional"`
	Children []taggedFields    `json:"children"`
	ByName   map[string][]int8 `json:"by_name"`
	ByNumber map[int]string    `json:"by_number"`
	Quoted   struct {
		N int64 `json:",string"`
	}
	Address netip.Addr
	Pair    [2]int
}

func generateTaggedFields(t *rapid.T, depth int) taggedFields {
	fields := taggedFields{
		Promoted: rapid.Int().Draw(t, "promoted"), Name: rapid.String().Draw(t, "name"), Omitted: rapid.IntRange(0, 1).Draw(t, "omitted"),
		Zero: embeddedFields{rapid.IntRange(0, 1).Draw(t, "zero")}, Ratio: rapid.Float64Range(-1e30, 1e30).Draw(t, "ratio"),
		Small: rapid.Float32Range(-1e9, 1e9).Draw(t, "small"), Large: rapid.Uint64().Draw(t, "large"), Optional: rapid.Ptr(rapid.Bool(), true).Draw(t, "optional"),
		Children: []taggedFields{}, ByName: map[string][]int8{rapid.String().Draw(t, "key"): {rapid.Int8().Draw(t, "item")}},
		ByNumber: map[int]string{rapid.Int().Draw(t, "number"): ""}, Address: netip.AddrFrom4([4]byte{rapid.Byte().Draw(t, "address")}), Pair: [2]int{1, depth},
	}
	fields.Quoted.N = rapid.Int64().Draw(t, "quoted")
	for range rapid.IntRange(0, depth).Draw(t, "childCount") {
		fields.Children = append(fields.Children, generateTaggedFields(t, depth-1))
	}
	return fields
}

func TestInvokeAgreesWithEncodingJSON(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{})
	loadScript(t, host, "echo", buildTool("echo", "**fields", "return fields"))
	generator := rapid.Custom(func(t *rapid.T) taggedFields { return generateTaggedFields(t, 2) })
	for seed := range 200 {
		input := generator.Example(seed)
		if output, err := host.Invoke[taggedFields](t.Context(), "echo", &input); err != nil || !reflect.DeepEqual(output, input) {
			t.Fatalf("seed %d: got %+v, %v; expected %+v", seed, output, err, input)
		}
		var actual, expected any
		actualJSON, _ := host.Invoke[json.RawMessage](t.Context(), "echo", input)
		expectedJSON, _ := json.Marshal(input)
		if json.Unmarshal(actualJSON, &actual) != nil || json.Unmarshal(expectedJSON, &expected) != nil || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("seed %d: the script got %s, expected %s", seed, actualJSON, expectedJSON)
		}
	}
}

type order struct {
	Item  string   `json:"item"`
	Count int      `json:"count"`
	Tags  []string `json:"tags"`
}

const quoteScript = `
Quote = record("Quote", cents = int, note = str)
def quote(item: str, count: int, tags: list[str]) -> Quote:
    """Price an order."""
    return Quote(250 * count, item)
def limit(call):
    if call.args["count"] > 10:
        return vis.block("too many")
vis.register_extension(vis.Extension("shop", "A test.", symbols = [vis.Symbol(quote)], op_hooks = [vis.Guard(["quote"], limit)], secrets = ["KEY"]))`

func TestInvokeTakesTheCallPath(t *testing.T) {
	type quote struct {
		Cents int
		Note  string
	}
	var seenArgs []map[string]any
	recordArgs := func(next starhost.CallFunc) starhost.CallFunc {
		return func(ctx context.Context, req starhost.Request) (*starhost.Result, error) {
			seenArgs = append(seenArgs, req.Args)
			return next(ctx, req)
		}
	}
	for _, middleware := range [][]starhost.Middleware{nil, {recordArgs}} {
		host := startMemoryHost(t, starhost.Options{Middleware: middleware, Environ: func() []string { return []string{"KEY=" + plainSecret} }})
		loadScript(t, host, "shop", quoteScript)
		expectInvoke(t, host, "quote", order{Item: "tea", Count: 2}, quote{500, "tea"})
		expectInvoke(t, host, "quote", map[string]any{"item": plainSecret, "count": "1", "tags": []string(nil)}, quote{250, "[secret KEY]"})
		_, err := host.Invoke[quote](t.Context(), "quote", order{Count: 11})
		expectError(t, err, starhost.CodeBlocked, "too many")
		_, err = host.Invoke[quote](t.Context(), "quote", struct{ Item bool }{})
		expectError(t, err, starhost.CodeInvalidArguments, `unknown argument "Item"`)
		_, err = host.Invoke[quote](t.Context(), "quote", 5)
		expectError(t, err, starhost.CodeInvalidArguments, "got int, expected a struct")
		_, err = host.Invoke[struct{ Cents int8 }](t.Context(), "quote", order{Count: 1})
		expectError(t, err, starhost.CodeInvalidResult, "field Cents", "250")
	}
	if len(seenArgs) == 0 || seenArgs[0]["item"] != "tea" || seenArgs[0]["count"] != 2 {
		t.Errorf("the middleware got %v, expected the fields of the input", seenArgs)
	}
}

func TestExactArguments(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{ExactArguments: true})
	loadScript(t, host, "double", buildTool("double", "n: int", "return 2 * n"))
	expectInvoke(t, host, "double", map[string]any{"n": 5}, 10)
	_, err := host.Invoke[int](t.Context(), "double", map[string]any{"n": "5"})
	expectError(t, err, starhost.CodeInvalidArguments, `got "5", expected int`)
	_, err = host.Call(t.Context(), "double", map[string]any{"n": "5"})
	expectError(t, err, starhost.CodeInvalidArguments)
}

type nativeValues struct {
	Data    []byte        `json:"data"`
	Start   time.Time     `json:"start"`
	Timeout time.Duration `json:"timeout"`
}

func TestBytesTimesAndDurations(t *testing.T) {
	input := nativeValues{[]byte{0xff, 0}, time.Date(2030, 1, 31, 9, 0, 0, 5, time.UTC), 90 * time.Second}
	expected := nativeValues{[]byte{0xff}, input.Start.Add(input.Timeout), 3 * time.Minute}
	echo := starhost.Typed(func(_ context.Context, in nativeValues) (nativeValues, error) { return in, nil })
	host := startMemoryHost(t, starhost.Options{
		Modules:    []starhost.Module{{Name: "lib", Funcs: []starhost.Func{{Name: "echo", Handler: echo}}}},
		Extensions: []starhost.Extension{{Name: "go", Tools: []starhost.Tool{{Name: "go_echo", Description: "Echo.", Handler: echo}}}},
	})
	const body = "r = lib.echo(data, start, timeout)\nreturn %s(data = r.data[:1], start = r.start + r.timeout, timeout = 2 * r.timeout)"
	loadScript(t, host, "untyped", buildTool("untyped", "data, start, timeout", fmt.Sprintf(body, "dict")))
	loadScript(t, host, "typed", `R = record("R", data = bytes, start = time.Time, timeout = time.Duration)`+"\n"+
		buildTool("typed", "data: bytes, start: time.Time, timeout: time.Duration", fmt.Sprintf(body, "R")))
	for tool, expected := range map[string]nativeValues{"untyped": expected, "typed": expected, "go_echo": input} {
		if actual, err := host.Invoke[nativeValues](t.Context(), tool, input); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: got %v, %v; expected %v", tool, actual, err, expected)
		}
	}

	result, err := host.Do(t.Context(), starhost.Request{Tool: "typed", JSON: []byte(`{"data":"/wA=","start":"2030-01-31T09:00:00Z","timeout":"90s"}`)})
	if expected := `{"data":"/w==","start":"2030-01-31T09:01:30Z","timeout":"3m0s"}`; err != nil || string(result.JSON()) != expected {
		t.Errorf("got %s, %v; expected %s", result.JSON(), err, expected)
	}
	_, err = host.Do(t.Context(), starhost.Request{Tool: "typed", JSON: []byte(`{"data":"?","start":"today","timeout":5}`)})
	expectError(t, err, starhost.CodeInvalidArguments, "base64", "2030-01-31T09:00:00Z", `"1h30m"`)
	loadScript(t, host, "text", buildTool("text", "", `lib.echo("abcd", time.now(), time.second)`))
	_, err = host.Call(t.Context(), "text", nil)
	expectError(t, err, starhost.CodeFailed, `got "abcd", expected bytes`)
}

func TestSecretIsMaskedInBytes(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{Environ: func() []string { return []string{"KEY=" + plainSecret} }})
	loadScript(t, host, "a", "def leak():\n    'A test.'\n    return [bytes(vis.env.get('KEY'))]\n"+
		"vis.register_extension(vis.Extension('a', 'A test.', symbols = [vis.Symbol(leak)], secrets = ['KEY']))")
	if actual, err := host.Invoke[[][]byte](t.Context(), "leak", nil); err != nil || string(actual[0]) != "[secret KEY]" {
		t.Errorf("got %q, %v; expected the masked secret", actual, err)
	}
}

// collectResults formats each result of CallAll as the extension's name and its value or error code.
func collectResults[Out any](t *testing.T, host *starhost.Host, point string, input any) (lines []string) {
	for result, err := range host.CallAll[Out](t.Context(), point, input) {
		if err != nil {
			lines = append(lines, result.Extension+" "+err.(*starhost.Error).Code) //nolint:errorlint // CallAll yields an *Error
		} else {
			lines = append(lines, fmt.Sprint(result.Extension, " ", result.Value))
		}
	}
	return lines
}

func buildPlugin(name, implementation, otherArguments string) string {
	return fmt.Sprintf("vis.register_extension(vis.Extension(%q, 'A test.', implements = {'price': %s}, %s))", name, implementation, otherArguments)
}

func TestCallAll(t *testing.T) {
	goPrice := starhost.Typed(func(_ context.Context, in struct {
		Count int `json:"count"`
	}) (int, error) {
		return in.Count, nil
	})
	host := startMemoryHost(t, starhost.Options{
		ExtensionPoints: []string{"price", "unused"},
		Extensions:      []starhost.Extension{{Name: "go", Implements: []starhost.Tool{{Name: "price", Handler: goPrice}}}},
	})
	loadScript(t, host, "subset", buildPlugin("subset", "lambda count: 10 * count", ""))
	loadScript(t, host, "failing", buildPlugin("failing", "lambda: vis.fail('no', code = 'sold_out')", ""))
	loadScript(t, host, "mistyped", buildPlugin("mistyped", "lambda item: item", ""))
	loadScript(t, host, "inactive", buildPlugin("inactive", "lambda: 0", "activation = lambda: False"))
	loadScript(t, host, "restricted", buildPlugin("restricted", "vis.method(lambda: vis.state.get('n'), capabilities = [])", ""))
	loadScript(t, host, "guard", "vis.register_extension(vis.Extension('guard', 'A test.', op_hooks = [vis.Guard(['price'], lambda call: vis.block('no') if call.args.get('count') == 9 else None)]))")
	err := host.Load(t.Context(), "misspelled", []byte("vis.register_extension(vis.Extension('m', 'A test.', implements = {'prize': lambda: 0}))"))
	expectError(t, err, starhost.CodeFailed, `did you mean "price"`)

	expected := []string{"go 2", "subset 20", "failing sold_out", "mistyped invalid_result", "restricted denied", "misspelled failed"}
	if actual := collectResults[int](t, host, "price", order{Item: "tea", Count: 2}); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
	if actual := collectResults[int](t, host, "price", order{Count: 9}); !slices.Equal(actual[:2], []string{"go blocked", "subset blocked"}) {
		t.Errorf("got %q, expected the guard to block", actual)
	}
	if actual := collectResults[int](t, host, "prize", nil); !slices.Equal(actual, []string{" unknown_tool"}) {
		t.Errorf("got %q, expected one error", actual)
	}
	if catalog := host.Catalog(t.Context()); len(catalog.Tools) != 0 || !slices.Equal(catalog.Extensions[1].Implements, []string{"price"}) {
		t.Errorf("got %+v, expected implementations and no tools", catalog)
	}
	_, err = host.Call(t.Context(), "price", nil)
	expectError(t, err, starhost.CodeUnknownTool)
}

func TestCallAllUsesOneSnapshot(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{})
	loadScript(t, host, "a", buildPlugin("a", "lambda: 1", ""))
	loadScript(t, host, "b", buildPlugin("b", "lambda: 1", ""))
	total := 0
	for result, err := range host.CallAll[int](t.Context(), "price", nil) {
		if err != nil {
			t.Fatal(err)
		}
		total += result.Value
		loadScript(t, host, "b", buildPlugin("b", "lambda: 100", ""))
	}
	if total != 2 {
		t.Errorf("got the total %d, expected 2", total)
	}
}

func TestInvokeNeverReinterpretsNativeValues(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{})
	loadScript(t, host, "echo", buildTool("echo", "value", "return value"))
	type input struct {
		Value any `json:"value"`
	}
	expectInvoke(t, host, "echo", input{"90s"}, 90*time.Second)
	expectInvoke[any](t, host, "echo", input{time.Minute}, time.Minute)
	_, err := host.Invoke[time.Duration](t.Context(), "echo", input{5})
	expectError(t, err, starhost.CodeInvalidResult, "got 5, expected the Go type time.Duration")
	_, err = host.Invoke[string](t.Context(), "echo", input{[]byte("ab")})
	expectError(t, err, starhost.CodeInvalidResult, "got bytes, expected the Go type string")
}

func TestOmittedFieldReachesRequiredParameter(t *testing.T) {
	type input struct {
		Count int `json:"count,omitempty"`
	}
	passThrough := func(next starhost.CallFunc) starhost.CallFunc { return next }
	for _, middleware := range [][]starhost.Middleware{nil, {passThrough}} {
		host := startMemoryHost(t, starhost.Options{Middleware: middleware})
		loadScript(t, host, "required", buildPlugin("required", "lambda count: count", ""))
		loadScript(t, host, "optional", buildPlugin("optional", "lambda count = 7: count", ""))
		if actual, expected := collectResults[int](t, host, "price", input{}), []string{"required 0", "optional 7"}; !slices.Equal(actual, expected) {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestMisspelledParameterOfImplementation(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{})
	loadScript(t, host, "a.star", "\n"+buildPlugin("a", "lambda cont: cont", ""))
	next, stop := iter.Pull2(host.CallAll[int](t.Context(), "price", order{Count: 1}))
	defer stop()
	_, err, _ := next()
	expectError(t, err, starhost.CodeInvalidArguments, "a.star:2: ", `did you mean "count"`)
}

// A request's memory is reused, so a Scope that outlives its call must never refer to a later request.
func TestRetainedScopeCannotReachLaterRequest(t *testing.T) {
	var scopes []*starhost.Scope
	host := startMemoryHost(t, newGoExtensionOptions(newGoTool("retain", func(ctx context.Context, _ noArguments) (int, error) {
		for _, earlier := range scopes {
			earlier.Feedback("from an earlier request")
		}
		scopes = append(scopes, starhost.ScopeOf(ctx))
		return len(scopes), nil
	})))
	for range 10 {
		if result, err := host.Call(t.Context(), "retain", nil); err != nil || len(result.Feedback) > 0 {
			t.Fatalf("got %+v and %v, expected no feedback", result, err)
		}
	}
}
