package extension_test

import (
	"fmt"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func Example() {
	tool := &extension.Tool{
		Kind: extension.KindTool,
		Name: "notes.read",
		Contract: &contract.Contract{
			Doc:    "Read a note.",
			Params: []contract.Param{{Name: "title", Type: contract.String}},
			Result: contract.String,
		},
		Capabilities: new(extension.ReadFS),
	}
	spec := tool.GetSpec()
	fmt.Println(spec.Usage)
	fmt.Println(spec.WireName, spec.Capabilities, spec.Hints.ReadOnly)

	ext := &extension.Extension{Name: "notes", Tools: []*extension.Tool{tool, tool}}
	fmt.Println(ext.ValidateDeclarations())
	// Output:
	// notes.read(title: str) -> str
	// notes_read [read_fs] true
	// the tool notes.read is declared twice
}
