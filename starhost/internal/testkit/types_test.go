package testkit_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

func indexTypes(t *testing.T) map[string]dialect.TypeDeclaration {
	t.Helper()
	typesByName := map[string]dialect.TypeDeclaration{}
	for _, declaration := range slices.Concat(builtins.ListTypes(), testkit.ListTypes()) {
		if _, isDuplicate := typesByName[declaration.Name]; isDuplicate {
			t.Errorf("the type %s is declared twice", declaration.Name)
		}
		typesByName[declaration.Name] = declaration
	}
	return typesByName
}

func TestSignaturesNameOnlyDeclaredTypes(t *testing.T) {
	typesByName := indexTypes(t)
	coreNames := strings.Fields("None bool int float str bytes list tuple dict set Callable Iterable Literal")
	var checkType func(owner string, staticType dialect.StaticType)
	checkType = func(owner string, staticType dialect.StaticType) {
		for _, alternative := range staticType {
			if _, isDeclared := typesByName[alternative.Name]; !isDeclared && !slices.Contains(coreNames, alternative.Name) {
				t.Errorf("%s: the type %q is not declared", owner, alternative.Name)
			}
			checkType(owner, alternative.Element)
		}
	}
	members := slices.Concat(builtins.BuildReference(), testkit.BuildReference())
	for _, member := range members {
		if member.Fn != nil && member.Signature == nil || member.Fn == nil && member.Value == nil && member.Type == nil {
			t.Errorf("%s has no signature or type", member.Name)
		}
	}
	declarations := contract.DeclareMembers(members)
	for _, declaration := range typesByName {
		declarations = append(declarations, declaration.Members...)
	}
	for _, declaration := range declarations {
		usage := declaration.FormatUsage()
		if declaration.Doc == "" {
			t.Errorf("%s has no documentation", usage)
		}
		if checkType(usage, declaration.Type); declaration.Signature != nil {
			checkType(usage, declaration.Signature.GetResult())
			for _, param := range declaration.Signature.GetParams() {
				if checkType(usage, param.Type); strings.ContainsAny(param.Name, " :=") {
					t.Errorf("%s: the parameter name %q is not an identifier", usage, param.Name)
				}
			}
		}
	}
}

// A valueChecker compares the values of a script with their declarations.
type valueChecker struct {
	*testing.T
	typesByName  map[string]dialect.TypeDeclaration
	checkedNames sync.Map
}

// checkValue implements check_value(type_name, value).
func (c *valueChecker) checkValue(call contract.BuiltinCall) (starlark.Value, error) {
	declaration := c.typesByName[contract.FormatValue(call.Args[0])]
	c.checkedNames.Store(declaration.Name, true)
	var actualNames, declaredNames []string
	value, hasAttrs := call.Args[1].(starlark.HasAttrs)
	if hasAttrs && !declaration.HasDynamicFields {
		actualNames = value.AttrNames()
	}
	if _, isRecord := value.(*contract.Record); isRecord {
		actualNames = append(actualNames, "get", "keys", "values", "items") // AttrNames omits them
	}
	for _, member := range declaration.Members {
		declaredNames = append(declaredNames, member.Name)
		attribute, err := value.Attr(member.Name)
		_, isCallable := attribute.(starlark.Callable)
		switch {
		case attribute == nil || isCallable != (member.Signature != nil) || !member.Type.AcceptsKind(dialect.GetValueKind(attribute)):
			c.Errorf("%s: got %v and error %v, expected %s", declaration.Name, attribute, err, member.FormatUsage())
		case isCallable:
			c.checkBinding(call.Thread, attribute, member.Signature)
		}
	}
	for _, name := range actualNames {
		if !slices.Contains(declaredNames, name) {
			c.Errorf("%s: the member %s is not declared", call.Args[0], name)
		}
	}
	return starlark.None, nil
}

// checkModule implements check_module(module).
func (c *valueChecker) checkModule(call contract.BuiltinCall) (starlark.Value, error) {
	for _, member := range slices.Concat(builtins.BuildReference(), testkit.BuildReference()) {
		// vis.register_extension rejects a call from a handler before it binds its arguments.
		moduleName, name, _ := strings.CutLast(member.Name, ".")
		if call.Args[0].String() == "<module "+moduleName+">" && member.Signature != nil && name != "register_extension" {
			fn, err := call.Args[0].(starlark.HasAttrs).Attr(name)
			if err != nil {
				return nil, err
			}
			c.checkBinding(call.Thread, fn, member.Signature)
		}
	}
	return starlark.None, nil
}

// checkBinding calls fn with an unknown keyword. The call panics if fn does not have one target for each parameter.
func (c *valueChecker) checkBinding(thread *starlark.Thread, fn starlark.Value, signature *dialect.BuiltinSignature) {
	_, err := starlark.Call(thread, fn, nil, []starlark.Tuple{{starlark.String("unknown_keyword"), starlark.None}})
	matcher := signature.NewMatcher()
	if _, matchErr := matcher.MatchKeyword("unknown_keyword"); matchErr != nil && (err == nil || !strings.Contains(err.Error(), "keyword")) {
		c.Errorf("%s: got the error %v, expected one for the unknown keyword", fn, err)
	}
}

func TestValuesMatchDeclarations(t *testing.T) {
	checker := &valueChecker{T: t, typesByName: indexTypes(t)}
	readFile := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join("testdata", name)) }
	test := &testkit.Test{Stubs: new(testkit.StubRegistry)}
	opts := test.Stubs.InstallStubs(starhost.Options{
		WorkDir: t.TempDir(), Dirs: []string{}, NoBundles: true, Store: state.NewMemory(),
		Logger: slog.New(slog.DiscardHandler), Environ: func() []string { return nil },
		Predeclared: starlark.StringDict{
			"check_value":  contract.NewBuiltin("check_value", nil, checker.checkValue),
			"check_module": contract.NewBuiltin("check_module", nil, checker.checkModule),
		},
	})
	requireNoError := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	host, err := starhost.New(opts)
	requireNoError(err)
	defer host.Close()
	source, err := readFile("sample.star")
	requireNoError(err)
	requireNoError(host.Load(t.Context(), "sample", source))
	test.Host, test.Caller = host, opts.Caller
	file, err := test.LoadFile(t.Context(), opts.WorkDir, builtins.Source{Entry: "values.star", ReadFile: readFile})
	requireNoError(err)
	_, err = test.RunFunction(t.Context(), file, "test_values")
	requireNoError(err)
	for name := range checker.typesByName {
		if _, isChecked := checker.checkedNames.Load(name); !isChecked {
			t.Errorf("testdata has no value of the type %s", name)
		}
	}
}
