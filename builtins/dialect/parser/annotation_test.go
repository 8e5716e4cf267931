package parser_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/syntax"
	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A generatedSource is a random source file, with and without its annotations.
type generatedSource struct {
	annotated, plain      strings.Builder
	identifiers           []string // "name@line:col" of each identifier outside an annotation
	annotationIdentifiers []string // the same, for identifiers inside an annotation
}

func (s *generatedSource) writeBoth(text string) {
	s.annotated.WriteString(text)
	s.plain.WriteString(text)
}

func (s *generatedSource) formatAtCursor(name string) string {
	lines := strings.Split(s.annotated.String(), "\n")
	return fmt.Sprintf("%s@%d:%d", name, len(lines), len([]rune(lines[len(lines)-1]))+1)
}

func (s *generatedSource) writeIdentifier(name string) {
	s.identifiers = append(s.identifiers, s.formatAtCursor(name))
	s.writeBoth(name)
}

func generateSource(t *rapid.T) *generatedSource {
	s := new(generatedSource)
	drawString := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }
	drawWhitespace := func() string { return drawString("", " ", "\t", "\n", " # é: ') ->\n  ", "\\\n") }
	drawConstant := func() string {
		return drawString("1", `"é:,)"`, `'\''`, `r"\"#"`, "'''a\n'ü' def f(a: b)'''", "{1: 2}", "[1,]", "(3,)", "[1][:1]", "lambda: 0")
	}
	writeAnnotation := func(introducer, whitespace string) {
		if rapid.Bool().Draw(t, "annotated") {
			s.annotated.WriteString(introducer + whitespace)
			s.annotationIdentifiers = append(s.annotationIdentifiers, s.formatAtCursor("Tÿpe"))
			s.annotated.WriteString("Tÿpe" + drawString("", "["+drawWhitespace()+drawConstant()+drawString("", ",")+drawWhitespace()+"]", " | 1"))
		}
	}
	for range rapid.IntRange(1, 3).Draw(t, "defs") {
		s.writeBoth(drawString("", "# def f(a: b):\n", drawConstant()+"\n") + "def ")
		s.writeIdentifier("f")
		s.writeBoth("(")
		for i := range rapid.IntRange(0, 3).Draw(t, "params") {
			star := drawString("", "", "*", "**")
			s.writeBoth(drawWhitespace() + star)
			s.writeIdentifier(fmt.Sprint("é", i))
			writeAnnotation(drawWhitespace()+":", drawWhitespace())
			if star == "" {
				s.writeBoth(drawString("", " = "+drawConstant()))
			}
			s.writeBoth(drawWhitespace() + ",")
		}
		s.writeBoth(drawWhitespace() + ")")
		writeAnnotation(drawString("", " ", " \\\n ")+"->", drawString("", " ", "\\\n"))
		s.writeBoth(drawString(": ", ":\n\t", " : # ->\n  "))
		s.writeIdentifier("body")
		s.writeBoth("\n")
	}
	return s
}

func listIdentifiers(n syntax.Node) (names []string) {
	syntax.Walk(n, func(n syntax.Node) bool {
		if id, ok := n.(*syntax.Ident); ok {
			names = append(names, fmt.Sprintf("%s@%d:%d", id.Name, id.NamePos.Line, id.NamePos.Col))
		}
		return true
	})
	return names
}

func TestAnnotationsKeepPositions(t *testing.T) {
	samples, seeds := rapid.Custom(generateSource), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		s := samples.Example(seeds.Int())
		compareWithLibrary(t, s.plain.String())

		source := s.annotated.String()
		file := parser.Parse("a.star", []byte(source), parser.Options{})
		if len(file.Diagnostics) > 0 {
			t.Fatalf("%q: %+v", source, file.Diagnostics)
		}
		var annotationIdentifiers []string
		for _, stmt := range file.Tree.Stmts {
			def, _ := stmt.(*syntax.DefStmt)
			for _, annotation := range file.Annotations[def] {
				annotationIdentifiers = append(annotationIdentifiers, listIdentifiers(annotation.Type)...)
			}
		}
		if actual := listIdentifiers(file.Tree); !slices.Equal(actual, s.identifiers) || !slices.Equal(annotationIdentifiers, s.annotationIdentifiers) {
			t.Fatalf("%q:\n got %v and %v\nexpected %v and %v", source, actual, annotationIdentifiers, s.identifiers, s.annotationIdentifiers)
		}
	}
}
