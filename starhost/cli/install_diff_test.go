package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestRedactedDiffOmitsUnchangedLinesBetweenLargeEdits(t *testing.T) {
	const unchanged = "\"token\": \"sk-secret\",\n"
	var added strings.Builder
	for i := range 120 {
		fmt.Fprintf(&added, "\"key%d\": %d,\n", i, i)
	}
	diff := formatRedactedDiff("settings.json", []byte(unchanged), []byte(added.String()+unchanged+added.String()))
	if strings.Contains(diff, "sk-secret") || strings.Count(diff, "+\"key") != 240 {
		t.Errorf("got the diff below, expected only the 240 added lines\n%s", diff)
	}
}
