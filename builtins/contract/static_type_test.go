package contract_test

import (
	"slices"
	"testing"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func evalExpression(t *testing.T, expression string) starlark.Value {
	t.Helper()
	names := contract.NewConversionTypes(nil)
	for _, member := range contract.NewPredeclaredMembers() {
		names[member.Name] = member.BuildValue(member.Name)
	}
	names["Time"], names["Duration"] = contract.Time, contract.Duration
	value, err := starlark.EvalOptions(&syntax.FileOptions{Set: true}, new(starlark.Thread), "test", expression, names)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestGetStaticType(t *testing.T) {
	for annotation, expected := range map[string]string{
		`Any | int`:                       "Any",
		`dict[str, list[int]] | None`:     "dict[str, list[int]] | None",
		`Annotated[float, Field(ge = 0)]`: "float",
		`Literal["a", 1, 2, None, "b"]`:   `Literal["a", "b"] | int | None`,
		`list[record("Point", x = int)]`:  "list[Point]",
		`bytes | Time | Duration | list`:  "bytes | time.Time | time.Duration | list",
	} {
		if actual := evalExpression(t, annotation).(*contract.Type).GetStaticType().String(); actual != expected {
			t.Errorf("%s: got %s, expected %s", annotation, actual, expected)
		}
	}
}

func TestDeclareRecord(t *testing.T) {
	declaration, signature, ok := evalExpression(t, `record("Cart", items = list[str], owner = str | None)`).(*contract.Type).DeclareRecord()
	if expected := "(items: list[str], owner: str | None = None) -> Cart"; !ok || signature.String() != expected {
		t.Fatalf("got %v, expected %s", signature, expected)
	}
	var usages []string
	for _, member := range declaration.Members {
		usages = append(usages, member.FormatUsage())
	}
	expected := []string{"items: list[str]", "owner: str | None", "get(key: str, default = None)", "keys() -> list[str]", "values() -> list"}
	if !slices.Equal(usages, expected) {
		t.Errorf("got %q, expected %q", usages, expected)
	}
	if _, _, ok := contract.Int.DeclareRecord(); ok {
		t.Error("int is declared as a record")
	}
}

func TestDerivedParamsAcceptEveryValidArgument(t *testing.T) {
	types := evalExpression(t, `(int, float, bool, str, bytes, list[int], dict, Time, Duration, Literal[1], Literal["a"], Literal["a"] | None,
		Literal["a"] | int, Literal["a"] | str, record("Empty"), int | None)`).(starlark.Tuple)
	args := evalExpression(t, `(None, True, 1, 1.0, "a", "b", "1", "null", "[]", "{}", "true", "1h", "2030-01-31T09:00:00Z", b"", [], (), set(), {}, lambda: 0)`).(starlark.Tuple)
	for _, value := range types {
		paramType := value.(*contract.Type)
		recordType := contract.NewRecordType("Holder", "", contract.Field{Name: "x", Type: paramType})
		functionContract := &contract.Contract{Params: []contract.Param{{Name: "x", Type: paramType}}}
		for _, arg := range args {
			checkAccepted := func(param dialect.BuiltinParam, callErr error) {
				err := param.CheckKind(dialect.GetValueKind(arg))
				if text, ok := arg.(starlark.String); ok && err == nil {
					err = param.CheckChoice(string(text))
				}
				if callErr == nil && err != nil {
					t.Errorf("%s rejects the valid argument %s: %v", param, arg, err)
				}
			}
			_, err := starlark.Call(new(starlark.Thread), recordType, starlark.Tuple{arg}, nil)
			checkAccepted(recordType.GetConstructorSignature().GetParams()[0], err)

			binder := functionContract.NewBinder(dialect.Limits{}.ApplyDefaults())
			binder.AddCallArguments(starlark.Tuple{arg}, nil)
			_, err = binder.ValidateArguments()
			checkAccepted(functionContract.DeclareParams()[0], err)
		}
	}
}
