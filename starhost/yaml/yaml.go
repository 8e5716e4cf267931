// Package yaml implements the yaml module, which the starhost command predeclares in
// extensions and in the sandbox. Add it to another host like any other [starhost.Module]:
//
//	starhost.Options{Modules: []starhost.Module{yaml.Module()}}
package yaml

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/starhost-dev/starhost/starhost"
)

const moduleDoc = `Decodes and encodes YAML.

The functions have no side effects, so they also work at load time. They convert between YAML and plain data:
None, bools, ints, floats, strings, lists and dicts.

    config = yaml.decode(vis.fs.read_text("config.yaml"))
    config["ports"].append(8080)
    vis.fs.write("config.yaml", yaml.encode(config))

Comments, anchors and the original formatting are lost in such a round trip.`

const decodeDoc = `Return the data of one YAML document, or None if the text has no document.

A mapping becomes a dict whose keys are strings, in the document's order. Integers may have any size.
Dates, and words such as yes and no, stay strings. Aliases and merge keys are expanded.

    yaml.decode("ports: [80, 443]") == {"ports": [80, 443]}

These are errors: invalid YAML or UTF-8, a duplicate key, a key that is not a scalar, .nan and .inf, nesting deeper
than 200 levels, and aliases that expand the text to more than 20 times its size plus 1 MiB.
More than one document is also an error; use yaml.decode_all for that.`

const decodeAllDoc = `Return a list with the data of each document in a YAML stream.

A line of --- separates the documents. Each is decoded as yaml.decode does.

    yaml.decode_all("a: 1\n---\na: 2") == [{"a": 1}, {"a": 2}]`

const encodeDoc = `Return plain data as one YAML document.

Dicts keep their order, and their keys must be strings. A record or struct becomes a mapping. The output is
indented by two spaces and ends with a newline. A string that would be decoded as another type is quoted.

    yaml.encode({"name": "app", "debug": True}) == "name: app\ndebug: true\n"`

// Module returns the yaml module. Its functions are pure.
func Module() starhost.Module {
	return starhost.Module{
		Name:        "yaml",
		Description: moduleDoc,
		Funcs: []starhost.Func{
			{Name: "decode", Pure: true, Handler: starhost.Typed(decodeDocument), Description: decodeDoc},
			{Name: "decode_all", Pure: true, Handler: starhost.Typed(decodeDocuments), Description: decodeAllDoc},
			{Name: "encode", Pure: true, Handler: starhost.Typed(encodeValue), Description: encodeDoc},
		},
	}
}

type decodeArgs struct {
	Text string `json:"text" jsonschema:"The YAML text to decode."`
}

type encodeArgs struct {
	Value json.RawMessage `json:"value" jsonschema:"The data to encode."`
}

func decodeDocument(ctx context.Context, args decodeArgs) (json.RawMessage, error) {
	documents, err := decodeDocuments(ctx, args)
	switch {
	case err != nil:
		return nil, err
	case len(documents) > 1:
		return nil, fmt.Errorf("got %d documents, expected at most 1; use yaml.decode_all", len(documents))
	}
	return append(documents, json.RawMessage("null"))[0], nil
}

func decodeDocuments(ctx context.Context, args decodeArgs) (documents []json.RawMessage, _ error) {
	decoder := yaml.NewDecoder(strings.NewReader(args.Text))
	writer := jsonWriter{ctx: ctx, remainingBytes: maxExpansion*len(args.Text) + 1<<20}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		converted, err := writer.convertDocument(&document)
		if err != nil {
			return nil, err
		}
		documents = append(documents, converted)
	}
}

func encodeValue(_ context.Context, args encodeArgs) (string, error) {
	node, err := readNode(jsontext.NewDecoder(bytes.NewBuffer(args.Value), jsontext.AllowDuplicateNames(true)))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(node), encoder.Close())
	return text.String(), err
}
