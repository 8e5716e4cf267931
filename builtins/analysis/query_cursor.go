package analysis

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A nodePath holds a node, preceded by its ancestors. The parent of an annotation is its def statement.
type nodePath []syntax.Node

// getAncestor returns the node itself for the distance 0, its parent for 1, and so on, or nil.
func (p nodePath) getAncestor(distance int) syntax.Node {
	if distance >= len(p) {
		return nil
	}
	return p[len(p)-1-distance]
}

// walkPaths calls visit for each node of the file, before its children. The path is valid only during the call.
func (r *Result) walkPaths(visit func(nodePath)) {
	var path nodePath
	var visitNode func(syntax.Node) bool
	visitNode = func(node syntax.Node) bool {
		if node == nil {
			path = path[:len(path)-1]
			return true
		}
		path = append(path, node)
		visit(path)
		if def, ok := node.(*syntax.DefStmt); ok {
			for _, annotation := range r.File.Annotations[def] {
				syntax.Walk(annotation.Type, visitNode)
			}
		}
		return true
	}
	syntax.Walk(r.File.Tree, visitNode)
}

// findInnermostPath returns the path of the last node that satisfies predicate, or nil. It visits every node, because
// after a syntax error a node can be outside the range of its parent.
func (r *Result) findInnermostPath(predicate func(syntax.Node) bool) (found nodePath) {
	r.walkPaths(func(path nodePath) {
		if predicate(path.getAncestor(0)) {
			found = append(found[:0], path...)
		}
	})
	return found
}

// findLeafPath returns the path of the identifier or the literal that contains position or ends at it, or nil.
func (r *Result) findLeafPath(position parser.Position) nodePath {
	return r.findInnermostPath(func(node syntax.Node) bool {
		switch leaf := node.(type) {
		case *syntax.Ident:
			return !parser.IsHidden(leaf.Name) && parser.GetRange(leaf).Contains(position)
		case *syntax.Literal:
			return leaf.Raw != "" && parser.GetRange(leaf).Contains(position)
		}
		return false
	})
}

// isInBrackets reports whether position is between the brackets of node. A hidden call has no brackets.
func isInBrackets(node syntax.Node, position parser.Position) bool {
	var opening, closing syntax.Position
	switch x := node.(type) {
	case *syntax.CallExpr:
		if id, ok := x.Fn.(*syntax.Ident); !ok || !parser.IsHidden(id.Name) {
			opening, closing = x.Lparen, x.Rparen
		}
	case *syntax.Comprehension:
		opening, closing = x.Lbrack, x.Rbrack
	case *syntax.LoadStmt:
		opening, closing = x.Load, x.Rparen
	}
	return parser.ConvertPosition(opening).Compare(position) < 0 && position.Compare(parser.ConvertPosition(closing)) <= 0
}

// convertToOffset returns the byte offset of position in the file's text. A position past the end of its line is clamped.
func (r *Result) convertToOffset(position parser.Position) int {
	rest := r.File.Text
	for range position.Line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	for column := 1; column < position.Column && rest != "" && rest[0] != '\n'; column++ {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return len(r.File.Text) - len(rest)
}

// findPrecedingToken returns the index of the last token that starts before position and is neither empty nor a line
// break, or -1.
func (r *Result) findPrecedingToken(position parser.Position) int {
	tokens := r.File.Tokens
	index := sort.Search(len(tokens), func(i int) bool { return tokens[i].GetPosition().Compare(position) >= 0 }) - 1
	for index >= 0 && (tokens[index].Start == tokens[index].End || tokens[index].Kind == syntax.NEWLINE) {
		index--
	}
	return index
}

// isInComment reports whether position is after the # of a comment.
func (r *Result) isInComment(position parser.Position) bool {
	return slices.ContainsFunc(r.File.Comments, func(comment parser.Token) bool {
		start := comment.GetPosition()
		return start.Line == position.Line && start.Column < position.Column
	})
}

// listVisibleVariables returns the variables that are in scope at position, innermost scope first.
func (r *Result) listVisibleVariables(position parser.Position) (variables []*variable) {
	precedingLine := 0
	if index := r.findPrecedingToken(position); index >= 0 {
		precedingLine = r.File.Tokens[index].GetPosition().Line
	}
	addVariables := func(candidates []*variable) {
		for _, v := range slices.Backward(candidates) {
			if _, isClause := v.bindings[0].source.(*syntax.ForClause); !isClause {
				variables = append(variables, v)
			}
		}
	}
	addVariables(r.listTopLevelVariables())
	r.walkPaths(func(path nodePath) {
		node := path.getAncestor(0)
		if fn := r.functions[node]; fn != nil && isInFunctionBody(node, position, precedingLine) {
			addVariables(fn.locals)
		}
		comprehension, ok := node.(*syntax.Comprehension)
		if !ok || !isInBrackets(comprehension, position) {
			return
		}
		for _, clause := range comprehension.Clauses {
			if loop, ok := clause.(*syntax.ForClause); ok {
				parser.VisitTargets(loop.Vars, func(id *syntax.Ident) {
					if v := r.getVariable(id); v != nil {
						variables = append(variables, v)
					}
				})
			}
		}
	})
	slices.Reverse(variables)
	return variables
}

// isInFunctionBody reports whether position is in the body of node, a def statement or a lambda. The body of a def
// includes the indented blank lines after it. precedingLine is the line of the last token before position.
func isInFunctionBody(node syntax.Node, position parser.Position, precedingLine int) bool {
	nodeRange := parser.GetRange(node)
	def, ok := node.(*syntax.DefStmt)
	if !ok {
		return nodeRange.Contains(position)
	}
	continuesBody := precedingLine <= nodeRange.End.Line && position.Column > nodeRange.Start.Column
	return position.Compare(parser.ConvertPosition(def.Rparen)) > 0 && (nodeRange.Contains(position) || continuesBody)
}
