// Package pyre runs Python's regular expressions on Go's engine, which runs in linear time and so has
// no lookaround or backreferences. Positions are byte offsets, and \b recognizes only ASCII word
// characters. In multi-line input, nothing that follows a $ can match the final newline.
package pyre

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// Flags is a bit set of options, with the same values as in Python's re module.
type Flags int

// The flags that [CompilePattern] accepts.
const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Unicode    Flags = 32 // the default, so it has no effect
	Verbose    Flags = 64
	ASCII      Flags = 256

	allFlags = IgnoreCase | Multiline | DotAll | Unicode | Verbose | ASCII
)

// A Pattern is a validated regular expression. It is safe for concurrent use.
type Pattern struct {
	Source string
	Flags  Flags
	// GroupNames holds the name of each group, or "", starting with group 0.
	GroupNames []string

	hasDollar          bool // it has a $ outside multiline mode
	hasClasses         bool // it has \w, \d, \s or their negations outside ASCII mode
	needsPrecedingChar bool // a match can depend on the character before its start
	isAnchoredAtStart  bool // it only matches at the start of the text

	requiredLiterals []string // substrings that every match contains

	programs [variantCount]atomic.Pointer[program] // each compiled on first use
}

// A variant is a bit set that selects one translation of a pattern to Go syntax. The correct and
// fastest variant depends on the anchor and on the input.
type variant uint8

const (
	anchorStart           variant = 1 << iota
	anchorEnd                     // used only together with anchorStart
	skipContextChar               // the input starts with one character of context
	unicodeClasses                // \w, \d and \s include non-ASCII characters
	dollarAnyLine                 // $ matches at any newline; for input whose only newline is at the end
	dollarConsumesNewline         // $ may consume a final newline, which is then removed from the match

	variantCount = 1 << iota
)

type program struct {
	re            *regexp.Regexp
	newlineGroups []int // indexes of the groups added by the translator, which capture the newline consumed by $
}

// CompilePattern translates and validates source. The Go regexp is compiled on first use.
func CompilePattern(source string, flags Flags) (*Pattern, error) {
	if flags&^allFlags != 0 {
		return nil, fmt.Errorf("got flags %d, expected a union of re.I, re.M, re.S, re.X and re.A", flags)
	}
	t, err := translatePattern(source, flags, 0)
	if err != nil {
		return nil, newPatternError(source, err)
	}
	tree, err := syntax.Parse(t.out.String(), syntax.Perl)
	if err != nil {
		return nil, newPatternError(source, err)
	}
	p := &Pattern{Source: source, Flags: flags, GroupNames: tree.CapNames(), hasDollar: t.hasDollar, hasClasses: t.hasClasses}
	seen := map[string]bool{}
	for _, name := range p.GroupNames {
		if name != "" && seen[name] {
			return nil, newPatternError(source, fmt.Errorf("two groups are named %s", name))
		}
		seen[name] = true
	}
	p.needsPrecedingChar, _ = analyzeLeadingAssertion(tree)
	p.isAnchoredAtStart = tree.Op == syntax.OpConcat && tree.Sub[0].Op == syntax.OpBeginText
	p.requiredLiterals = findRequiredLiterals(tree)
	return p, nil
}

// findRequiredLiterals returns substrings that every match of re contains. The list may be incomplete.
func findRequiredLiterals(re *syntax.Regexp) (literals []string) {
	switch re.Op {
	case syntax.OpLiteral:
		// The replacement character also matches a byte that is not UTF-8.
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, utf8.RuneError) {
			return []string{text}
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			literals = append(literals, findRequiredLiterals(sub)...)
		}
	}
	return literals
}

func newPatternError(source string, err error) error {
	if syntaxErr, ok := errors.AsType[*syntax.Error](err); ok {
		switch syntaxErr.Code {
		case syntax.ErrInvalidRepeatSize:
			err = fmt.Errorf("invalid repeat count %s: expected the smaller count first, and at most 1000 repeats in all", syntaxErr.Expr)
		case syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket, syntax.ErrLarge, syntax.ErrNestingDepth:
			err = errors.New(string(syntaxErr.Code)) // Expr is the translated pattern, which would confuse the author
		default:
			err = fmt.Errorf("%s: %s", syntaxErr.Code, syntaxErr.Expr)
		}
	}
	return fmt.Errorf("invalid pattern %#.200q: %w", source, err)
}

// analyzeLeadingAssertion reports whether re can test the preceding character before consuming any
// input, and whether it always consumes input.
func analyzeLeadingAssertion(re *syntax.Regexp) (hasAssertion, consumesInput bool) {
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return true, false
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false, true
	}
	allConsumeInput := len(re.Sub) > 0
	for _, sub := range re.Sub {
		if hasAssertion, consumesInput = analyzeLeadingAssertion(sub); hasAssertion || consumesInput && re.Op == syntax.OpConcat {
			return hasAssertion, consumesInput
		}
		allConsumeInput = allConsumeInput && consumesInput
	}
	optional := re.Op == syntax.OpStar || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat && re.Min == 0
	return false, allConsumeInput && !optional
}

func (p *Pattern) getProgram(v variant) (*program, error) {
	if prog := p.programs[v].Load(); prog != nil {
		return prog, nil
	}
	t, err := translatePattern(p.Source, p.Flags, v)
	if err != nil {
		return nil, newPatternError(p.Source, err)
	}
	expr := "(?:" + t.out.String() + ")"
	if v&skipContextChar != 0 {
		expr = "(?s:.)" + expr
	}
	if v&anchorStart != 0 {
		expr = `\A` + expr
	}
	if v&anchorEnd != 0 {
		expr += `\z`
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, newPatternError(p.Source, err)
	}
	prog := &program{re, t.newlineGroups}
	p.programs[v].Store(prog)
	return prog, nil
}

// A Cache is a bounded cache of compiled patterns. The zero value is ready for concurrent use.
type Cache struct {
	mu          sync.RWMutex
	patterns    map[cacheKey]*Pattern
	totalWeight int
}

type cacheKey struct {
	source string
	flags  Flags
}

// A cache holds up to 512 short patterns, or fewer long ones.
const (
	maxCacheWeight   = 1 << 20
	minPatternWeight = maxCacheWeight / 512
)

func (k cacheKey) getWeight() int { return max(len(k.source), minPatternWeight) }

// CompilePattern is like the package's [CompilePattern], but may return a cached result.
func (c *Cache) CompilePattern(source string, flags Flags) (*Pattern, error) {
	key := cacheKey{source, flags}
	c.mu.RLock()
	p := c.patterns[key]
	c.mu.RUnlock()
	if p != nil {
		return p, nil
	}

	key.source = strings.Clone(source) // avoids retaining a large string that source is a substring of
	p, err := CompilePattern(key.source, flags)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.patterns == nil {
		c.patterns = map[cacheKey]*Pattern{}
	}
	if cached := c.patterns[key]; cached != nil {
		return cached, nil
	}
	c.totalWeight += key.getWeight()
	for evictedKey := range c.patterns { // random eviction, so that a cyclic access pattern does not always miss
		if c.totalWeight <= maxCacheWeight {
			break
		}
		delete(c.patterns, evictedKey)
		c.totalWeight -= evictedKey.getWeight()
	}
	c.patterns[key] = p
	return p, nil
}
