package dialect

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

var casefoldSignature = DeclareSignature(`() -> str`)

// foldStringCase implements casefold, Unicode's full case folding. It does not use golang.org/x/text/cases,
// whose initialization would add about 0.25 ms to the start of every process.
func foldStringCase(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if err := unpackNamedArgs(m.name, casefoldSignature, args, kwargs); err != nil {
		return nil, err
	}
	var folded strings.Builder
	folded.Grow(len(m.getText()))
	for _, r := range m.getText() {
		if writeFoldedRune(&folded, r); folded.Len() > m.limits.Value {
			return nil, newTooLargeError("result of casefold", *m.limits)
		}
	}
	return starlark.String(folded.String()), nil
}

func writeFoldedRune(folded *strings.Builder, r rune) {
	const dotlessI = 'ı'
	if r < utf8.RuneSelf || r == dotlessI {
		folded.WriteRune(unicode.ToLower(r))
	} else if i, found := slices.BinarySearchFunc(expandingFolds, r, func(fold caseFold, r rune) int { return cmp.Compare(fold.source, r) }); found {
		folded.WriteString(expandingFolds[i].result)
	} else if unicode.Is(unicode.Cherokee, r) { // the only script that folds to upper case
		folded.WriteRune(unicode.ToUpper(r))
	} else {
		folded.WriteRune(unicode.ToLower(unicode.ToUpper(r)))
	}
}

type caseFold struct {
	source rune
	result string
}

// expandingFolds holds the mappings with status F in Unicode's CaseFolding.txt, sorted by source.
var expandingFolds = []caseFold{
	{0x00df, "ss"}, {0x0130, "i\u0307"}, {0x0149, "\u02bcn"}, {0x01f0, "j\u030c"},
	{0x0390, "\u03b9\u0308\u0301"}, {0x03b0, "\u03c5\u0308\u0301"}, {0x0587, "\u0565\u0582"}, {0x1e96, "h\u0331"},
	{0x1e97, "t\u0308"}, {0x1e98, "w\u030a"}, {0x1e99, "y\u030a"}, {0x1e9a, "a\u02be"},
	{0x1e9e, "ss"}, {0x1f50, "\u03c5\u0313"}, {0x1f52, "\u03c5\u0313\u0300"}, {0x1f54, "\u03c5\u0313\u0301"},
	{0x1f56, "\u03c5\u0313\u0342"}, {0x1f80, "\u1f00\u03b9"}, {0x1f81, "\u1f01\u03b9"}, {0x1f82, "\u1f02\u03b9"},
	{0x1f83, "\u1f03\u03b9"}, {0x1f84, "\u1f04\u03b9"}, {0x1f85, "\u1f05\u03b9"}, {0x1f86, "\u1f06\u03b9"},
	{0x1f87, "\u1f07\u03b9"}, {0x1f88, "\u1f00\u03b9"}, {0x1f89, "\u1f01\u03b9"}, {0x1f8a, "\u1f02\u03b9"},
	{0x1f8b, "\u1f03\u03b9"}, {0x1f8c, "\u1f04\u03b9"}, {0x1f8d, "\u1f05\u03b9"}, {0x1f8e, "\u1f06\u03b9"},
	{0x1f8f, "\u1f07\u03b9"}, {0x1f90, "\u1f20\u03b9"}, {0x1f91, "\u1f21\u03b9"}, {0x1f92, "\u1f22\u03b9"},
	{0x1f93, "\u1f23\u03b9"}, {0x1f94, "\u1f24\u03b9"}, {0x1f95, "\u1f25\u03b9"}, {0x1f96, "\u1f26\u03b9"},
	{0x1f97, "\u1f27\u03b9"}, {0x1f98, "\u1f20\u03b9"}, {0x1f99, "\u1f21\u03b9"}, {0x1f9a, "\u1f22\u03b9"},
	{0x1f9b, "\u1f23\u03b9"}, {0x1f9c, "\u1f24\u03b9"}, {0x1f9d, "\u1f25\u03b9"}, {0x1f9e, "\u1f26\u03b9"},
	{0x1f9f, "\u1f27\u03b9"}, {0x1fa0, "\u1f60\u03b9"}, {0x1fa1, "\u1f61\u03b9"}, {0x1fa2, "\u1f62\u03b9"},
	{0x1fa3, "\u1f63\u03b9"}, {0x1fa4, "\u1f64\u03b9"}, {0x1fa5, "\u1f65\u03b9"}, {0x1fa6, "\u1f66\u03b9"},
	{0x1fa7, "\u1f67\u03b9"}, {0x1fa8, "\u1f60\u03b9"}, {0x1fa9, "\u1f61\u03b9"}, {0x1faa, "\u1f62\u03b9"},
	{0x1fab, "\u1f63\u03b9"}, {0x1fac, "\u1f64\u03b9"}, {0x1fad, "\u1f65\u03b9"}, {0x1fae, "\u1f66\u03b9"},
	{0x1faf, "\u1f67\u03b9"}, {0x1fb2, "\u1f70\u03b9"}, {0x1fb3, "\u03b1\u03b9"}, {0x1fb4, "\u03ac\u03b9"},
	{0x1fb6, "\u03b1\u0342"}, {0x1fb7, "\u03b1\u0342\u03b9"}, {0x1fbc, "\u03b1\u03b9"}, {0x1fc2, "\u1f74\u03b9"},
	{0x1fc3, "\u03b7\u03b9"}, {0x1fc4, "\u03ae\u03b9"}, {0x1fc6, "\u03b7\u0342"}, {0x1fc7, "\u03b7\u0342\u03b9"},
	{0x1fcc, "\u03b7\u03b9"}, {0x1fd2, "\u03b9\u0308\u0300"}, {0x1fd3, "\u03b9\u0308\u0301"}, {0x1fd6, "\u03b9\u0342"},
	{0x1fd7, "\u03b9\u0308\u0342"}, {0x1fe2, "\u03c5\u0308\u0300"}, {0x1fe3, "\u03c5\u0308\u0301"}, {0x1fe4, "\u03c1\u0313"},
	{0x1fe6, "\u03c5\u0342"}, {0x1fe7, "\u03c5\u0308\u0342"}, {0x1ff2, "\u1f7c\u03b9"}, {0x1ff3, "\u03c9\u03b9"},
	{0x1ff4, "\u03ce\u03b9"}, {0x1ff6, "\u03c9\u0342"}, {0x1ff7, "\u03c9\u0342\u03b9"}, {0x1ffc, "\u03c9\u03b9"},
	{0xfb00, "ff"}, {0xfb01, "fi"}, {0xfb02, "fl"}, {0xfb03, "ffi"},
	{0xfb04, "ffl"}, {0xfb05, "st"}, {0xfb06, "st"}, {0xfb13, "\u0574\u0576"},
	{0xfb14, "\u0574\u0565"}, {0xfb15, "\u0574\u056b"}, {0xfb16, "\u057e\u0576"}, {0xfb17, "\u0574\u056d"},
}
