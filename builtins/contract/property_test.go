package contract_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"os"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"go.starlark.net/starlark"
	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

var limits = dialect.Limits{}.ApplyDefaults()

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func newDict(keys []string, newValue func() starlark.Value) *starlark.Dict {
	dict := new(starlark.Dict)
	for _, key := range keys {
		if err := dict.SetKey(starlark.String(key), newValue()); err != nil {
			panic(err)
		}
	}
	return dict
}

// drawValue generates arbitrary plain data, nested at most depth levels.
func drawValue(t *rapid.T, depth int) starlark.Value {
	drawChild := func() starlark.Value { return drawValue(t, depth-1) }
	switch rapid.IntRange(0, 4+min(depth, 1)*2).Draw(t, "kind") {
	case 0:
		return rapid.SampledFrom([]starlark.Value{starlark.None, starlark.True, starlark.False}).Draw(t, "constant")
	case 1:
		return starlark.MakeInt64(rapid.Int64().Draw(t, "int"))
	case 2:
		return starlark.MakeBigInt(new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "int")), 70))
	case 3:
		return starlark.Float(rapid.Float64().Draw(t, "float"))
	case 4:
		return starlark.String(rapid.String().Draw(t, "text"))
	case 5:
		items := make([]starlark.Value, rapid.IntRange(0, 4).Draw(t, "length"))
		for i := range items {
			items[i] = drawChild()
		}
		return starlark.NewList(items)
	}
	return newDict(rapid.SliceOfN(rapid.String(), 0, 4).Draw(t, "keys"), drawChild)
}

func TestValuesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := drawValue(t, 3)
		data, err := contract.AppendJSON(nil, v, limits)
		if err != nil {
			t.Fatal(err)
		}
		if decoded, err := contract.ParseJSON(string(data), limits); err != nil || decoded.String() != v.String() {
			t.Fatalf("%v was encoded as %s and parsed as %v, %v", v, data, decoded, err)
		}
		decoded, err := contract.ConvertFromGo(contract.ConvertToGo(v), limits)
		if equal, _ := starlark.Equal(decoded, v); err != nil || !equal {
			t.Fatalf("round trip of %v through Go: got %v, %v", v, decoded, err)
		}
	})
}

var fieldNames = []string{"a", "b"}

func drawType(t *rapid.T, depth int) *contract.Type {
	one := starlark.MakeInt(1)
	switch rapid.IntRange(0, min(depth, 1)*5).Draw(t, "kind") {
	case 1:
		return contract.NewListType(drawType(t, depth-1))
	case 2:
		return contract.NewDictType(drawType(t, depth-1))
	case 3:
		return contract.NewUnionType(drawType(t, depth-1), drawType(t, depth-1))
	case 4:
		return contract.NewRecordType("R", "", contract.Field{Name: "a", Type: drawType(t, depth-1)},
			contract.Field{Name: "b", Type: contract.NewUnionType(drawType(t, depth-1), contract.None)})
	case 5:
		rules := []contract.Rules{{GE: one}, {LT: one}, {MinLength: one}, {MaxLength: one}}
		return drawType(t, depth-1).WithRules(rapid.SampledFrom(rules).Draw(t, "rules"))
	}
	return rapid.SampledFrom([]*contract.Type{
		contract.Any, contract.None, contract.Bool, contract.Int, contract.Float, contract.Number, contract.String, contract.NewLiteralType("", "1"),
	}).Draw(t, "type")
}

// drawArgument generates values from a small set, so that many of them match a type from drawType.
func drawArgument(t *rapid.T, depth int) starlark.Value {
	drawChild := func() starlark.Value { return drawArgument(t, depth-1) }
	switch rapid.IntRange(0, min(depth, 1)*3).Draw(t, "kind") {
	case 1:
		return starlark.Tuple{drawChild(), drawChild()}[:rapid.IntRange(0, 2).Draw(t, "length")]
	case 2:
		return newDict(fieldNames[:rapid.IntRange(0, 2).Draw(t, "length")], drawChild)
	}
	return rapid.SampledFrom([]starlark.Value{
		starlark.None, starlark.True, starlark.MakeInt(0), starlark.MakeInt(1), starlark.Float(1), starlark.Float(1.5),
		starlark.String(""), starlark.String("1"), starlark.String("null"), starlark.String("[1]"), starlark.String(`{"a":1}`),
	}).Draw(t, "scalar")
}

func validateAgainstSchema(schemaText json.RawMessage, v starlark.Value) error {
	var (
		schema   jsonschema.Schema
		instance any
	)
	if err := json.Unmarshal(schemaText, &schema); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(contract.AppendValidatedJSON(nil, v), &instance); err != nil {
		return err
	}
	if err := resolved.Validate(instance); err != nil {
		return fmt.Errorf("%v does not match %s: %w", v, schemaText, err)
	}
	return nil
}

func TestBoundArgumentsMatchSchemas(t *testing.T) {
	boundCount := 0
	rapid.Check(t, func(t *rapid.T) {
		typ := drawType(t, 3)
		c := &contract.Contract{Params: []contract.Param{{Name: "x", Type: typ}}, Result: typ}
		for range 5 {
			b := c.NewBinder(limits)
			b.AddPositional(drawArgument(t, 2))
			args, err := b.ValidateArguments()
			if err != nil {
				continue
			}
			boundCount++
			values, _ := args.SplitArguments()
			result, _, err := c.ValidateResult(values[0], limits, false)
			if err != nil {
				t.Fatalf("%v binds to %v, but fails result validation: %v", values[0], typ, err)
			}
			for _, err := range []error{validateAgainstSchema(c.BuildInputSchema(), args.BuildDict()), validateAgainstSchema(c.BuildOutputSchema(), result)} {
				if err != nil {
					t.Fatal(err)
				}
			}
		}
	})
	if boundCount < 500 {
		t.Errorf("got %d bound arguments, expected at least 500", boundCount)
	}
}

// FuzzJSON compares the reader and the writer with encoding/json.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"b": [1, -2.5e3, true, null], "a": "\ud83d\ude00\u0000\\"}`, "\"\xff\"", "1e999", "-0", "[[", `{"a":1,"a":2}`, "", " 1 "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := contract.ParseJSON(text, limits)
		if err != nil {
			return
		}
		data, err := contract.AppendJSON(nil, v, limits)
		if err != nil || !utf8.Valid(data) || !json.Valid(data) {
			t.Fatalf("%q was written as %q, %v", text, data, err)
		}
		var expected, actual any
		if json.Unmarshal([]byte(text), &expected) != nil { // a byte order mark, or an integer too large for a float
			return
		}
		if err := json.Unmarshal(data, &actual); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("round trip of %q: got %q, %v", text, data, err)
		}
	})
}
