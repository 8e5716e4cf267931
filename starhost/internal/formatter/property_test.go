package formatter_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/starhost/internal/formatter"
)

func parseSource(source string) *parser.File {
	return parser.Parse("a.star", []byte(source), parser.Options{})
}

func mustFormat(t *testing.T, source string) string {
	t.Helper()
	formatted, err := formatter.FormatSource("a.star", []byte(source))
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	return string(formatted)
}

// formatAndVerify returns the formatted source, and checks the properties that hold for every source that parses.
func formatAndVerify(t *testing.T, source string) string {
	t.Helper()
	formatted := mustFormat(t, source)
	before, after := parseSource(source), parseSource(formatted)
	expectEqual := func(property string, actual, expected any) {
		t.Helper()
		if !reflect.DeepEqual(actual, expected) {
			t.Fatalf("%s of %q, formatted as %q:\ngot      %#v\nexpected %#v", property, source, formatted, actual, expected)
		}
	}
	expectEqual("second formatting", mustFormat(t, formatted), formatted)
	expectEqual("tokens and comments", listTokensAndComments(after), listTokensAndComments(before))
	expectEqual("tree", describeTree(after), describeTree(before))
	expectEqual("byte order mark", strings.HasPrefix(formatted, fsutil.BOM), strings.HasPrefix(source, fsutil.BOM))
	if after.Text != "" {
		lineEnding := parser.DetectLineEnding([]byte(source))
		expectEqual("line endings", fsutil.TrimBOM(formatted), strings.ReplaceAll(strings.TrimSpace(after.Text)+"\n", "\n", lineEnding))
	}
	return formatted
}

// listTokensAndComments describes the tokens and comments of file in order, and marks each that starts a line.
func listTokensAndComments(file *parser.File) (descriptions []string) {
	tokens := slices.DeleteFunc(slices.Concat(file.Tokens, file.Comments), func(token parser.Token) bool {
		return token.Kind == syntax.NEWLINE || token.Start == token.End // describeTree covers the layout tokens
	})
	slices.SortFunc(tokens, func(a, b parser.Token) int { return int(a.Start - b.Start) })
	for i, token := range tokens {
		startsLine := i == 0 || strings.Contains(file.Text[tokens[i-1].End:token.Start], "\n")
		descriptions = append(descriptions, fmt.Sprint(startsLine, " ", strings.TrimRightFunc(file.GetTokenText(token), unicode.IsSpace)))
	}
	return descriptions
}

// describeTree returns the nodes and annotations of file, without their positions.
func describeTree(file *parser.File) string {
	var out strings.Builder
	var describeValue func(reflect.Value)
	describeValue = func(value reflect.Value) {
		if !value.IsValid() {
			out.WriteString("nil ")
			return
		}
		switch node := value.Interface().(type) {
		case syntax.Position:
			return
		case syntax.Literal:
			fmt.Fprintf(&out, "%s(%q) ", node.Token, fmt.Sprint(node.Value))
			return
		case *syntax.DefStmt:
			describeValue(reflect.ValueOf(file.Annotations[node]))
		}
		out.WriteString("{")
		switch value.Kind() {
		case reflect.Pointer, reflect.Interface:
			describeValue(value.Elem())
		case reflect.Slice:
			for _, element := range value.Seq2() {
				describeValue(element)
			}
		case reflect.Struct:
			out.WriteString(value.Type().Name())
			for field, fieldValue := range value.Fields() {
				if field.IsExported() {
					describeValue(fieldValue)
				}
			}
		default:
			fmt.Fprint(&out, value.Interface())
		}
		out.WriteString("}")
	}
	describeValue(reflect.ValueOf(file.Tree.Stmts))
	return out.String()
}

// verifyPerturbations checks the properties for source, and for random variants of it with the same tree.
func verifyPerturbations(t *testing.T, random *rand.Rand, source string) {
	t.Helper()
	formatted, file := formatAndVerify(t, source), parseSource(source)
	perturbed := perturbLayout(random, file)
	if formatAndVerify(t, perturbed); describeTree(parseSource(perturbed)) != describeTree(file) {
		t.Fatalf("the variant %q has a different tree than %q", perturbed, source)
	}
	if respaced := perturbSpacing(random, file); mustFormat(t, respaced) != parseSource(formatted).Text {
		t.Fatalf("%q: got %q, expected %q", respaced, mustFormat(t, respaced), formatted)
	}
}

func TestPropertiesOfProjectFiles(t *testing.T) {
	random, fileCount := rand.New(rand.NewPCG(1, 2)), 0
	err := filepath.WalkDir("../../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".star" {
			return err
		}
		source, err := os.ReadFile(path)
		if err == nil && len(parseSource(string(source)).Diagnostics) == 0 {
			fileCount++
			verifyPerturbations(t, random, string(source))
		}
		return err
	})
	if err != nil || fileCount < 50 {
		t.Fatalf("checked %d files with the error %v, expected at least 50 files", fileCount, err)
	}
}

func TestPropertiesOfGeneratedPrograms(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		verifyPerturbations(t, random, generateBlock(random, 0))
	}
}

func FuzzFormatSource(f *testing.F) {
	for _, c := range goldenCases {
		f.Add(c.source, uint64(0))
	}
	f.Fuzz(func(t *testing.T, source string, seed uint64) {
		if len(parseSource(source).Diagnostics) == 0 {
			verifyPerturbations(t, rand.New(rand.NewPCG(seed, 0)), source)
		} else if _, err := formatter.FormatSource("a.star", []byte(source)); err == nil {
			t.Fatalf("%q: got no error, expected the parser's diagnostic", source)
		}
	})
}
