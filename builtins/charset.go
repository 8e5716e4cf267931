package builtins

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
)

// findCharset returns the encoding that browsers use for a charset label, or nil for UTF-8 and for an unknown
// label. It replaces htmlindex.Get, because the initialization of that package and its imports adds 3% to the run
// time of every hook process.
func findCharset(label string) encoding.Encoding {
	name := normalizeCharsetName(label)
	if number, ok := strings.CutPrefix(name, "cp125"); ok {
		name = "windows125" + number
	}
	switch name {
	case "iso88591", "latin1", "l1", "ascii", "usascii":
		return charmap.Windows1252
	case "latin2", "l2":
		return charmap.ISO8859_2
	case "iso88599", "latin5":
		return charmap.Windows1254
	case "iso885911", "tis620":
		return charmap.Windows874
	case "ibm866", "cp866":
		return charmap.CodePage866
	case "sjis", "xsjis", "ms932", "windows31j":
		return japanese.ShiftJIS
	case "gb2312", "xgbk":
		return simplifiedchinese.GBK
	case "big5hkscs":
		return traditionalchinese.Big5
	case "ksc56011987", "windows949":
		return korean.EUCKR
	case "utf16", "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	for _, charset := range slices.Concat(charmap.All, japanese.All, korean.All, simplifiedchinese.All, traditionalchinese.All) {
		if normalizeCharsetName(fmt.Sprint(charset)) == name {
			return charset
		}
	}
	return nil
}

func normalizeCharsetName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" -_", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
