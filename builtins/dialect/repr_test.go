package dialect_test

import (
	"testing"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

func TestContainerReprMatchesUpstream(t *testing.T) {
	const src = `
leaves = [0, -7, 1 << 70, "", "a b'~", '"', "\\", "\n", "\x7f", "é", "x" * 5000, 1.5, None, (1,), [], {}, list(range(2000))]
def main():
    return [[str([a, b]), repr({"k": a, 2: [b]})] for a in leaves for b in leaves]`
	actual, err := newTestHost(t, dialect.Limits{}).runMain(src)
	globals, upstreamErr := runUpstream(src + "\nexpected = main()")
	if err != nil || upstreamErr != nil || actual.String() != globals["expected"].String() {
		t.Errorf("the output differs from upstream; errors: %v, %v", err, upstreamErr)
	}
}
