package builtins

import (
	"testing"

	"go.starlark.net/starlark"
)

func FuzzCursor(f *testing.F) {
	f.Add("c", "null", uint64(0))
	f.Add(encodeCursor(50, []byte("1")), "1", uint64(1<<63))
	f.Fuzz(func(t *testing.T, text, key string, offset uint64) {
		cursor := starlark.String(encodeCursor(offset, []byte(key)))
		if actual, ok := decodeCursor(cursor, []byte(key)); !ok || actual != offset {
			t.Fatalf("decodeCursor(%s) = %d, %v, expected %d", cursor, actual, ok, offset)
		}
		if _, ok := decodeCursor(cursor, []byte(key+"x")); ok {
			t.Fatalf("cursor %s was accepted with a different key", cursor)
		}
		if actual, ok := decodeCursor(starlark.String(text), []byte(key)); ok && text != "" && text != encodeCursor(actual, []byte(key)) {
			t.Fatalf("invalid cursor %q was accepted", text)
		}
	})
}
