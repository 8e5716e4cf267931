// Package builtins implements the vis module and the extension loader. The loader executes an entry file and
// converts its declarations to an [extension.Extension], whose handlers then use vis to access the host.
package builtins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// ErrUnregistered is wrapped by the load error of a file that executed successfully but registered no extension.
var ErrUnregistered = errors.New("the file never calls vis.register_extension")

// A Loader loads extensions. It is safe for concurrent use.
type Loader struct {
	Runner  *dialect.Runner
	Timeout time.Duration
	// Predeclared is the result of [NewPredeclared], plus the embedder's own names.
	Predeclared starlark.StringDict
	// Logger receives what a file logs or prints at load time.
	Logger *slog.Logger
	// Resolve, if set, returns the source for load("@name", ...). It receives the name without the @.
	Resolve func(ctx context.Context, name string) ([]byte, error)
	// CheckOp is [analysis.Environment.CheckOp].
	CheckOp func(pattern string) *extension.Error
}

// A Source is one version of an extension's files.
type Source struct {
	// Dir is the extensions directory, and Entry a slash-separated path in it. Dir is "" for a script without files.
	Dir, Entry string
	// Root is the root of the project that the extension runs in.
	Root string
	// ReadFile returns the file at a slash-separated path in Dir.
	ReadFile func(name string) ([]byte, error)
	// Bytecode optionally holds bytecode by path, from an earlier load of identical source files.
	Bytecode map[string][]byte
	// Programs optionally holds the programs of an earlier load, by path. Their files are not read or compiled again.
	Programs map[string]*dialect.Program
	// SkipTools skips building and validating tools, commands, resources and prompts. Set it when the files are known to
	// load and only their hooks and callbacks are needed.
	SkipTools bool
	// IsLastGood marks a version that an earlier load accepted. It loads despite errors that only the analysis finds,
	// which an earlier release did not report.
	IsLastGood bool
	// StepLimit, if positive, replaces the runner's step limit.
	StepLimit int64
}

// LoadResult is the result of a successful load.
type LoadResult struct {
	Extension *extension.Extension
	// Programs holds the program of each executed file, by its path in [Source.Dir].
	Programs map[string]*dialect.Program
	// UsesRoot is true if the load read the project root, so that the result could differ in another project.
	UsesRoot bool
	// UsesGoModule is true if the load called a function of a Go module or [Loader.Resolve], so that the result could
	// differ in another host.
	UsesGoModule bool
	// UsesResolve is true if the load called [Loader.Resolve].
	UsesResolve bool
}

// LoadExtension executes the entry file of src and builds its extension. The error is an [*extension.Error].
func (l *Loader) LoadExtension(ctx context.Context, src Source) (*LoadResult, error) {
	load := l.beginLoad(ctx, src)
	defer load.endLoad()

	ext, err := dialect.RunWithGracePeriod(load.run, func() (*extension.Extension, error) {
		if _, err := load.execFile(src.Entry); err != nil {
			return nil, err
		}
		if load.registered == nil {
			hint := "End it with vis.register_extension(vis.Extension(name = ..., description = ...))."
			if src.Dir != "" {
				hint += " If it is only a helper that another file loads, start its name with _."
			}
			return nil, extension.AsError(ErrUnregistered).WithHint(hint)
		}
		return load.buildExtension(load.registered)
	})
	if err != nil {
		return nil, extension.AsError(err).SetDefaultPosition(load.resolvePath(src.Entry), 1)
	}
	load.result.Extension = ext
	for _, tool := range load.result.Extension.Tools {
		tool.Contract.VisitIdentifiers(load.recordIdentifier)
	}
	load.result.Extension.Identifiers = load.identifiers
	return &load.result, nil
}

func (l *Loader) beginLoad(ctx context.Context, src Source) *loadContext {
	load := &loadContext{
		loader: l, src: src, sources: new(dialect.Sources),
		predeclared: maps.Clone(l.Predeclared), globalsByFile: map[string]starlark.StringDict{},
		result: LoadResult{Programs: map[string]*dialect.Program{}},
	}
	load.vis = &visValue{Module: getVisModule(), activeLoad: load, root: src.Root, dir: filepath.Dir(load.resolvePath(src.Entry))}
	load.predeclared["vis"] = load.vis
	load.run = l.Runner.StartRun(ctx, l.Timeout, load)
	if src.StepLimit > 0 {
		load.run.SetStepLimit(src.StepLimit, 0)
	}
	return load
}

func (load *loadContext) endLoad() {
	load.vis.activeLoad = nil
	load.run.ReleaseToPool()
}

// A loadContext holds the state of one load in progress. It is the local value of the load's run.
type loadContext struct {
	loader        *Loader
	src           Source
	run           *dialect.Run
	sources       *dialect.Sources
	vis           *visValue
	predeclared   starlark.StringDict
	globalsByFile map[string]starlark.StringDict // for each file that has finished executing
	fileStack     []string                       // the files that are executing, outermost first
	registered    *extensionDecl
	identifiers   []string
	result        LoadResult

	testNames      *TestPredeclared          // nil except in a test
	analyzer       *analysis.Analyzer        // nil until a file has no compiled code
	checkedResults map[*analysis.Result]bool // the files that are known to have no errors
}

var (
	_ extension.PureScope     = (*loadContext)(nil)
	_ contract.RecordObserver = (*loadContext)(nil)
)

// getLoadContext returns the context of the load that thread executes. Outside a load, it returns an error that
// names builtinName.
func getLoadContext(thread *starlark.Thread, builtinName string) (*loadContext, error) {
	load, ok := dialect.GetRun(thread).GetLocal().(*loadContext)
	if !ok {
		return nil, fmt.Errorf("%s only works at load time; call it at the top level of the file", builtinName)
	}
	return load, nil
}

// GetRoot implements [extension.PureScope].
func (load *loadContext) GetRoot() string {
	load.result.UsesRoot = true
	return load.src.Root
}

// RecordGoCall records that thread calls a function of an embedder's Go module. During a load, it sets
// [LoadResult.UsesGoModule].
func RecordGoCall(thread *starlark.Thread) {
	if load, ok := dialect.GetRun(thread).GetLocal().(*loadContext); ok {
		load.result.UsesGoModule = true
	}
}

// WriteLog implements [extension.PureScope].
func (load *loadContext) WriteLog(level slog.Level, message string, fields ...slog.Attr) {
	load.loader.Logger.LogAttrs(context.Background(), level, message, append(fields, slog.String("file", load.resolvePath(load.src.Entry)))...)
}

// OnRecordCreated implements [contract.RecordObserver].
func (load *loadContext) OnRecordCreated(t *contract.Type, record starlark.Value) {
	t.VisitIdentifiers(record, load.recordIdentifier)
}

func (load *loadContext) recordIdentifier(id string) { load.identifiers = append(load.identifiers, id) }

// isExternal reports whether name is that of a file from [Loader.Resolve].
func (load *loadContext) isExternal(name string) bool {
	return load.loader.Resolve != nil && name != load.src.Entry && strings.HasPrefix(name, "@")
}

// resolveModule returns the name of the file that module, the argument of a load statement in the file name, refers to.
func (load *loadContext) resolveModule(name, module string) (string, error) {
	target := module
	if !load.isExternal(module) {
		target = path.Join(path.Dir(name), module)
	}
	switch {
	case load.isExternal(module) || load.isExternal(name):
		if !load.isExternal(target) || strings.Contains(module, `\`) || path.IsAbs(module) || slices.Contains(strings.Split(target[1:], "/"), "..") {
			return "", extension.Errorf(extension.CodeFailed, "the path leaves the library that it starts in")
		}
	case load.src.Dir == "":
		return "", extension.Errorf(extension.CodeNotFound, "this script has no directory, so it can only load the libraries of its host").
			WithHint(`Write load("@NAME", ...) for a library that the host provides through Options.Resolve.`)
	case path.IsAbs(module) || !fs.ValidPath(target) || strings.Contains(module, `\`):
		return "", extension.Errorf(extension.CodeFailed, "it is outside the extensions directory %s", load.src.Dir).
			WithHint("The argument of load is a path with forward slashes, relative to the loading file, that stays inside that directory.")
	}
	return target, nil
}

// readSource returns the source of the file name.
func (load *loadContext) readSource(name string) (source []byte, err error) {
	if !load.isExternal(name) {
		return load.src.ReadFile(name)
	}
	load.result.UsesGoModule, load.result.UsesResolve = true, true
	err = load.run.RunBlockingCall(func(ctx context.Context) (err error) {
		source, err = load.loader.Resolve(ctx, name[1:])
		return err
	})
	return bytes.Clone(source), err
}

func (load *loadContext) resolvePath(name string) string {
	if load.isExternal(name) {
		return name
	}
	return filepath.Join(load.src.Dir, filepath.FromSlash(name))
}

func (load *loadContext) execFile(name string) (starlark.StringDict, error) {
	if globals, ok := load.globalsByFile[name]; ok {
		return globals, nil
	}
	if i := slices.Index(load.fileStack, name); i >= 0 {
		return nil, extension.Errorf(extension.CodeFailed, "load cycle: %s loads %s", strings.Join(load.fileStack[i:], " loads "), name).
			WithHint("Move the shared definitions to a file that loads neither of them.")
	}
	program, err := load.compileFile(name)
	if err != nil {
		return nil, err
	}
	load.result.Programs[name] = program
	load.fileStack = append(load.fileStack, name)
	defer func() { load.fileStack = load.fileStack[:len(load.fileStack)-1] }()
	load.globalsByFile[name], err = load.sources.ExecProgram(load.run, program, load.predeclared, func(module string) (starlark.StringDict, error) {
		target, err := load.resolveModule(name, module)
		if err != nil {
			return nil, err
		}
		return load.execFile(target)
	})
	return load.globalsByFile[name], err
}

func (load *loadContext) compileFile(name string) (*dialect.Program, error) {
	if program := load.src.Programs[name]; program != nil {
		return program, nil
	}
	if bytecode := load.src.Bytecode[name]; bytecode != nil && !load.isExternal(name) {
		if src, err := load.readSource(name); err == nil {
			if program, err := dialect.DecodeProgram(load.resolvePath(name), src, bytecode); err == nil {
				return program, nil
			}
		}
	}
	file, err := load.analyzeFile(name)
	if err != nil {
		return nil, err
	}
	return dialect.CompileFile(file, load.predeclared.Has)
}
