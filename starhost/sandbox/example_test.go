package sandbox_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"testing/fstest"
	"time"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/sandbox"
)

func Example() {
	sandbox.Main() // must be the first call in main

	data, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(data)
	host, err := starhost.New(starhost.Options{DataDir: data, FS: []fs.FS{fstest.MapFS{"shop.star": {Data: []byte(`
def price(item: str) -> int:
    """Return an item's price in cents."""
    return {"tea": 250, "cake": 400}[item]

vis.register_extension(vis.Extension("shop", "Prices.", symbols = [vis.Symbol(price)]))
`)}}}})
	if err != nil {
		log.Panic(err)
	}
	defer host.Close()

	box, err := sandbox.New(host, sandbox.Options{Time: 10 * time.Second})
	if err != nil {
		log.Panic(err)
	}
	defer box.Close()

	result, err := box.Eval(context.Background(), `sum([price(item) for item in ["tea", "cake"]])`)
	fmt.Println(result.Text(), err)
	_, err = box.Eval(context.Background(), `open("notes.txt")`)
	fmt.Println(err)
	// Output:
	// 650 <nil>
	// <code>:1: undefined: open
}
