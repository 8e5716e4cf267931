package sandbox

import (
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
)

// Type tags of the binary encoding for values sent to the child. JSON is not used because it cannot
// distinguish a record from a dict. The decoder does not validate its input, so the parent never uses it.
const (
	tagNone = iota
	tagFalse
	tagTrue
	tagInt    // followed by the decimal string
	tagFloat  // followed by the decimal string
	tagString // followed by the string
	tagList   // followed by the length and the items
	tagDict   // followed by the length and each key and value
	tagRecord // followed by one string that encodes the type and field names, then the field values
)

// appendValue appends the binary encoding of v, which must be a value that contract validation has returned.
func appendValue(dst []byte, v starlark.Value) []byte {
	switch v := v.(type) {
	case starlark.Bool:
		if v {
			return append(dst, tagTrue)
		}
		return append(dst, tagFalse)
	case starlark.Int:
		return appendString(append(dst, tagInt), v.String())
	case starlark.Float:
		return appendString(append(dst, tagFloat), v.String())
	case starlark.String:
		return appendString(append(dst, tagString), string(v))
	case *starlark.List:
		dst = binary.AppendUvarint(append(dst, tagList), uint64(v.Len()))
		for i := range v.Len() {
			dst = appendValue(dst, v.Index(i))
		}
		return dst
	case *starlark.Dict:
		dst = binary.AppendUvarint(append(dst, tagDict), uint64(v.Len()))
		for key, value := range v.Entries() {
			dst = appendValue(appendValue(dst, key), value)
		}
		return dst
	case *contract.Record:
		layout := appendString(nil, v.Type())
		for name := range v.Entries() {
			layout = appendString(layout, contract.FormatValue(name))
		}
		dst = appendString(append(dst, tagRecord), string(layout))
		for value := range v.Elements() {
			dst = appendValue(dst, value)
		}
		return dst
	}
	return append(dst, tagNone)
}

// A valueDecoder decodes what appendValue wrote.
type valueDecoder struct {
	remaining string
	layouts   map[string]recordLayout
}

type recordLayout struct {
	recordType *contract.Type
	fieldCount int
}

func (r *valueDecoder) readUvarint() int {
	n, size := binary.Uvarint([]byte(r.remaining[:min(len(r.remaining), binary.MaxVarintLen64)]))
	r.remaining = r.remaining[size:]
	return int(n)
}

func (r *valueDecoder) readString() (text string) {
	length := r.readUvarint()
	text, r.remaining = r.remaining[:length], r.remaining[length:]
	return text
}

func (r *valueDecoder) readValues(count int) []starlark.Value {
	values := make([]starlark.Value, count)
	for i := range values {
		values[i] = r.readValue()
	}
	return values
}

func (r *valueDecoder) readValue() starlark.Value {
	switch tag := r.readUvarint(); tag {
	case tagFalse, tagTrue:
		return starlark.Bool(tag == tagTrue)
	case tagInt:
		n, _ := new(big.Int).SetString(r.readString(), 10)
		return starlark.MakeBigInt(n)
	case tagFloat:
		f, _ := strconv.ParseFloat(r.readString(), 64)
		return starlark.Float(f)
	case tagString:
		return starlark.String(r.readString())
	case tagList:
		return starlark.NewList(r.readValues(r.readUvarint()))
	case tagDict:
		n := r.readUvarint()
		dict := starlark.NewDict(n)
		for range n {
			_ = dict.SetKey(r.readValue(), r.readValue()) // cannot fail: the keys are strings, and the dict is not frozen
		}
		return dict
	case tagRecord:
		layout := r.decodeLayout(r.readString())
		return layout.recordType.NewRecord(r.readValues(layout.fieldCount)...)
	}
	return starlark.None
}

func (r *valueDecoder) decodeLayout(encoded string) recordLayout {
	layout, isCached := r.layouts[encoded]
	if !isCached {
		encoded = strings.Clone(encoded) // otherwise the map key would retain the whole message
		var names []string
		for parts := (valueDecoder{remaining: encoded}); parts.remaining != ""; {
			names = append(names, parts.readString())
		}
		layout = recordLayout{contract.NewObjectType(names[0], names[1:]...), len(names) - 1}
		r.layouts[encoded] = layout
	}
	return layout
}
