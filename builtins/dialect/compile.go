package dialect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A Program is a compiled source file. It is immutable, and may be run any
// number of times, concurrently.
type Program struct {
	compiled *starlark.Program
	source   []byte
}

// ParseSource parses src, unless it is larger than limits.Source. That error is an [*Error].
func ParseSource(filename string, src []byte, limits Limits, options parser.Options) (*parser.File, error) {
	if maxSize := limits.ApplyDefaults().Source; len(src) > maxSize {
		err := newLimitError("Split it into files that load each other, and read data at call time.",
			"file is larger than the limit of %s", FormatByteSize(maxSize))
		err.File = filename
		return nil, err
	}
	return parser.Parse(filename, src, options), nil
}

// CompileFile compiles file, and modifies its tree. isPredeclared reports whether a name will be passed to
// [Sources.ExecProgram]. Any error is an [*Error]; the package analysis gives better ones.
func CompileFile(file *parser.File, isPredeclared func(string) bool) (*Program, error) {
	return compileWithTransform(file, isPredeclared, nil)
}

// compileWithTransform is [CompileFile] with an optional transform, which can modify the syntax tree after the rewriter.
func compileWithTransform(file *parser.File, isPredeclared func(string) bool, transform func(*syntax.File, *rewriter)) (*Program, error) {
	if err := NewDiagnosticError(file.Diagnostics, file); err != nil {
		return nil, err
	}
	r := rewriter{annotations: file.Annotations}
	if r.rewriteFile(file.Tree); transform != nil {
		transform(file.Tree, &r)
	}
	source := []byte(file.Text)
	compiled, err := starlark.FileProgram(file.Tree, func(name string) bool { return parser.IsHidden(name) || isPredeclared(name) })
	if resolveErrs, ok := errors.AsType[resolve.ErrorList](err); ok {
		firstErr := newErrorAt(resolveErrs[0].Pos, resolveErrs[0].Msg, "")
		firstErr.Source = getSourceLine(source, firstErr.Line)
		return nil, firstErr
	}
	return &Program{compiled, source}, err
}

// encodingVersion must be incremented whenever the rewriter's output changes.
const encodingVersion = 8

// EncodeBytecode serializes the compiled code, from which [DecodeProgram] restores the Program.
func (p *Program) EncodeBytecode() []byte {
	var code bytes.Buffer
	_ = p.compiled.Write(&code) // writing to a Buffer cannot fail
	return binary.LittleEndian.AppendUint32(code.Bytes(), computeChecksum(p.compiled.Filename(), p.source, code.Bytes()))
}

// DecodeProgram restores a Program from the output of [Program.EncodeBytecode]. It fails if encoded is corrupt, or was produced
// from another filename or src, or by another compiler version. The caller should then compile src again.
func DecodeProgram(filename string, src, encoded []byte) (*Program, error) {
	text, codeSize := parser.NormalizeSource(src), len(encoded)-crc32.Size
	if codeSize < 0 || binary.LittleEndian.Uint32(encoded[codeSize:]) != computeChecksum(filename, text, encoded[:codeSize]) {
		return nil, errors.New("compiled code of " + filename + " is corrupt or out of date")
	}
	compiled, err := starlark.CompiledProgram(bytes.NewReader(encoded[:codeSize]))
	if err != nil {
		return nil, fmt.Errorf("compiled code of %s: %w", filename, err)
	}
	return &Program{compiled, text}, nil
}

func computeChecksum(filename string, text, code []byte) uint32 {
	sum := crc32.ChecksumIEEE(fmt.Append(nil, encodingVersion, starlark.CompilerVersion, filename))
	return crc32.Update(crc32.Update(sum, crc32.IEEETable, text), crc32.IEEETable, code)
}
