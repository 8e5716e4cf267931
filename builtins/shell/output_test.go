package shell

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTruncationKeepsHeadAndTail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 60).Draw(t, "limit")
		truncate := func(text string) string {
			if n := len(text) - limit; n > 0 {
				text = fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", text[:limit/2], n, text[limit/2+n:])
			}
			return strings.ToValidUTF8(text, "\uFFFD")
		}
		o := outputCollector{limit: limit}
		var streams [2]string
		var writes []string
		for _, text := range rapid.SliceOf(rapid.StringN(1, 40, -1)).Draw(t, "writes") {
			stream := rapid.IntRange(0, 1).Draw(t, "stream")
			o.writeStream(stream, []byte(text))
			streams[stream] += text
			writes = append(writes, text)
			if combined := strings.Join(writes, ""); o.getCombinedOutput() != truncate(combined) {
				t.Fatalf("got logs %q, expected %q", o.getCombinedOutput(), truncate(combined))
			}
		}
		var actual Result
		o.fillResult(&actual)
		combined := strings.Join(writes, "")
		expected := Result{Stdout: truncate(streams[0]), Stderr: truncate(streams[1]), Out: truncate(combined), Truncated: len(combined) > limit}
		if actual != expected {
			t.Fatalf("got %#v, expected %#v", actual, expected)
		}
	})
}
