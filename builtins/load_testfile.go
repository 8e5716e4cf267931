package builtins

import (
	"context"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// TestPredeclared holds the additional predeclared values of a test file.
type TestPredeclared struct {
	// Assert is the assert module, and Testing is vis.testing.
	Assert, Testing starlark.Value
	// ListTypes returns the types that their signatures name.
	ListTypes func() []dialect.TypeDeclaration
}

// addTestNames predeclares names, which may be nil.
func (load *loadContext) addTestNames(names *TestPredeclared) {
	if load.testNames = names; names != nil {
		load.vis.testingModule, load.predeclared["assert"] = names.Testing, names.Assert
	}
}

// A TestFile is a *_test.star file that has been executed.
type TestFile struct {
	Globals starlark.StringDict
	Sources *dialect.Sources
	// Programs holds the program of each executed file, by its path in [Source.Dir].
	Programs map[string]*dialect.Program
}

// LoadTest executes a test file, with dir as its vis.dir. The file must not register an extension, but may load an
// entry file to use its functions. The error is an [*extension.Error].
func (l *Loader) LoadTest(ctx context.Context, src Source, dir string, names TestPredeclared) (*TestFile, error) {
	load := l.beginLoad(ctx, src)
	defer load.endLoad()
	load.vis.dir = dir
	load.addTestNames(&names)

	globals, err := load.execFile(src.Entry)
	if err == nil && load.registered != nil {
		err = load.sources.NewErrorAt(load.registered.pos, "a test can't register an extension", "Put the extension in a file of its own, beside the test.")
	}
	if err != nil {
		return nil, extension.AsError(err).SetDefaultPosition(load.resolvePath(src.Entry), 1)
	}
	return &TestFile{Globals: globals, Sources: load.sources, Programs: load.result.Programs}, nil
}
