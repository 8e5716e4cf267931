package cmdline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxBraces         = 200  // in one word
	maxSequenceLength = 256  // a longer {1..n} becomes a placeholder
	maxFields         = 4096 // from one word
	fieldCost         = 64   // budget charged for each field, in addition to its length
)

// expandFields returns the words that result from brace expansion and field splitting of w.
func (s *scanner) expandFields(w *syntax.Word) []word {
	if words, ok := s.splitValue(w); ok {
		return words
	}
	braceCount := 0
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			braceCount += strings.Count(lit.Value, "{")
		}
	}
	if braceCount > maxBraces {
		s.recordError(fmt.Errorf("%w: a word has %d unquoted braces, expected at most %d", ErrTooComplex, braceCount, maxBraces))
	}
	split := *w // copied, because SplitBraces adds nodes that syntax.Walk does not support
	var hasGlobGroup bool
	split.Parts, hasGlobGroup = s.rewriteGlobGroups(w.Parts)
	if !s.consumeBudget(braceCount*len(w.Parts)) || !syntax.SplitBraces(&split) && !hasGlobGroup {
		return []word{s.expandParts(w.Parts, unquoted)}
	}
	var words []word
	for _, parts := range s.expandBraces(split.Parts) {
		// An empty alternative produces no word, unless it is quoted.
		if field := s.expandParts(parts, unquoted); field.text != "" || slices.ContainsFunc(parts, isQuoted) {
			words = append(words, field)
		}
	}
	return words
}

func isQuoted(part syntax.WordPart) bool {
	_, isLit := part.(*syntax.Lit)
	return !isLit
}

// expandBraces returns the Cartesian product of the brace alternatives in parts.
func (s *scanner) expandBraces(parts []syntax.WordPart) [][]syntax.WordPart {
	combinations := [][]syntax.WordPart{nil}
	for _, part := range parts {
		brace, ok := part.(*syntax.BraceExp)
		if !ok {
			if !s.consumeBudget(len(combinations)) {
				return nil
			}
			for i := range combinations {
				combinations[i] = append(combinations[i], part)
			}
			continue
		}
		tails := s.expandAlternatives(brace)
		if len(combinations)*len(tails) > maxFields {
			s.recordError(newFieldLimitError())
		}
		var extended [][]syntax.WordPart
		for _, head := range combinations {
			for _, tail := range tails {
				if !s.consumeBudget(fieldCost + len(head) + len(tail)) {
					return nil
				}
				extended = append(extended, slices.Concat(head, tail))
			}
		}
		combinations = extended
	}
	return combinations
}

func newFieldLimitError() error {
	return fmt.Errorf("%w: braces expand to over %d words", ErrTooComplex, maxFields)
}

func (s *scanner) expandAlternatives(brace *syntax.BraceExp) [][]syntax.WordPart {
	var alternatives [][]syntax.WordPart
	if brace.Sequence {
		for _, item := range s.expandSequence(brace) {
			alternatives = append(alternatives, []syntax.WordPart{&syntax.Lit{Value: item}})
		}
		return alternatives
	}
	for _, elem := range brace.Elems {
		if alternatives = append(alternatives, s.expandBraces(elem.Parts)...); len(alternatives) > maxFields {
			s.recordError(newFieldLimitError())
			return nil
		}
	}
	return alternatives
}

// expandSequence returns the items of {from..to} or {from..to..step}.
func (s *scanner) expandSequence(brace *syntax.BraceExp) []string {
	var terms []string
	numbers, width, isAlphabetic, overflowsInt32 := [3]int64{2: 1}, 0, false, false
	for i, elem := range brace.Elems {
		term := elem.Lit()
		terms = append(terms, term)
		n, err := strconv.ParseInt(term, 10, 64)
		if err != nil {
			n, isAlphabetic = int64(term[0]), true
		}
		if digits := strings.TrimPrefix(term, "-"); i < 2 && len(digits) > 1 && digits[0] == '0' {
			width = max(len(terms[0]), len(brace.Elems[1].Lit()))
		}
		numbers[i], overflowsInt32 = n, overflowsInt32 || n != int64(int32(n))
	}
	from, to, step := numbers[0], numbers[1], max(numbers[2], -numbers[2], 1)
	if to < from {
		step = -step
	}
	if overflowsInt32 || (to-from)/step >= maxSequenceLength {
		return []string{s.newPlaceholder("{" + strings.Join(terms, "..") + "}")}
	}
	var items []string
	for i := int64(0); i <= (to-from)/step && s.consumeBudget(width); i++ {
		if n := from + i*step; isAlphabetic {
			items = append(items, string(rune(n)))
		} else {
			items = append(items, fmt.Sprintf("%0*d", width, n))
		}
	}
	return items
}
