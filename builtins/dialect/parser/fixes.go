package parser

import (
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Hints for Python's constructs. Errors about undefined names and at run time share the exported ones.
const (
	StateHint   = `Globals are frozen once the file has loaded. Keep what changes in vis.state: vis.state["n"] = vis.state.get("n", 0) + 1.`
	CatchHint   = "Write r = vis.catch(fn, arg), then read r.ok, r.value and r.error."
	FailHint    = `Fail the call with vis.fail("message", hint = "...").`
	AssertHint  = `Write: if not condition: fail("message"). A *_test.star file has assert.true(condition) and assert.eq(actual, expected).`
	PowerHint   = "Write math.pow(x, y), which returns a float, or 1 << n for a power of two."
	ClassHint   = `Make a type with record("Name", field = str), whose values are frozen plain data. Use a dict for data that changes, and struct(...) to hold functions.`
	FilesHint   = "Read and write files with vis.fs.read_text(path) and vis.fs.write(path, text)."
	ModulesHint = "The modules json, math, time, re, path, shlex, base64 and hashlib, and the types, are predeclared."
	LoadHint    = ` For a file of your own, write load("file.star", "name").`
	SymbolHint  = "vis.Symbol(fn), or "

	starHint     = "Join lists with +, and take them apart with slices: items[0], items[1:]."
	ellipsisHint = "Write pass for an empty block, and list[T] for any number of items."
)

// reportPython reports that the tokens from firstIndex to lastIndex are a construct that only Python has. fix may be
// nil. It returns the index of the diagnostic.
func (p *parser) reportPython(firstIndex, lastIndex int, construct, hint string, fix *Fix) int {
	if p.isAborted {
		return -1
	}
	i := p.file.addDiagnostic(p.getRange(firstIndex, lastIndex), PythonSyntaxRule, "Starlark has no "+construct, hint)
	p.file.Diagnostics[i].Fix = fix
	return i
}

func (p *parser) replaceTokens(firstIndex, lastIndex int, text string) Edit {
	return Edit{p.getRange(firstIndex, lastIndex), text}
}

func (p *parser) insertBefore(index int, text string) Edit {
	pos := p.tokens[index].GetPosition()
	return Edit{Range{pos, pos}, text}
}

func (p *parser) insertAfter(index int, text string) Edit {
	pos := p.getRange(index, index).End
	return Edit{Range{pos, pos}, text}
}

// replaceUpTo replaces the text from the token firstIndex up to the token nextIndex, including the spaces before it.
func (p *parser) replaceUpTo(firstIndex, nextIndex int, text string) Edit {
	return Edit{Range{p.tokens[firstIndex].GetPosition(), p.tokens[nextIndex].GetPosition()}, text}
}

// getIndent returns the spaces and tabs at the start of the line of the token at index.
func (p *parser) getIndent(index int) string {
	before := p.file.Text[:p.tokens[index].Start]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// isWholeLine reports whether the tokens from firstIndex to lastIndex are all the tokens of a logical line.
func (p *parser) isWholeLine(firstIndex, lastIndex int) bool {
	previous := p.getKindAt(firstIndex - 1)
	return (previous == syntax.NEWLINE || previous == syntax.INDENT || previous == syntax.OUTDENT) && p.getKindAt(lastIndex+1) == syntax.NEWLINE
}

// deleteLine deletes the logical line of the tokens from firstIndex to lastIndex, except for a comment at its end.
func (p *parser) deleteLine(firstIndex, lastIndex int) Edit {
	newline, deleted := p.tokens[lastIndex+1], p.getRange(firstIndex, lastIndex)
	trailing := p.file.Text[p.tokens[lastIndex].End:newline.Start]
	if commentOffset := strings.IndexByte(trailing, '#'); commentOffset >= 0 {
		deleted.End.Column += commentOffset
		return Edit{deleted, ""}
	}
	return Edit{Range{Position{deleted.Start.Line, 1}, newline.getCursor().moveTo(p.file.Text, int(newline.End)).getPosition()}, ""}
}

// containsComment reports whether there is a comment between the tokens firstIndex and lastIndex.
func (p *parser) containsComment(firstIndex, lastIndex int) bool {
	for i := firstIndex; i < lastIndex; i++ {
		if strings.Contains(p.file.Text[p.tokens[i].End:p.tokens[i+1].Start], "#") {
			return true
		}
	}
	return false
}

// A fixCondition is a requirement on a name that the fix of a diagnostic uses.
type fixCondition struct {
	diagnosticIndex int
	name            string
	// isBuiltin requires that the file does not bind name. Otherwise the name must be defined in any way.
	isBuiltin bool
}

// requireBuiltins drops the fix of a diagnostic if the file redefines one of names.
func (p *parser) requireBuiltins(diagnosticIndex int, names ...string) {
	for _, name := range names {
		p.fixConditions = append(p.fixConditions, fixCondition{diagnosticIndex, name, true})
	}
}

func (p *parser) isPredeclared(name string) bool {
	return p.options.IsPredeclared != nil && p.options.IsPredeclared(name)
}

// dropInvalidFixes drops each fix whose condition fails. After an error of the scanner it drops all of them, because
// text in a string may have been parsed as code.
func (p *parser) dropInvalidFixes() {
	diagnostics := p.file.Diagnostics
	if p.file.scanErrorCount > 0 || p.isAborted {
		for i := range diagnostics {
			diagnostics[i].Fix = nil
		}
		return
	}
	if len(p.fixConditions) == 0 {
		return
	}
	boundNames := collectBoundNames(p.file.Tree)
	for _, condition := range p.fixConditions {
		isBound := boundNames[condition.name]
		if condition.isBuiltin && isBound || !condition.isBuiltin && !isBound && !p.isPredeclared(condition.name) && !starlark.Universe.Has(condition.name) {
			diagnostics[condition.diagnosticIndex].Fix = nil
		}
	}
}

// collectBoundNames returns the names that tree binds in any scope.
func collectBoundNames(tree *syntax.File) map[string]bool {
	names := map[string]bool{}
	bindName := func(id *syntax.Ident) {
		if id != nil {
			names[id.Name] = true
		}
	}
	syntax.Walk(tree, func(node syntax.Node) bool {
		var params []syntax.Expr
		switch n := node.(type) {
		case *syntax.AssignStmt:
			VisitTargets(n.LHS, bindName)
		case *syntax.ForStmt:
			VisitTargets(n.Vars, bindName)
		case *syntax.ForClause:
			VisitTargets(n.Vars, bindName)
		case *syntax.LoadStmt:
			for _, id := range n.To {
				bindName(id)
			}
		case *syntax.DefStmt:
			bindName(n.Name)
			params = n.Params
		case *syntax.LambdaExpr:
			params = n.Params
		}
		for _, param := range params {
			bindName(GetParamName(param))
		}
		return true
	})
	return names
}
