package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

func TestColoredOutput(t *testing.T) {
	screen := &Screen{supportsEscapes: true, hasColor: true}
	for _, testCase := range [][2]string{
		{screen.FormatDiff("--- a\n@@ -1 @@\n-x\n+y\n z"), "<1>--- a<0>\n<36>@@ -1 @@<0>\n<31>-x<0>\n<32>+y<0>\n z\n"},
		{screen.FormatCode(`if x == "# 1": f(2) # why`, "python"), `<35>if<0> x == <32>"# 1"<0>: f(<33>2<0>)<2> # why<0>` + "\n"},
		{screen.FormatMarkdown("# A\n- `b*c*` **d** 2*3*4\n```\n# e\n```"), "<1>A<0>\n<2>• <0><36>b*c*<0> <1>d<0> 2*3*4\n  # e\n"},
		{screen.FormatTable([]string{"a"}, [][]string{{"日本", "x\ny"}}), "<1>a<0>\n<2>────<0>  <2>───<0>\n日本  x y\n"},
		{screen.FormatProgress("", 9, 3), strings.Repeat("█", 24) + " 100%"},
	} {
		if expected := strings.NewReplacer("<", "\x1b[", ">", "m").Replace(testCase[1]); testCase[0] != expected {
			t.Errorf("got %q, expected %q", testCase[0], expected)
		}
	}
}

func TestFormatExcerptKeepsCaretColumnOfLongLine(t *testing.T) {
	line, offset := new(Screen).formatExcerpt(strings.Repeat("好", 500)+"!"+strings.Repeat("x", 500), 501)
	if prefix, _, found := strings.Cut(line, "!"); !found || uniseg.StringWidth(prefix) != offset || uniseg.StringWidth(line) > 160 {
		t.Errorf("got %q with caret offset %d, expected the caret at \"!\" and at most 160 columns", line, offset)
	}
}

func FuzzFormattersEscapeControlCharacters(f *testing.F) {
	for _, seed := range []string{"\x1b[2J", "a\rb\r\n", "\u009b1m\x7f", "\x9b", "\u202eabc", "```\x1b\n\a", "- **\b**"} {
		f.Add(seed)
	}
	screen := &Screen{supportsEscapes: true}
	f.Fuzz(func(t *testing.T, text string) {
		excerpt, _ := screen.formatExcerpt(text, 2)
		output := screen.FormatMarkdown(text) + screen.FormatCode(text, text) + screen.FormatDiff(text) + screen.FormatLabeledLine(Red, text, text) + screen.FormatProgress(text, 1, 2) +
			screen.FormatTable([]string{text}, [][]string{{text}}) + excerpt + strings.Join(screen.formatTaskLines(Task{Title: text, Lines: []string{text}}, 20), "")
		if !utf8.ValidString(output) || strings.ContainsAny(output, "\x1b\r\a\b\x7f\u009b\u202e") {
			t.Errorf("got %q, expected valid UTF-8 without control characters", output)
		}
		var decoded string
		encoded, _ := json.Marshal(text)
		if err := json.Unmarshal([]byte(SanitizeText(string(encoded))), &decoded); err != nil || utf8.ValidString(text) && decoded != text {
			t.Errorf("decoding the sanitized JSON of %q: got %q and error %v, expected the input", text, decoded, err)
		}
	})
}
