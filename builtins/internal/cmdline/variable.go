package cmdline

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolledIterations is the maximum number of items for which a for loop is unrolled.
const maxUnrolledIterations = 32

// A variable is a node in the immutable linked list of variables that the line has assigned. Subshells
// share the list.
type variable struct {
	name  string
	value word
	next  *variable
}

// countNameOccurrences counts the occurrences of each name in text, other than as $name or ${name.
// Every way of assigning a variable contains such an occurrence, so the count is an upper bound on its
// assignments.
func countNameOccurrences(text string) map[string]int {
	counts := map[string]int{}
	isNameByte := func(c byte) bool {
		return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
	}
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isNameByte(text[end]) {
			end++
		}
		before := text[:start]
		if end > start && !strings.HasSuffix(before, "$") && !strings.HasSuffix(before, "${") && !strings.HasSuffix(before, "-") {
			counts[text[start:end]]++
		}
		start = end
	}
	return counts
}

// setVariable records the value of a variable, unless the line may also assign it elsewhere.
func (s *scanner) setVariable(name string, value word, sh *shellState) {
	if s.nameCounts[name] == 1 {
		sh.variables = &variable{name, value, sh.variables}
	}
}

// applyAssignments records the variables that cmd assigns in the current shell.
func (s *scanner) applyAssignments(cmd syntax.Command, c call, sh *shellState) {
	assigned := c.env
	if decl, ok := cmd.(*syntax.DeclClause); ok && (decl.Variant.Value == "export" || decl.Variant.Value == "readonly") {
		assigned = c.words[1:]
	} else if len(c.words) > 0 {
		return
	}
	for _, w := range assigned {
		if name, value, ok := strings.Cut(w.text, "="); ok {
			s.setVariable(name, word{text: value}, sh)
		}
	}
}

// lookupVariable returns the value of a variable at the start of the current statement, if it is known.
func (s *scanner) lookupVariable(name string) (word, bool) {
	if s.env == nil {
		return word{}, false
	}
	for v := s.currentState.variables; v != nil && s.consumeBudget(1); v = v.next {
		if v.name == name {
			return v.value, true
		}
	}
	if name == "PWD" {
		return word{text: s.currentState.cwd}, s.currentState.cwd != "" && s.nameCounts[name] == 0
	}
	value, ok := s.env[name]
	return word{text: value}, ok && s.nameCounts[name] == 0
}

// evalExpansion returns the value of a plain $name, ${name} or $(pwd), if it is known.
func (s *scanner) evalExpansion(part syntax.WordPart) (word, bool) {
	if s.env == nil {
		return word{}, false
	}
	sourceText := s.getSourceText(part)
	if sourceText == "$(pwd)" || sourceText == "`pwd`" {
		return s.lookupVariable("PWD")
	}
	if p, ok := part.(*syntax.ParamExp); ok && p.Param != nil {
		// ${name:?} only differs for an empty value.
		if name := p.Param.Value; sourceText == "$"+name || sourceText == "${"+name+"}" || sourceText == "${"+name+":?}" {
			return s.lookupVariable(name)
		}
	}
	return word{}, false
}

// splitValue applies field splitting to w, if it is a single unquoted variable with a known value.
func (s *scanner) splitValue(w *syntax.Word) (words []word, ok bool) {
	if len(w.Parts) != 1 {
		return nil, false
	}
	value, ok := s.evalExpansion(w.Parts[0])
	for field := range strings.FieldsSeq(value.text) {
		words = append(words, word{field, value.isGlob || strings.ContainsAny(field, "*?[")})
	}
	return words, ok && s.consumeBudget(len(value.text))
}

// cutHome returns the home directory and the remaining parts, if parts starts with ~ and HOME is known.
func (s *scanner) cutHome(parts []syntax.WordPart) (home string, rest []syntax.WordPart) {
	if len(parts) == 0 {
		return "", parts
	}
	lit, ok := parts[0].(*syntax.Lit)
	if !ok || !strings.HasPrefix(lit.Value, "~/") && (lit.Value != "~" || len(parts) > 1) {
		return "", parts
	}
	if value, ok := s.lookupVariable("HOME"); ok {
		return value.text, append([]syntax.WordPart{&syntax.Lit{Value: lit.Value[1:]}}, parts[1:]...)
	}
	return "", parts
}

// walkForLoop walks the body of a for loop. It unrolls the loop if its variable is assigned nowhere
// else and it has at most maxUnrolledIterations items.
func (s *scanner) walkForLoop(cmd *syntax.ForClause, sh *shellState) {
	var items []word
	loop, ok := cmd.Loop.(*syntax.WordIter)
	if ok && loop.Name != nil && s.nameCounts[loop.Name.Value] == 1 {
		s.currentState = sh
		for _, w := range loop.Items {
			items = append(items, s.expandFields(w)...)
		}
	}
	if len(items) == 0 || len(items) > maxUnrolledIterations {
		s.mergeBranches([]*shellState{s.walkBranch(cmd.Do, sh)}, sh)
		return
	}
	for _, item := range items {
		iterationState := sh.newSubshell()
		s.setVariable(loop.Name.Value, item, iterationState)
		s.mergeBranches([]*shellState{s.walkBranch(cmd.Do, iterationState)}, sh)
	}
}
