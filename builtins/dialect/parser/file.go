// Package parser parses the Starlark dialect: the standard grammar with annotations on def, f-strings, and a trailing
// comma in a subscript. It builds the syntax trees of go.starlark.net, whose own parser stops at the first error.
//
// [Parse] always returns a whole tree. It recovers from syntax errors, and it understands the syntax that only Python
// has. For such a construct it reports a [Diagnostic], with a [Fix] if Starlark can express the same meaning, and adds
// nodes that bind and use the same names, so that later passes can analyze the rest of the file.
//
// This package is exported only because package starhost needs it, and it has no compatibility promise. The exception
// is the fields of [Diagnostic] and of its parts, which are covered by that package's promise.
package parser

import (
	"strings"

	"go.starlark.net/syntax"
)

// The names in a tree that no script can write.
const (
	// HiddenPrefix starts each of them.
	HiddenPrefix = "$"
	// UnknownName stands for an expression that is missing, or that Starlark lacks. A call of it holds the operands.
	UnknownName = "$unknown"
	// ClassName is the name of a def statement that holds the body of a class. In it, a call of ClassName holds a field's type.
	ClassName = "$class"
	// FStringName is the function of a call that stands for an f-string. Each argument is a string literal, or a call
	// of FieldName.
	FStringName = "$fstring"
	// FieldName is the function of a call that stands for a field of an f-string. Its arguments are the value, the
	// conversion as a literal "", "s", "r" or "a", and the format spec as a literal or an f-string.
	FieldName = "$field"
)

// ResultName is the [Annotation.Name] of a function's result. It is a keyword, so no parameter can have it.
const ResultName = "return"

// An Annotation is the type of a parameter or of the result in a def statement.
type Annotation struct {
	Name string
	Type syntax.Expr
}

// A File is the result of [Parse]. Its tree can be compiled only if it has no diagnostics.
type File struct {
	// Text is the source after [NormalizeSource].
	Text        string
	Tree        *syntax.File
	Annotations map[*syntax.DefStmt][]Annotation
	// Tokens ends with EOF. An f-string is one token.
	Tokens, Comments []Token
	// Diagnostics holds only errors, sorted by position.
	Diagnostics []Diagnostic
	// HasSyntaxError is true if a diagnostic is not about valid Python, so the tree may lack parts of the file.
	HasSyntaxError bool
	// UntrackedNames holds the names that Python-only syntax binds in a way that the tree does not show.
	UntrackedNames map[string]bool

	scanErrorCount     int
	scanErrorLines     map[int32]bool
	hasUnclosedBracket bool
}

// Options describes the environment of a file, on which some fixes depend. The zero value omits those fixes.
type Options struct {
	// IsPredeclared reports whether the file can use a name without defining it.
	IsPredeclared func(name string) bool
	// CanLoad reports whether the file can load the file at a relative path.
	CanLoad func(path string) bool
}

// Parse parses source, the content of the file called filename.
func Parse(filename string, source []byte, options Options) *File {
	fileOptions := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	file := &File{Text: string(NormalizeSource(source)), Tree: &syntax.File{Path: filename, Options: fileOptions}}
	file.checkEncoding()
	file.Tokens = layOutTokens(file, scanRange(file, cursor{0, 1, 1}, len(file.Text)), false)
	p := parser{file: file, filename: &filename, options: options, tokens: file.Tokens}
	file.Tree.Stmts = p.parseStatements(syntax.EOF)
	p.checkTreeDepth()
	p.dropInvalidFixes()
	SortDiagnostics(file.Diagnostics)
	return file
}

// checkEncoding reports UTF-16 and NUL bytes, and removes the text from there on.
func (f *File) checkEncoding() {
	const hint = "Save the file as UTF-8."
	start := cursor{0, 1, 1}
	if strings.HasPrefix(f.Text, "\xff\xfe") || strings.HasPrefix(f.Text, "\xfe\xff") {
		f.Text = ""
		f.addScanError(start.getRange(f.Text, 0), "file is UTF-16, expected UTF-8", hint)
	} else if i := strings.IndexByte(f.Text, 0); i >= 0 {
		f.addScanError(start.moveTo(f.Text, i).getRange(f.Text, i+1), "file has a NUL byte, so it is binary, corrupt or UTF-16", hint)
		f.Text = f.Text[:i]
	}
}

// addScanError adds a syntax error that also suppresses the parser's errors on its line.
func (f *File) addScanError(errorRange Range, message, hint string) {
	if f.scanErrorLines == nil {
		f.scanErrorLines = map[int32]bool{}
	}
	f.HasSyntaxError = true
	if line := int32(errorRange.Start.Line); !f.scanErrorLines[line] && f.scanErrorCount < maxScanErrors {
		f.scanErrorLines[line] = true
		f.addDiagnostic(errorRange, SyntaxRule, message, hint)
	}
	f.scanErrorCount++
}

func (f *File) addUntrackedName(name string) {
	if f.UntrackedNames == nil {
		f.UntrackedNames = map[string]bool{}
	}
	f.UntrackedNames[name] = true
}

// addDiagnostic returns the index of the new diagnostic.
func (f *File) addDiagnostic(errorRange Range, rule, message, hint string) int {
	f.Diagnostics = append(f.Diagnostics, Diagnostic{File: f.Tree.Path, Range: errorRange, Rule: rule, Message: message, Hint: hint})
	return len(f.Diagnostics) - 1
}

// GetTokenText returns the text of token.
func (f *File) GetTokenText(token Token) string { return f.Text[token.Start:token.End] }

// GetTokenRange returns the range of token.
func (f *File) GetTokenRange(token Token) Range {
	if token.Kind == syntax.NEWLINE {
		token.End = token.Start
	}
	return token.getCursor().getRange(f.Text, int(token.End))
}

// IsIncompleteInput reports whether source is incomplete input at a REPL prompt: it has an unclosed bracket or
// triple-quoted string, or a block that no empty line has ended.
func IsIncompleteInput(source []byte) bool {
	file := Parse("", source, Options{})
	endsInText := strings.TrimSpace(file.Text[strings.LastIndexByte(file.Text, '\n')+1:]) != ""
	for i, token := range file.Tokens {
		switch text := file.GetTokenText(token); {
		case token.Kind == syntax.STRING || token.Kind == FString:
			quoteStart := strings.IndexAny(text, `"'`)
			if _, isClosed := findStringEnd(text, quoteStart); !isClosed {
				return len(getQuote(text[quoteStart:])) == 3
			}
		case token.Kind == syntax.COLON && file.Tokens[i+1].Kind == syntax.NEWLINE && endsInText:
			return true
		}
	}
	return file.hasUnclosedBracket || endsInText && strings.HasSuffix(file.Text, `\`)
}
