package starhost_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
)

// shopScripts replaces a directory or an embed.FS in the examples.
var shopScripts = fstest.MapFS{"shop.star": {Data: []byte(`
Quote = record("Quote", item = str, cents = int)

def quote(item: str, count: Annotated[int, Field(ge = 1)] = 1) -> Quote:
    """Price an order."""
    vis.state["quoted"] = item
    return Quote(item, 250 * count)

def block_friday_shipping(call):
    if call.args["day"] == "Friday":
        return vis.block("Nobody is here on Saturday.")

vis.register_extension(vis.Extension(
    name = "shop",
    description = "Prices orders.",
    symbols = [vis.Symbol(quote, tag = "mutation")],
    op_hooks = [vis.Guard(["ship"], block_friday_shipping)],
    prompt = "Quote before you ship.",
))
`)}}

func newShopHost() *starhost.Host {
	host, err := starhost.New(starhost.Options{FS: []fs.FS{shopScripts}, Store: state.NewMemory(), NoBundles: true, Ops: []string{"ship"}})
	if err != nil {
		log.Fatal(err)
	}
	return host
}

func Example() {
	host := newShopHost()
	defer host.Close()

	var quote struct{ Cents int }
	result, err := host.Call(context.Background(), "quote", map[string]any{"item": "tea", "count": 4})
	if err == nil {
		err = result.Decode(&quote)
	}
	fmt.Println(quote.Cents, result.Stale, err)

	_, err = host.Call(context.Background(), "quote", map[string]any{"item": "tea", "count": 0})
	if callErr, ok := errors.AsType[*starhost.Error](err); ok {
		fmt.Println(callErr.Code)
		fmt.Println(callErr.Message)
	}
	// Output:
	// 1000 false <nil>
	// invalid_arguments
	// invalid arguments for quote: count: got 0, expected at least 1
}

func ExampleHost_Emit() {
	host := newShopHost()
	defer host.Close()

	outcome, err := host.Emit(context.Background(), starhost.Op{Name: "ship", Args: map[string]any{"day": "Friday"}})
	for _, verdict := range outcome.Verdicts {
		fmt.Println(verdict.Extension, verdict.Line, verdict.Reason)
	}
	fmt.Println("may ship:", err == nil)
	// Output:
	// shop 9 Nobody is here on Saturday.
	// may ship: false
}

func ExampleTyped() {
	type order struct {
		Item  string `json:"item" jsonschema:"What to look for."`
		Depot string `json:"depot" enum:"north,south" default:"north"`
	}
	stockHandler := starhost.Typed(func(_ context.Context, input order) (string, error) {
		return "12 of " + input.Item + " in the " + input.Depot, nil
	})
	host, err := starhost.New(starhost.Options{FS: []fs.FS{shopScripts}, NoBundles: true, Extensions: []starhost.Extension{{
		Name:  "depot",
		Tools: []starhost.Tool{{Name: "depot.stock", Description: "Count an item.", Handler: stockHandler}},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	result, err := host.Call(context.Background(), "depot.stock", map[string]any{"item": "tea"})
	fmt.Println(result.Spec().Usage)
	fmt.Println(result.Value(), err)
	// Output:
	// depot.stock(item: str, depot: Literal["north", "south"] = "north") -> str
	// 12 of tea in the north <nil>
}

func ExampleConversation() {
	host := newShopHost()
	defer host.Close()
	ctx, conversation := context.Background(), host.NewConversation(starhost.Caller{SessionID: "s1"})

	req := conversation.Request(ctx)
	fmt.Println(req.Tools[0].WireName, "-", req.Fragments[0].Text)

	// The model responds with a tool call.
	result, err := conversation.Call(ctx, "call_1", "quote", json.RawMessage(`{"item": "tea"}`))
	fmt.Println(string(result.JSON()), err)

	for _, changed := range conversation.EndTurn().Changed {
		fmt.Println(changed.Tool, changed.Phase)
	}
	// Output:
	// quote - Quote before you ship.
	// {"item":"tea","cents":250} <nil>
	// quote success
}

func ExampleError() {
	host := newShopHost()
	defer host.Close()

	_, err := host.Call(context.Background(), "refund", nil)
	fmt.Println(errors.Is(err, starhost.ErrUnknownTool), errors.Is(err, starhost.ErrDenied))
	// Output: true false
}

func ExampleHook() {
	denyForcePush := func(_ context.Context, call starhost.Call) (starhost.Verdict, error) {
		if call.Args["command"] == "git push --force" {
			return starhost.Verdict{Decision: starhost.DecisionBlock, Reason: "Force pushes are not allowed."}, nil
		}
		return starhost.Verdict{}, nil
	}
	host, err := starhost.New(starhost.Options{Dirs: []string{}, Extensions: []starhost.Extension{{
		Name:  "git",
		Hooks: []starhost.Hook{{Ops: []string{starhost.OpShell}, Guard: true, Run: denyForcePush}},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	op := starhost.Op{Name: starhost.OpShell, Args: map[string]any{"command": "git push --force"}}
	outcome, err := host.Emit(context.Background(), op)
	fmt.Println(errors.Is(err, starhost.ErrBlocked), outcome.Reason)
	// Output: true Force pushes are not allowed.
}

func ExampleHost_Mask() {
	host, err := starhost.New(starhost.Options{
		Dirs:       []string{},
		Extensions: []starhost.Extension{{Name: "billing", Secrets: []string{"API_KEY"}}},
		Environ:    func() []string { return []string{"API_KEY=key-4f9a71"} },
		DataDir:    "unused", // this host writes no files
	})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	fmt.Println(host.Mask("Authorization: Bearer key-4f9a71"))
	// Output: Authorization: Bearer [secret API_KEY]
}

// newHostWithInvalidScript returns a host whose only extension fails to load.
func newHostWithInvalidScript() *starhost.Host {
	files := fstest.MapFS{"rates.star": {Data: []byte(`fail("the rate table is missing")`)}}
	host, err := starhost.New(starhost.Options{FS: []fs.FS{files}, NoBundles: true})
	if err != nil {
		log.Fatal(err)
	}
	return host
}

func ExampleHost_LoadErrors() {
	host := newHostWithInvalidScript()
	defer host.Close()

	for _, loadErr := range host.LoadErrors() {
		fmt.Println(filepath.Base(loadErr.File), loadErr.Line, loadErr.Message)
	}
	// Output: rates.star 1 the rate table is missing
}

func ExampleHost_Warnings() {
	host := newHostWithInvalidScript()
	defer host.Close()

	for _, warning := range host.Warnings() {
		summary, _, _ := strings.Cut(warning, ":") // the load error follows
		fmt.Println(summary)
	}
	// Output: rates failed to load, so its tools and rules are missing
}
