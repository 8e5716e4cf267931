package dialect

import (
	"fmt"
	"strings"
)

// FindClosestName returns the candidate with the smallest case-insensitive edit distance to word, or "" if none is
// similar. Ties go to the first in sort order, so the result does not depend on the order of candidates.
func FindClosestName(word string, candidates []string) string {
	wordRunes := []rune(strings.ToLower(word))
	bestCandidate, maxDistance := "", min((len(wordRunes)+1)/3, 4)
	for _, candidate := range candidates {
		candidateRunes := []rune(strings.ToLower(candidate))
		if candidate == word || len(candidateRunes) > len(wordRunes)+maxDistance || len(wordRunes) > len(candidateRunes)+maxDistance {
			continue
		}
		if distance := computeEditDistance(wordRunes, candidateRunes); distance < maxDistance || distance == maxDistance && (bestCandidate == "" || candidate < bestCandidate) {
			bestCandidate, maxDistance = candidate, distance
		}
	}
	return bestCandidate
}

// FormatSuggestion returns ` (did you mean "x"?)` for the result of [FindClosestName], or ""
// if there is none.
func FormatSuggestion(word string, candidates []string) string {
	if suggestion := FindClosestName(word, candidates); suggestion != "" {
		return fmt.Sprintf(" (did you mean %q?)", suggestion)
	}
	return ""
}

// computeEditDistance returns the number of insertions, deletions, substitutions and
// adjacent transpositions that convert source to target.
func computeEditDistance(source, target []rune) int {
	secondPreviousRow, previousRow, row := make([]int, len(target)+1), make([]int, len(target)+1), make([]int, len(target)+1)
	for j := range row {
		row[j] = j
	}
	for i := range source {
		secondPreviousRow, previousRow, row = previousRow, row, secondPreviousRow
		row[0] = i + 1
		for j := range target {
			substitutionCost := previousRow[j]
			if source[i] != target[j] {
				substitutionCost++
			}
			row[j+1] = min(substitutionCost, previousRow[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && source[i] == target[j-1] && source[i-1] == target[j] {
				row[j+1] = min(row[j+1], secondPreviousRow[j-1]+1)
			}
		}
	}
	return row[len(target)]
}
