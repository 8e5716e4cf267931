package dialect

import (
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// CompileSource parses and compiles src without analyzing it, so that tests can reach the errors of its execution.
func CompileSource(filename string, src []byte, isPredeclared func(string) bool, limits Limits) (*Program, error) {
	file, err := ParseSource(filename, src, limits, parser.Options{})
	if err != nil {
		return nil, err
	}
	return CompileFile(file, isPredeclared)
}
