package stdlib

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"hash"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func newHashlibModule() *contract.Module {
	return &contract.Module{
		Name: "hashlib",
		Doc: "Hashes of a string or bytes, as in hashlib.sha256(text).hexdigest().\n\n" +
			"A hash has the methods hexdigest(), digest() and update(data), and the fields name and digest_size.\n" +
			"digest() returns bytes.",
		Members: []contract.Member{
			newHashFunction("md5", "Return a new MD5 hash. MD5 is suitable for checksums, but not for security.", md5.New),
			newHashFunction("sha1", "Return a new SHA-1 hash. SHA-1 is suitable for checksums, but not for security.", sha1.New),
			newHashFunction("sha256", "Return a new SHA-256 hash.", sha256.New),
			newHashFunction("sha512", "Return a new SHA-512 hash.", sha512.New),
		},
	}
}

func newHashFunction(name, doc string, newHash func() hash.Hash) contract.Member {
	return newFunction(name, `(data: str | bytes = "", usedforsecurity: bool = True) -> hashlib.Hash`, doc, func(call contract.BuiltinCall) (starlark.Value, error) {
		var input stringOrBytes
		var usedForSecurity bool
		if err := call.UnpackArgs(&input, &usedForSecurity); err != nil {
			return nil, err
		}
		hashObject := &hasher{name: name, state: newHash()}
		hashObject.state.Write([]byte(input))
		return hashObject, nil
	})
}

// A hasher is the hash object that hashlib's functions return. Once frozen, it is safe for concurrent use.
type hasher struct {
	name   string
	state  hash.Hash
	frozen bool
}

var _ starlark.HasAttrs = (*hasher)(nil)

func (h *hasher) String() string     { return "<" + h.name + " hash>" }
func (*hasher) Type() string         { return "hash" }
func (*hasher) Truth() starlark.Bool { return true }
func (*hasher) Hash() (uint32, error) {
	return 0, errors.New("unhashable type: hash; use its hexdigest()")
}

func (h *hasher) Freeze() {
	if !h.frozen {
		h.frozen = true
	}
}

var hashAttributes = contract.Attributes[*hasher]{
	{
		Name: "hexdigest", Signature: dialect.DeclareSignature("() -> str"), Doc: "Return the digest as hexadecimal digits.",
		Call: func(h *hasher, call contract.BuiltinCall) (starlark.Value, error) {
			return starlark.String(hex.EncodeToString(h.state.Sum(nil))), call.UnpackArgs()
		},
	},
	{
		Name: "digest", Signature: dialect.DeclareSignature("() -> bytes"), Doc: "Return the digest as bytes.",
		Call: func(h *hasher, call contract.BuiltinCall) (starlark.Value, error) {
			return starlark.Bytes(h.state.Sum(nil)), call.UnpackArgs()
		},
	},
	{Name: "update", Signature: dialect.DeclareSignature("(data: str | bytes) -> None"), Doc: "Append data to the input.", Call: (*hasher).updateHash},
	{Name: "name", Type: "str", Doc: "The name of the algorithm.", Get: func(h *hasher) starlark.Value { return starlark.String(h.name) }},
	{Name: "digest_size", Type: "int", Doc: "The size of the digest in bytes.", Get: func(h *hasher) starlark.Value { return starlark.MakeInt(h.state.Size()) }},
}

func (h *hasher) Attr(name string) (starlark.Value, error) {
	return hashAttributes.GetValue(h, "", name), nil
}
func (*hasher) AttrNames() []string { return hashAttributes.ListNames() }

func (h *hasher) updateHash(call contract.BuiltinCall) (starlark.Value, error) {
	var input stringOrBytes
	if err := call.UnpackArgs(&input); err != nil {
		return nil, err
	}
	if h.frozen {
		return nil, call.WrapError(errors.New("cannot update a frozen hash; create the hash inside the function"))
	}
	h.state.Write([]byte(input))
	return starlark.None, nil
}
