package pyre_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/internal/pyre"
)

// FuzzMatchIteration checks that no pattern panics or returns a span outside the input, and that the
// matches equal those of package regexp where Python's and Go's syntax agree.
func FuzzMatchIteration(f *testing.F) {
	f.Add(`(?m)^a|\bb*(c)?`, "ab\nabc b", `\1`)
	f.Add(`(?P<x>\w+$)|[^\W\d]{,2}`, "é\nab\n", `\g<x>\n\0`)
	f.Add("(?x) a # b\n (?i:\\u00e9)\\Z|[]\\b[:alpha:]]", "aÉ", `\101`)
	f.Add(`x*?\B.|^`, "x\xffxx", ``)
	f.Fuzz(func(t *testing.T, source, text, replacement string) {
		p, err := pyre.CompilePattern(source, 0)
		if err != nil {
			return
		}
		template, _ := p.ParseTemplate(replacement) // an invalid template is empty
		var actual [][]int
		end := -1
		err = p.VisitMatches(text, 0, 0, func(m pyre.Match) error {
			if len(m) != 2*len(p.GroupNames) || m[0] < end {
				t.Fatalf("got the match %v after one that ends at %d", m, end)
			}
			for i := range p.GroupNames {
				m.GetGroup(text, i)
			}
			if m[1] > end { // Go omits an empty match directly after another match
				actual = append(actual, m)
			}
			end = m[1]
			return template.ExpandMatch(text, m, func(string) error { return nil })
		})
		syntaxDiffers := strings.ContainsAny(strings.NewReplacer(`\b`, "", `\B`, "").Replace(source), `\${`)
		if goRegexp, goErr := regexp.Compile(source); err == nil && goErr == nil && !syntaxDiffers && !strings.Contains(source, "[:") {
			if expected := goRegexp.FindAllStringSubmatchIndex(text, -1); !slices.EqualFunc(actual, expected, slices.Equal) {
				t.Errorf("got %v, expected %v", actual, expected)
			}
		}
	})
}
