package mcpserver

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/starhost"
)

// An encodedResult is a tool result that is already encoded as JSON. A stream splices it into the output line.
// With mcp.CallToolResult, the SDK would validate and copy that JSON three more times, and BenchmarkCall
// would take about 25% more CPU time for 1 row and 90% more for 1,000 rows.
type encodedResult struct {
	resultEnvelope
	members []byte // the members of the result object, without the braces
}

// resultEnvelope holds the result fields that the SDK may set.
type resultEnvelope struct {
	mcp.ResultBase
	Type string `json:"resultType,omitempty"`
}

func (r *encodedResult) MarshalJSON() ([]byte, error) {
	envelope, err := json.Marshal(&r.resultEnvelope)
	if err != nil {
		return nil, err
	}
	return appendObject(nil, r.members, envelope), nil
}

// appendResultMembers appends the JSON members for a string or structured result. extraBlocks follow the
// result's own block in the content array.
func appendResultMembers(dst []byte, result *starhost.Result, extraBlocks []mcp.Content) ([]byte, error) {
	const contentPrefix = `"content":[{"type":"text","text":`
	if text, ok := result.Text(); ok && !isStructured(result.Spec()) {
		dst = appendJSONString(append(dst, contentPrefix...), text)
	} else {
		dst = append(dst, `"structuredContent":`...)
		start := len(dst)
		if dst = result.AppendJSON(dst); dst[start] != '{' || isWrapped(result.Spec()) {
			dst = append(slices.Insert(dst, start, []byte(`{"`+wrapKey+`":`)...), '}')
		}
		object := dst[start:]
		if text := formatNotice(result.ResponseMetadata); text != "" && findMember(object, noticeKey) == nil {
			object = bytes.Clone(object)
			dst = appendObject(dst[:start], appendJSONString([]byte(`"`+noticeKey+`":`), text), object)
		}
		dst = appendQuotedJSON(append(dst, ","+contentPrefix...), object)
	}
	dst = append(dst, '}')
	for _, block := range extraBlocks {
		encoded, err := block.MarshalJSON()
		if err != nil {
			return nil, err
		}
		dst = append(append(dst, ','), encoded...)
	}
	return append(dst, ']'), nil
}

func appendJSONString(dst []byte, text string) []byte {
	return contract.AppendValidatedJSON(dst, starlark.String(text))
}

// appendQuotedJSON appends data, which is compact JSON from the host, as a JSON string. data contains no
// control characters, so only quotes and backslashes are escaped.
// With jsontext.AppendQuote, BenchmarkCall takes about 10% more CPU time for 1,000 rows.
func appendQuotedJSON(dst, data []byte) []byte {
	end, escapeCount := len(dst)+1, bytes.Count(data, []byte(`"`))+bytes.Count(data, []byte(`\`))
	dst = append(slices.Grow(dst, len(data)+escapeCount+len(`""}]`)), '"') // includes capacity for the usual closing brackets
	dst = dst[:cap(dst)]
	for _, b := range data {
		dst[end] = '\\' // overwritten unless b needs escaping; a branch here would often be mispredicted
		end += escapeLengths[b]
		dst[end] = b
		end++
	}
	return append(dst[:end], '"')
}

var escapeLengths = [256]int{'"': 1, '\\': 1}

// appendObject appends the compact JSON object, with members inserted before its first member.
func appendObject(dst, members, object []byte) []byte {
	return appendObjectTail(append(append(dst, '{'), members...), object)
}

// appendObjectTail appends the members and closing brace of the compact JSON object. dst must end with a
// member of an open object.
func appendObjectTail(dst, object []byte) []byte {
	if len(object) > len("{}") {
		dst = append(dst, ',')
	}
	return append(dst, object[1:]...)
}

// A bufferPool reuses the buffers of encoded results. Without it, BenchmarkCall takes about 15% more CPU time for 1,000 rows.
type bufferPool struct{ pool sync.Pool }

// maxPooledBufferSize limits the capacity of a pooled buffer, so that an idle server does not retain its largest result.
const maxPooledBufferSize = 16 << 20

func (b *bufferPool) getBuffer() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return (*buffer)[:0]
	}
	return nil
}

func (b *bufferPool) putBuffer(buffer []byte) {
	if buffer != nil && cap(buffer) <= maxPooledBufferSize {
		b.pool.Put(&buffer)
	}
}
