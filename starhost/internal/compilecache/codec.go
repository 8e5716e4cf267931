package compilecache

import (
	"encoding/binary"
	"time"
)

// A binaryCodec appends values to data if isEncoding is true, and otherwise
// consumes them from the start of data. One sequence of calls therefore defines
// both directions of a format.
type binaryCodec struct {
	data        []byte
	isEncoding  bool
	isTruncated bool // data ended before a value was complete
}

func codeInteger[Integer int | time.Duration](codec *binaryCodec, value *Integer) {
	if codec.isEncoding {
		codec.data = binary.AppendUvarint(codec.data, uint64(*value))
	} else if decoded, size := binary.Uvarint(codec.data); size > 0 {
		*value, codec.data = Integer(decoded), codec.data[size:]
	} else {
		codec.data, codec.isTruncated = nil, true
	}
}

// codeLength encodes or decodes the length of a sequence, and returns it. Each
// element takes at least one byte, so a decoded length cannot exceed len(c.data).
func (c *binaryCodec) codeLength(length int) int {
	if codeInteger(c, &length); !c.isEncoding && (length < 0 || length > len(c.data)) {
		c.data, c.isTruncated = nil, true
		return 0
	}
	return length
}

func codeList[T any](codec *binaryCodec, list *[]T, codeElement func(*T)) {
	if length := codec.codeLength(len(*list)); !codec.isEncoding && length > 0 {
		*list = make([]T, length)
	}
	for i := range *list {
		codeElement(&(*list)[i])
	}
}

func (c *binaryCodec) codeBytes(value *[]byte) {
	if length := c.codeLength(len(*value)); c.isEncoding {
		c.data = append(c.data, *value...)
	} else {
		*value, c.data = c.data[:length:length], c.data[length:]
	}
}

func (c *binaryCodec) codeString(value *string) {
	data := []byte(*value)
	if c.codeBytes(&data); !c.isEncoding {
		*value = string(data)
	}
}

func (c *binaryCodec) codeBool(value *bool) {
	bit := 0
	if *value {
		bit = 1
	}
	if codeInteger(c, &bit); !c.isEncoding {
		*value = bit == 1
	}
}
