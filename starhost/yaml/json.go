package yaml

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"go.yaml.in/yaml/v4"
)

// Limits on decoding. Aliases can expand a short document to a very large or an infinite one.
const (
	maxExpansion = 20 // ratio of output size to input size
	maxDepth     = 200
)

// A jsonWriter converts YAML nodes to JSON, which preserves the order of keys, unlike a Go map.
type jsonWriter struct {
	ctx            context.Context
	encoder        *jsontext.Encoder
	remainingBytes int // the approximate output size that is still allowed
}

// convertDocument returns document as JSON. All documents of one jsonWriter share remainingBytes.
func (w *jsonWriter) convertDocument(document *yaml.Node) (jsontext.Value, error) {
	var output bytes.Buffer
	// collectEntries has already rejected duplicate keys.
	w.encoder = jsontext.NewEncoder(&output, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := w.writeNode(document, 0)
	return output.Bytes(), err
}

// checkLimits subtracts the size of node from remainingBytes. It returns an error
// if that limit or maxDepth is exceeded, or if w.ctx is done.
func (w *jsonWriter) checkLimits(node *yaml.Node, depth int) error {
	if w.remainingBytes -= len(node.Value) + 2; w.remainingBytes < 0 || depth > maxDepth {
		return fmt.Errorf("line %d: the document is nested too deeply, or its aliases expand too far", node.Line)
	}
	return w.ctx.Err()
}

func (w *jsonWriter) writeNode(node *yaml.Node, depth int) error {
	if err := w.checkLimits(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.DocumentNode:
		return w.writeNode(node.Content[0], depth)
	case yaml.AliasNode:
		return w.writeNode(node.Alias, depth+1)
	case yaml.SequenceNode:
		return w.writeSequence(node, depth)
	case yaml.MappingNode:
		return w.writeMapping(node, depth)
	}
	return w.writeScalar(node)
}

func (w *jsonWriter) writeSequence(sequence *yaml.Node, depth int) error {
	if err := w.encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for _, item := range sequence.Content {
		if err := w.writeNode(item, depth+1); err != nil {
			return err
		}
	}
	return w.encoder.WriteToken(jsontext.EndArray)
}

func (w *jsonWriter) writeMapping(mapping *yaml.Node, depth int) error {
	entries, err := w.collectEntries(mapping, depth)
	if err = cmp.Or(err, w.encoder.WriteToken(jsontext.BeginObject)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := cmp.Or(w.encoder.WriteToken(jsontext.String(entry.key)), w.writeNode(entry.value, depth+1)); err != nil {
			return err
		}
	}
	return w.encoder.WriteToken(jsontext.EndObject)
}

type mappingEntry struct {
	key   string
	value *yaml.Node
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// collectEntries returns the entries of the mapping node, followed by the entries from its merge keys (<<) that it
// does not override.
func (w *jsonWriter) collectEntries(node *yaml.Node, depth int) (entries []mappingEntry, _ error) {
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: only mappings can be merged", node.Line)
	}
	var merged []*yaml.Node
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := resolveAlias(node.Content[i]), resolveAlias(node.Content[i+1])
		switch err := w.checkLimits(key, depth); {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key must be a scalar", key.Line)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case seen[key.Value]:
			return nil, fmt.Errorf("line %d: duplicate key %q", key.Line, key.Value)
		default:
			seen[key.Value], entries = true, append(entries, mappingEntry{key.Value, value})
		}
	}
	for _, base := range merged {
		if err := w.checkLimits(base, depth); err != nil {
			return nil, err
		}
		inherited, err := w.collectEntries(resolveAlias(base), depth+1)
		if err != nil {
			return nil, err
		}
		for _, entry := range inherited {
			if !seen[entry.key] {
				seen[entry.key], entries = true, append(entries, entry)
			}
		}
	}
	return entries, nil
}

func (w *jsonWriter) writeScalar(node *yaml.Node) error {
	switch node.ShortTag() {
	case "!!int", "!!float":
		if literal := jsontext.Value(node.Value); isJSONNumber(literal) {
			return w.encoder.WriteValue(literal) // preserves a number of any size
		}
	case "!!bool", "!!null":
	default:
		return w.encoder.WriteToken(jsontext.String(node.Value))
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return err
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("line %d: %s is not a finite number", node.Line, node.Value)
	}
	if _, isFloat := value.(float64); isFloat && !bytes.ContainsAny(encoded, ".e") {
		encoded = append(encoded, ".0"...)
	}
	return w.encoder.WriteValue(encoded)
}

// isJSONNumber reports whether literal is a JSON number without surrounding whitespace.
func isJSONNumber(literal jsontext.Value) bool {
	return literal.Kind() == jsontext.KindNumber && literal.IsValid() && len(bytes.TrimSpace(literal)) == len(literal)
}

// readNode reads one JSON value from decoder and converts it to a YAML node.
func readNode(decoder *jsontext.Decoder) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := new(yaml.Node)
	switch token.Kind() {
	case jsontext.KindBeginArray:
		return readChildren(decoder, yaml.SequenceNode, jsontext.KindEndArray)
	case jsontext.KindBeginObject:
		return readChildren(decoder, yaml.MappingNode, jsontext.KindEndObject)
	case jsontext.KindString:
		err = node.Encode(token.String()) // quotes a string that YAML would parse as another type
	default: // a JSON number, true, false or null is valid YAML
		node.Kind, node.Value = yaml.ScalarNode, token.String()
	}
	return node, err
}

// readChildren reads values up to and including endToken, and returns them in a node of the given kind.
func readChildren(decoder *jsontext.Decoder, kind yaml.Kind, endToken jsontext.Kind) (*yaml.Node, error) {
	node := &yaml.Node{Kind: kind}
	for decoder.PeekKind() != endToken {
		child, err := readNode(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err := decoder.ReadToken()
	return node, err
}
