package install

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A backup is a diff from a file after installation and uninstallation to the original file.
// The two differ only in whitespace and empty containers.
type backup struct {
	Digest string     `json:"digest"` // the SHA-256 of the content that Edits applies to
	Edits  []byteEdit `json:"edits"`
}

// A byteEdit replaces the bytes in the range [Start, End) with Text.
type byteEdit struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  []byte `json:"text"`
}

func computeDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// newBackup returns the encoded backup that converts stripped to original, or nil if original is nil.
func newBackup(stripped, original []byte) []byte {
	if original == nil {
		return nil
	}
	result := backup{Digest: computeDigest(stripped)}
	for _, difference := range lcs.DiffBytes(stripped, original) {
		result.Edits = append(result.Edits, byteEdit{difference.Start, difference.End, original[difference.ReplStart:difference.ReplEnd]})
	}
	data, _ := json.Marshal(result) // strings, bytes and ints always marshal
	return data
}

// restoreBackup applies the encoded backup in data to stripped. It returns stripped unchanged
// if the backup is corrupt or was computed for different content.
func restoreBackup(stripped, data []byte) []byte {
	var decoded backup
	if json.Unmarshal(data, &decoded) != nil || decoded.Digest != computeDigest(stripped) {
		return stripped
	}
	original, offset := []byte{}, 0
	for _, edit := range decoded.Edits {
		if edit.Start < offset || edit.End < edit.Start || edit.End > len(stripped) {
			return stripped
		}
		original, offset = append(append(original, stripped[offset:edit.Start]...), edit.Text...), edit.End
	}
	return append(original, stripped[offset:]...)
}
