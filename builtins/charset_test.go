package builtins

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"
)

func TestFindCharsetAgreesWithHTMLIndex(t *testing.T) {
	labels := `ISO-8859-1 iso8859-1 latin1 l1 ascii US-ASCII latin2 l2 iso-8859-2 iso-8859-5 iso-8859-7 iso-8859-9 latin5 iso-8859-11 tis-620
		iso-8859-15 windows-874 windows-1250 cp1251 windows-1252 windows-1258 koi8-r koi8-u ibm866 cp866 macintosh Shift_JIS sjis x-sjis ms932
		windows-31j euc-jp iso-2022-jp gb2312 x-gbk gbk gb18030 big5 big5-hkscs euc-kr ks_c_5601-1987 windows-949 utf-16 utf-16le utf-16be`
	for label := range strings.FieldsSeq(labels) {
		expected, err := htmlindex.Get(label)
		if actual := findCharset(label); err != nil || fmt.Sprint(actual) != fmt.Sprint(expected) {
			t.Errorf("findCharset(%q) = %v, expected %v (%v)", label, actual, expected, err)
		}
	}
	for _, label := range []string{"", "utf-8", "binary"} {
		if actual := findCharset(label); actual != nil {
			t.Errorf("findCharset(%q) = %v, expected nil", label, actual)
		}
	}
}
