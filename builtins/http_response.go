package builtins

import (
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// readResponse reads the body of resp, which came from host, and returns the value that a script sees.
func readResponse(resp *http.Response, host string, limits dialect.Limits) (starlark.Value, error) {
	var buffer strings.Builder
	if _, err := io.Copy(&buffer, io.LimitReader(resp.Body, int64(limits.Value)+1)); err != nil {
		return nil, err
	}
	body := buffer.String()
	text, err := decodeBody(body, resp.Header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	if max(len(body), len(text)) > limits.Value {
		return nil, fmt.Errorf("%w: the response from %s is larger than %s", dialect.ErrLimit, host, dialect.FormatByteSize(limits.Value))
	}
	ok := resp.StatusCode >= 200 && resp.StatusCode < 300
	return responseType.GetType().WithMethods(listResponseMethods(resp.StatusCode, body, text)).
		NewRecord(starlark.MakeInt(resp.StatusCode), starlark.Bool(ok), newHeaders(resp.Header), starlark.String(text)), nil
}

// responseType has only fields that are plain data, so that a tool can return a response. bytes is therefore a method.
var responseType = &contract.ObjectType{
	Name: "vis.http.Response", RuntimeName: "response", Doc: "The response to an HTTP request.",
	Fields: []contract.ObjectField{
		{Name: "status", Type: "int", Doc: "The status code."},
		{Name: "ok", Type: "bool", Doc: "Whether the status code is from 200 to 299."},
		{Name: "headers", Type: "vis.http.Headers", Doc: "The headers."},
		{Name: "text", Type: "str", Doc: "The body, decoded from the charset that the response declares."},
	},
}

func listResponseMethods(status int, body, text string) []contract.Member {
	return []contract.Member{
		{
			Name: "json", Signature: dialect.DeclareSignature("()"), Doc: "Decodes the body as JSON.",
			Fn: func(call contract.BuiltinCall) (starlark.Value, error) {
				value, err := contract.ParseJSON(text, call.GetLimits())
				if err != nil {
					return nil, fmt.Errorf("the response, with status %d, is not JSON: %w", status, err)
				}
				return value, call.UnpackArgs()
			},
		},
		{
			Name: "bytes", Signature: dialect.DeclareSignature("() -> bytes"), Doc: "Returns the undecoded body.",
			Fn: func(call contract.BuiltinCall) (starlark.Value, error) {
				return starlark.Bytes(body), call.UnpackArgs()
			},
		},
	}
}

// decodeBody converts body to UTF-8 from the charset in contentType. It returns body
// unchanged if that charset is absent, unknown or UTF-8, so binary data stays intact.
func decodeBody(body, contentType string) (string, error) {
	_, params, _ := mime.ParseMediaType(contentType) // an invalid header declares no charset
	if charset := findCharset(params["charset"]); charset != nil {
		text, _, err := transform.String(unicode.BOMOverride(charset.NewDecoder()), body)
		return text, err
	}
	return body, nil
}

func newHeaders(header http.Header) starlark.Value {
	names := slices.Sorted(maps.Keys(header))
	values := make([]starlark.Value, len(names))
	for i, name := range names {
		names[i], values[i] = strings.ToLower(name), starlark.String(strings.Join(header[name], ", "))
	}
	return contract.NewObjectType("headers", names...).WithCaseInsensitiveFields().WithMethods(listHeaderMethods(header)).NewRecord(values...)
}

func listHeaderMethods(header http.Header) []contract.Member {
	return []contract.Member{{
		Name: "get_all", Signature: dialect.DeclareSignature("(name: str) -> list[str]"), Doc: "Returns each value of a repeated header.",
		Fn: func(call contract.BuiltinCall) (starlark.Value, error) {
			var name string
			err := call.UnpackArgs(&name)
			return contract.NewStringList(header.Values(name)), err
		},
	}}
}

func declareHeadersType() dialect.TypeDeclaration {
	declaration := contract.DeclareRecordLike("vis.http.Headers", "The headers of a response. Each is a field whose name is case-insensitive.", contract.DeclareMembers(listHeaderMethods(nil)))
	declaration.HasDynamicFields = true
	return declaration
}
