package extension

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// The record types that scripts build content from.
var (
	ImageType    = newMediaType("Image")
	AudioType    = newMediaType("Audio")
	EmbeddedType = contract.NewRecordType("Embedded", "A resource's content, as text or in base64.",
		newField("uri", contract.String, "The URI of the resource."),
		newField("text", newOptionalType(contract.String), "The content, if it is text."),
		newField("blob", newOptionalType(contract.String), "The content in base64, if it is binary."),
		newField("mime_type", contract.String, "The MIME type of the content."),
	).WithDeclaredName("vis.Embedded")
	MessageType = contract.NewRecordType("Message", "One message of a prompt.",
		newField("role", contract.NewLiteralType("user", "assistant"), "The author of the message."),
		newField("content", contract.NewUnionType(contract.String, ImageType, AudioType, EmbeddedType), "The content of the message."),
	).WithDeclaredName("vis.Message")
)

func newMediaType(name string) *contract.Type {
	return contract.NewRecordType(name, "Its data is in base64.",
		newField("data", contract.String, "The data in base64."), newField("mime_type", contract.String, "The MIME type of the data."),
	).WithDeclaredName("vis." + name)
}

// Content is a part of a result or of a prompt: text, an image, audio or an embedded resource.
type Content struct {
	// Type is "text", "image", "audio" or "resource".
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	// Data is in base64.
	Data     string `json:"data,omitempty"`
	MIMEType string `json:"mime_type,omitempty"`
	URI      string `json:"uri,omitempty"`
}

// ConvertContent converts the validated value v to Content. A value that is not a string, an
// image, audio or an embedded resource becomes JSON text.
func ConvertContent(v starlark.Value) Content {
	if record := EmbeddedType.AsRecord(v); record != nil {
		return Content{Type: "resource", URI: getStringField(record, "uri"), Text: getStringField(record, "text"), Data: getStringField(record, "blob"), MIMEType: getStringField(record, "mime_type")}
	}
	image, audio := ImageType.AsRecord(v), AudioType.AsRecord(v)
	record, kind := cmp.Or(image, audio), "image"
	if record == nil {
		return Content{Type: "text", Text: contract.FormatValue(v)}
	}
	if audio != nil {
		kind = "audio"
	}
	return Content{Type: kind, Data: getStringField(record, "data"), MIMEType: getStringField(record, "mime_type")}
}

// ToStarlark converts c to its Starlark representation.
func (c Content) ToStarlark() (starlark.Value, error) {
	data, mimeType := starlark.String(c.Data), starlark.String(c.MIMEType)
	switch {
	case c.Type == "image":
		return ImageType.NewRecord(data, mimeType), nil
	case c.Type == "audio":
		return AudioType.NewRecord(data, mimeType), nil
	case c.Type == "resource" && c.Data != "":
		return EmbeddedType.NewRecord(starlark.String(c.URI), starlark.None, data, mimeType), nil
	case c.Type == "resource":
		return NewEmbedded(c.URI, c.MIMEType, starlark.String(c.Text)), nil
	}
	return starlark.String(c.Text), ValidateEnum("Content.Type", c.Type, "text", "image", "audio", "resource")
}

// CheckResource is [contract.Type.ValidateValue] for a resource's content, which may also be bytes.
func CheckResource(t *contract.Type, v starlark.Value, limits dialect.Limits) (starlark.Value, error) {
	if _, ok := v.(starlark.Bytes); ok {
		return v, dialect.CheckSize(v, limits)
	}
	return t.ValidateValue("content", v, limits)
}

// NewEmbedded wraps the validated content of a resource in an Embedded record. If mimeType is
// empty, it is derived from the type of content.
func NewEmbedded(uri, mimeType string, content starlark.Value) starlark.Value {
	var text, blob starlark.Value = starlark.None, starlark.None
	defaultMIMEType := "application/json"
	switch content := content.(type) {
	case starlark.Bytes:
		blob, defaultMIMEType = starlark.String(base64.StdEncoding.EncodeToString([]byte(content))), "application/octet-stream"
	case starlark.String:
		text, defaultMIMEType = content, "text/plain"
	default:
		text = starlark.String(contract.FormatValue(content))
	}
	return EmbeddedType.NewRecord(starlark.String(uri), text, blob, starlark.String(cmp.Or(mimeType, defaultMIMEType)))
}

// IsContent reports whether v is an image, audio or an embedded resource.
func IsContent(v starlark.Value) bool {
	return cmp.Or(ImageType.AsRecord(v), AudioType.AsRecord(v), EmbeddedType.AsRecord(v)) != nil
}

// RemapData corrects the base64 fields of mapped, a copy of the validated value original
// whose strings have been transformed. For each image, audio and embedded resource,
// including those in messages, the field is set to fn applied to its value in original.
func RemapData(original, mapped starlark.Value, fn func(encoded string) string) starlark.Value {
	return remapData(original, mapped, fn, new(dialect.WalkCache[struct{}, starlark.Value]))
}

func remapData(original, mapped starlark.Value, fn func(string) string, listCache *dialect.WalkCache[struct{}, starlark.Value]) starlark.Value {
	if list, ok := original.(*starlark.List); ok {
		if remapped, found := listCache.LoadResult(mapped, struct{}{}); found {
			return remapped
		}
		items := slices.Collect(mapped.(*starlark.List).Elements())
		for i, item := range items {
			items[i] = remapData(list.Index(i), item, fn, listCache)
		}
		remapped := starlark.NewList(items)
		listCache.StoreResult(mapped, len(items), struct{}{}, remapped)
		return remapped
	}
	originalRecord, _ := original.(*contract.Record)
	mappedRecord, _ := mapped.(*contract.Record)
	remapField := func(name string) starlark.Value { return starlark.String(fn(getStringField(originalRecord, name))) }
	switch {
	case ImageType.AsRecord(original) != nil:
		return ImageType.NewRecord(remapField("data"), mappedRecord.GetField("mime_type"))
	case AudioType.AsRecord(original) != nil:
		return AudioType.NewRecord(remapField("data"), mappedRecord.GetField("mime_type"))
	case EmbeddedType.AsRecord(original) != nil && originalRecord.GetField("blob") != starlark.None:
		return EmbeddedType.NewRecord(mappedRecord.GetField("uri"), mappedRecord.GetField("text"), remapField("blob"), mappedRecord.GetField("mime_type"))
	case MessageType.AsRecord(original) != nil:
		return MessageType.NewRecord(originalRecord.GetField("role"), remapData(originalRecord.GetField("content"), mappedRecord.GetField("content"), fn, listCache))
	}
	return mapped
}

// WrapAsSequence returns v if it is a list, and otherwise a tuple that contains only v.
func WrapAsSequence(v starlark.Value) starlark.Indexable {
	if list, ok := v.(*starlark.List); ok {
		return list
	}
	return starlark.Tuple{v}
}

// A Message is one message of a prompt.
type Message struct {
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

// ToStarlark converts m to its Starlark representation.
func (m Message) ToStarlark() (starlark.Value, error) {
	content, err := m.Content.ToStarlark()
	return MessageType.NewRecord(starlark.String(m.Role), content), err
}

// ConvertMessages converts the result of a prompt to messages. A string or content outside a Message gets the role "user".
func ConvertMessages(v starlark.Value) ([]Message, error) {
	parts := WrapAsSequence(v)
	messages := make([]Message, parts.Len())
	for i := range messages {
		part := parts.Index(i)
		_, isText := part.(starlark.String)
		switch record := MessageType.AsRecord(part); {
		case record != nil:
			messages[i] = Message{getStringField(record, "role"), ConvertContent(record.GetField("content"))}
		case isText || IsContent(part):
			messages[i] = Message{"user", ConvertContent(part)}
		default:
			return nil, fmt.Errorf("got a %s, expected text or vis.Message values", part.Type())
		}
	}
	return messages, nil
}
