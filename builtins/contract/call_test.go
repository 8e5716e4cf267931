package contract_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func TestWrapErrorAddsPrefixOnce(t *testing.T) {
	call, otherCall := contract.BuiltinCall{Name: "read", Signature: dialect.DeclareSignature("(path: str)")}, contract.BuiltinCall{Name: "copy"}
	var path string
	for expected, err := range map[string]error{
		"read: missing argument for path": call.UnpackArgs(&path),
		"read: file does not exist":       call.WrapError(fs.ErrNotExist),
		"read: copy: file does not exist": otherCall.WrapError(fs.ErrNotExist),
		"read: readme.txt is empty":       errors.New("readme.txt is empty"),
	} {
		if actual := call.WrapError(err); actual.Error() != expected || !errors.Is(actual, err) {
			t.Errorf("WrapError(%q) = %q, expected %q wrapping the argument", err, actual, expected)
		}
	}
	if err := call.WrapError(nil); err != nil {
		t.Errorf("WrapError(nil) = %v, expected nil", err)
	}
}
