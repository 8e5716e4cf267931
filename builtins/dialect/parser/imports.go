package parser

import (
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"
)

// An importedName is a module of an import statement, or a member of a from statement.
type importedName struct {
	name      string // may contain dots
	localName *syntax.Ident
}

func (n importedName) isRenamed() bool { return n.localName.Name != n.name }

// parseImport parses an import or a from statement. The result binds the names that its fix defines.
func (p *parser) parseImport() []syntax.Stmt {
	firstIndex, pos, module := p.index, p.getPosition(), ""
	if p.accept(syntax.FROM) {
		for p.getKind() == syntax.IDENT || p.getKind() == syntax.DOT || p.getKind() == ellipsis {
			module += p.getText(p.index)
			p.advance()
		}
	}
	p.expect(syntax.IMPORT)
	names := p.parseImportedNames()
	lastIndex := p.index - 1
	lines, stmts, isFixable := p.translateImport(module, names, pos)

	var fix *Fix
	switch replacement := strings.Join(lines, "\n"+p.getIndent(firstIndex)); {
	case !isFixable || !p.isWholeLine(firstIndex, lastIndex) || p.containsComment(firstIndex, lastIndex):
	case len(lines) > 0:
		fix = NewSafeFix("Replace the import", p.replaceTokens(firstIndex, lastIndex, replacement))
	case p.getKindAt(firstIndex-1) == syntax.INDENT && p.getKindAt(lastIndex+2) == syntax.OUTDENT:
		fix = NewSafeFix("Remove the import", p.replaceTokens(firstIndex, lastIndex, "pass"))
	default:
		fix = NewSafeFix("Remove the import", p.deleteLine(firstIndex, lastIndex))
	}
	p.reportPython(firstIndex, lastIndex, "import statement", ModulesHint+LoadHint, fix)
	return append(stmts, newPass(pos))
}

// parseImportedNames returns nil for "*".
func (p *parser) parseImportedNames() (names []importedName) {
	if p.accept(syntax.STAR) {
		return nil
	}
	openingIndex := p.index
	hasParens := p.accept(syntax.LPAREN)
	for len(names) == 0 || p.accept(syntax.COMMA) && p.getKind() != syntax.RPAREN {
		imported := importedName{localName: p.parseIdentifier()}
		for imported.name = imported.localName.Name; p.accept(syntax.DOT); {
			imported.name += "." + p.parseIdentifier().Name
		}
		if p.accept(syntax.AS) {
			imported.localName = p.parseIdentifier()
		}
		names = append(names, imported)
	}
	if hasParens {
		p.closeBracket(openingIndex)
	}
	return names
}

// translateImport returns the source lines and the statements that define the same names as an import at pos, and
// false if there are none. module is "" for an import statement.
func (p *parser) translateImport(module string, names []importedName, pos syntax.Position) (lines []string, stmts []syntax.Stmt, ok bool) {
	addAssignment := func(target *syntax.Ident, value string) {
		lines, stmts = append(lines, target.Name+" = "+value), append(stmts, newAssignment(target, newUnknown(pos)))
	}
	path := strings.ReplaceAll(strings.TrimPrefix(module, "."), ".", "/") + ".star"
	switch {
	case names == nil:
		return nil, nil, false
	case module == "__future__", module == "typing", module == "typing_extensions":
		// A type that is not predeclared is reported where it is used.
		return nil, nil, !slices.ContainsFunc(names, importedName.isRenamed)
	case module == "":
		ok = true
		for _, imported := range names {
			if !p.isPredeclared(imported.name) {
				ok = false
			} else if imported.isRenamed() {
				addAssignment(imported.localName, imported.name)
			}
		}
		return lines, stmts, ok
	case p.isPredeclared(module):
		for _, imported := range names {
			addAssignment(imported.localName, module+"."+imported.name)
		}
		return lines, stmts, true
	case p.blockDepth == 0 && p.options.CanLoad != nil && p.options.CanLoad(path):
		operands := []string{strconv.Quote(path)}
		for _, imported := range names {
			operand := strconv.Quote(imported.name)
			if imported.isRenamed() {
				operand = imported.localName.Name + " = " + operand
			}
			operands, stmts = append(operands, operand), append(stmts, newAssignment(imported.localName, newUnknown(pos)))
		}
		return []string{"load(" + strings.Join(operands, ", ") + ")"}, stmts, true
	}
	return nil, nil, false
}
