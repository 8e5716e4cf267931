package stdlib

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func newBase64Module() *contract.Module {
	signature := dialect.DeclareSignature("(s: str | bytes) -> str")
	return &contract.Module{
		Name: "base64",
		Doc: "Base64 encoding and decoding.\n\n" +
			"Each function takes a string or bytes and returns a string, so there is no need to call .encode() or .decode().\n" +
			"Decoding ignores line breaks, and padding is optional.",
		Members: []contract.Member{
			newFunctionWithSignature("b64encode", signature, "Encode s as base64.", newBase64Encoder(base64.StdEncoding)),
			newFunctionWithSignature("b64decode", signature, "Decode s from base64.", newBase64Decoder(base64.RawStdEncoding)),
			newFunctionWithSignature("urlsafe_b64encode", signature, "Encode s as URL-safe base64, which has - and _ instead of + and /.", newBase64Encoder(base64.URLEncoding)),
			newFunctionWithSignature("urlsafe_b64decode", signature, "Decode s from URL-safe base64, which has - and _ instead of + and /.", newBase64Decoder(base64.RawURLEncoding)),
			newFunctionWithSignature("encode", signature, "The same as b64encode.", newBase64Encoder(base64.StdEncoding)),
			newFunctionWithSignature("decode", signature, "The same as b64decode.", newBase64Decoder(base64.RawStdEncoding)),
		},
	}
}

func newBase64Encoder(encoding *base64.Encoding) builtinImpl {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		var input stringOrBytes
		if err := call.UnpackArgs(&input); err != nil {
			return nil, err
		}
		if err := newSizeBudget(call).reserveBytes(encoding.EncodedLen(len(input))); err != nil {
			return nil, err
		}
		return starlark.String(encoding.EncodeToString([]byte(input))), nil
	}
}

func newBase64Decoder(unpadded *base64.Encoding) builtinImpl {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		var input stringOrBytes
		if err := call.UnpackArgs(&input); err != nil {
			return nil, err
		}
		decoded, err := unpadded.DecodeString(strings.TrimRight(string(input), "= \t\r\n"))
		if offset, ok := errors.AsType[base64.CorruptInputError](err); ok {
			return nil, fmt.Errorf("invalid or incomplete base64 at offset %d", int(offset))
		}
		return starlark.String(decoded), err
	}
}
