package formatter_test

import (
	"math/rand/v2"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/fsutil"
)

func chooseString(random *rand.Rand, choices ...string) string {
	return choices[random.IntN(len(choices))]
}

// expandTemplate replaces each $ in template with a random expression of at most maxDepth levels.
func expandTemplate(random *rand.Rand, template string, maxDepth int) string {
	parts := strings.Split(template, "$")
	for i := range parts[1:] {
		parts[i] += generateExpression(random, random.IntN(maxDepth+1))
	}
	return strings.Join(parts, "")
}

func generateExpression(random *rand.Rand, depth int) string {
	if depth == 0 {
		return chooseString(random, "a", "é", "e3", "1", "0", "1.", ".5", "1e3", "0x1F", `"# s "`, `r'\d'`, `b"b"`, `f"{ a!r:>{b}}"`, "'''a \n\n\n\tb'''")
	}
	return expandTemplate(random, chooseString(random,
		"$ + $", "$ - $", "$ * $", "$ // $", "$ << $", "$ | $", "($ < $)", "($ not in $)", "$ and $", "(not $)", "- $", "+ $", "~ $",
		"$ .e3", "$($, k = $, *$, **$)", "$()", "$[$]", "$[$:$]", "$[::$]", "$[$:]", "$[lambda: $:$]", "($,)", "[$, $,]", "{$: $}", "[]",
		"[$ for a, b in $ if $]", "{$: lambda: $ for a in $}", "($ if $ else $)", "(lambda a, b = $, *c, **d: $)",
	), depth-1)
}

// generateBlock returns random statements, indented by one space for each of depth enclosing blocks.
func generateBlock(random *rand.Rand, depth int) string {
	var out strings.Builder
	writeLine := func(templates ...string) {
		out.WriteString(strings.Repeat(" ", depth) + expandTemplate(random, chooseString(random, templates...), 3) + "\n")
	}
	for range 1 + random.IntN(3) {
		switch choice := random.IntN(2 + 2*depth); {
		case choice > 0:
			writeLine("$", "a = $", "a, b = $, $", "a -= $", "return $", "pass; $;", "if $: $", "load('a', b = 'c')")
		case random.IntN(2) == 0:
			writeLine("def f(a: $, *, b: $ = $, **c) -> $:", "def f(*a):", "for a, b in $:", "while $:")
			out.WriteString(generateBlock(random, depth+1))
		default:
			for _, header := range []string{"if $:", "elif $:", "else:"} {
				writeLine(header)
				out.WriteString(generateBlock(random, depth+1))
			}
		}
	}
	return out.String()
}

func generateSpaces(random *rand.Rand) string {
	return chooseString(random, " ", " ", "  ", "\t", "         ")
}

// generateLineBreak returns the end of a line, followed by any number of blank lines and comment lines.
func generateLineBreak(random *rand.Rand) string {
	text := chooseString(random, "", "", generateSpaces(random)) + chooseString(random, "", "", "#", "# c \t", `# "(\`) + "\n"
	if random.IntN(3) == 0 {
		text += generateLineBreak(random)
	}
	return text
}

// perturbLayout returns the tokens of file with random indentation, spacing, line breaks, comments and line endings.
func perturbLayout(random *rand.Rand, file *parser.File) string {
	var out strings.Builder
	out.WriteString(chooseString(random, "", fsutil.BOM) + chooseString(random, "", generateLineBreak(random)))
	indents, bracketDepth, isAtLineStart := []string{""}, 0, true
	for _, token := range file.Tokens {
		text := file.GetTokenText(token)
		switch {
		case token.Kind == syntax.EOF:
		case token.Kind == syntax.INDENT:
			indents = append(indents, indents[len(indents)-1]+generateSpaces(random))
		case token.Kind == syntax.OUTDENT:
			indents = indents[:len(indents)-1]
		case token.Kind == syntax.NEWLINE:
			out.WriteString(generateLineBreak(random))
			isAtLineStart = true
		case isAtLineStart:
			out.WriteString(indents[len(indents)-1] + text)
			isAtLineStart = false
		case bracketDepth > 0 && random.IntN(6) == 0:
			out.WriteString(generateLineBreak(random) + chooseString(random, "", generateSpaces(random)) + text)
		case random.IntN(20) == 0:
			out.WriteString("\\\n" + chooseString(random, "", generateSpaces(random)) + text)
		default:
			out.WriteString(generateSpaces(random) + text)
		}
		switch text {
		case "(", "[", "{":
			bracketDepth++
		case ")", "]", "}":
			bracketDepth--
		}
	}
	return strings.ReplaceAll(strings.TrimSuffix(out.String(), chooseString(random, "", "\n")), "\n", chooseString(random, "\n", "\r\n", "\r"))
}

// perturbSpacing returns the text of file with additional spaces after tokens, which do not change the formatted text.
func perturbSpacing(random *rand.Rand, file *parser.File) string {
	var out strings.Builder
	offset := int32(0)
	for _, token := range file.Tokens {
		if token.Kind != syntax.NEWLINE && token.Start < token.End {
			out.WriteString(file.Text[offset:token.End] + chooseString(random, "", generateSpaces(random)))
			offset = token.End
		}
	}
	return out.String() + file.Text[offset:]
}
