package scenario_test

import (
	"context"
	"fmt"
	"log"

	"github.com/starhost-dev/starhost/starhost/scenario"
)

// Under go test, [scenario.Test] runs the same tests, with one subtest for each result.
func ExampleSuite_Run() {
	var suite scenario.Suite
	err := suite.Run(context.Background(), []string{"testdata/greet"}, func(result scenario.Result) {
		fmt.Println(result.Status, result.Name)
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// passed testdata/greet/greet.txtar
	// passed testdata/greet/greet_test.star::test_greet
}
