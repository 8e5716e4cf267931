package builtins

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/internal/stdlib"
)

// NewPredeclared returns a new dict of the predeclared names of every script, except vis.
func NewPredeclared() starlark.StringDict { return maps.Clone(getSharedPredeclared()) }

// getSharedPredeclared returns values that are immutable, so that all hosts can share them.
var getSharedPredeclared = sync.OnceValue(buildPredeclared)

func buildPredeclared() starlark.StringDict {
	names := dialect.NewBuiltins()
	maps.Copy(names, contract.NewConversionTypes(names))
	for _, member := range getPredeclaredMembers() {
		names[member.Name] = member.BuildValue(member.Name)
	}
	return names
}

func newPredeclaredMembers() []contract.Member {
	members := slices.Concat(contract.NewPredeclaredMembers(), stdlib.NewFunctions(), []contract.Member{printMember})
	for _, module := range stdlib.NewModules() {
		members = append(members, newModuleMember(module))
	}
	return members
}

func newModuleMember(module *contract.Module) contract.Member {
	return contract.Member{Name: module.Name[strings.LastIndex(module.Name, ".")+1:], Doc: module.Doc, Value: module}
}

// newRecordMember returns the member for recordType, which has the type's name.
func newRecordMember(recordType *contract.Type, doc string) contract.Member {
	return contract.Member{Name: recordType.String(), Signature: recordType.GetConstructorSignature(), Doc: doc, Value: recordType}
}

// getVisModule returns the members of vis that all extensions share.
var getVisModule = sync.OnceValue(func() *contract.Module {
	return &contract.Module{
		Name: "vis",
		Doc: "Functions that declare an extension, and functions that its handlers call to use files, processes, the network and state. " +
			"All durations are in seconds.",
		Members: slices.Concat(
			newDeclarationMembers(), newHookMembers(), newEndpointMembers(), newEnvMembers(), newStateMembers(), newControlMembers(),
			newMessageMembers(), newShellMembers(), []contract.Member{newModuleMember(newFSModule()), newModuleMember(newHTTPModule())},
			newAskMembers(), newActivityMembers(), newContentMembers(), newPaginationMembers(), newCatalogMembers(),
		),
	}
})

// BuildReference returns the documentation of vis and of every other predeclared name. Each name is fully qualified,
// and a module is followed by its members.
func BuildReference() []contract.Member {
	return flattenMembers("", append([]contract.Member{newModuleMember(getVisModule())}, getPredeclaredMembers()...))
}

func flattenMembers(prefix string, members []contract.Member) (flattened []contract.Member) {
	for _, member := range members {
		member.Name = prefix + member.Name
		flattened = append(flattened, member)
		if module, ok := member.Value.(*contract.Module); ok {
			flattened = append(flattened, flattenMembers(member.Name+".", module.Members)...)
		}
	}
	return flattened
}

// A visValue is the vis module of one extension.
type visValue struct {
	*contract.Module
	root, dir     string
	activeLoad    *loadContext   // nil after the load has finished
	testingModule starlark.Value // nil except in a test
}

// Attr implements [starlark.HasAttrs].
func (v *visValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "root":
		if v.activeLoad != nil {
			return starlark.String(v.activeLoad.GetRoot()), nil
		}
		return starlark.String(v.root), nil
	case "dir":
		return starlark.String(v.dir), nil
	case "testing":
		if v.testingModule == nil {
			return nil, errors.New("vis.testing is only available in a *_test.star file that `starhost test` runs")
		}
		return v.testingModule, nil
	}
	return v.Module.Attr(name)
}

// SplitWords splits line into words as shlex.split does.
func SplitWords(line string) ([]string, error) { return stdlib.SplitWords(line) }
