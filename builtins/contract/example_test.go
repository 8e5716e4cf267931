package contract_test

import (
	"fmt"
	"log"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func Example() {
	mark := contract.NewRecordType("Mark", "A marker comment.",
		contract.Field{Name: "file", Type: contract.String}, contract.Field{Name: "line", Type: contract.Int})
	limits := dialect.Limits{}.ApplyDefaults()
	for _, text := range []string{`{"file": "main.go", "line": 5.0}`, `{"file": 1}`} {
		v, err := contract.ParseJSON(text, limits)
		if err != nil {
			log.Fatal(err)
		}
		if v, err = mark.ValidateValue("mark", v, limits); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(v)
		}
	}
	// Output:
	// Mark(file = "main.go", line = 5)
	// mark.file: got 1, expected str; mark.line: missing; expected int
}
