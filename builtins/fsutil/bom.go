package fsutil

// BOM is the byte order mark that some editors put at the start of a UTF-8 file.
const BOM = "\ufeff"

// TrimBOM returns text without a leading byte order mark.
func TrimBOM[Text ~string | ~[]byte](text Text) Text {
	if len(text) >= len(BOM) && string(text[:len(BOM)]) == BOM {
		return text[len(BOM):]
	}
	return text
}
