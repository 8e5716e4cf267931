package builtins

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newContentMembers() []contract.Member {
	const mediaParams = "(data: str | bytes, mime_type: str = None) -> "
	const mediaDoc = " to return from a tool or a prompt, alone or in a list with strings and other content. `data` is bytes, or a base64 string."
	return []contract.Member{
		{
			Name: "link", Signature: dialect.DeclareSignature("(uri: str, name: str = None, description: str = None, mime_type: str = None) -> str"), Fn: wrapEffectBuiltin(0, addLink),
			Doc: "Adds a resource link to the result of the current call, and returns the URI.",
		},
		newRecordMember(addConstructor(extension.ImageType, mediaParams+"vis.Image", newMediaConstructor(extension.ImageType)), "An image"+mediaDoc),
		newRecordMember(addConstructor(extension.AudioType, mediaParams+"vis.Audio", newMediaConstructor(extension.AudioType)), "Audio"+mediaDoc),
		newRecordMember(addConstructor(extension.EmbeddedType, "(uri: str, content, mime_type: str = None) -> vis.Embedded", newEmbeddedResource),
			"The content of a resource, to return from a tool or a prompt. `content` is a string, bytes, or plain data, which is sent as JSON."),
		newRecordMember(extension.MessageType,
			"One message of a prompt. `role` is `user` or `assistant`. `content` is a string, a `vis.Image`, a `vis.Audio` or a `vis.Embedded`."),
	}
}

func (call *builtinCall) validateURI(uri string) error {
	if parsed, err := url.Parse(uri); err != nil || parsed.Scheme == "" {
		return fmt.Errorf("%s: got %q, expected a URI with a scheme, such as notes://today", call.Name, uri)
	}
	return nil
}

func addLink(call *builtinCall) (starlark.Value, error) {
	var link extension.Link
	err := call.UnpackArgs(&link.URI, &link.Name, &link.Description, &link.MIMEType)
	if err = cmp.Or(err, call.validateURI(link.URI)); err != nil {
		return nil, err
	}
	link.Name = cmp.Or(link.Name, link.URI)
	call.AddLink(link)
	return starlark.String(link.URI), nil
}

// addConstructor returns a copy of recordType that calls fn instead of the default constructor.
func addConstructor(recordType *contract.Type, signatureText string, fn func(*builtinCall) (starlark.Value, error)) *contract.Type {
	signature := dialect.DeclareSignature(signatureText)
	return recordType.WithConstructor(contract.NewBuiltin("vis."+recordType.String(), signature, wrapPureBuiltin(fn)), signature)
}

func newMediaConstructor(mediaType *contract.Type) func(*builtinCall) (starlark.Value, error) {
	return func(call *builtinCall) (starlark.Value, error) {
		var (
			content  starlark.Value
			decoded  bytesArg
			mimeType string
		)
		if err := call.UnpackArgs(&content, &mimeType); err != nil {
			return nil, err
		}
		err := decoded.Unpack(content)
		if text, ok := content.(starlark.String); ok {
			decoded, err = base64.StdEncoding.DecodeString(string(text))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: for parameter data: expected bytes or a base64 string: %w", call.Name, err)
		}
		return mediaType.NewRecord(starlark.String(base64.StdEncoding.EncodeToString(decoded)), starlark.String(cmp.Or(mimeType, http.DetectContentType(decoded)))), nil
	}
}

func newEmbeddedResource(call *builtinCall) (starlark.Value, error) {
	var (
		uri, mimeType string
		content       starlark.Value
	)
	err := call.UnpackArgs(&uri, &content, &mimeType)
	if err = cmp.Or(err, call.validateURI(uri)); err != nil {
		return nil, err
	}
	if content, err = extension.CheckResource(contract.Any, content, call.GetLimits()); err != nil {
		return nil, call.WrapError(err)
	}
	return extension.NewEmbedded(uri, mimeType, content), nil
}
