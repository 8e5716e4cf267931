package builtins

import (
	"slices"
	"sync"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/internal/stdlib"
)

// ListTypes returns every type that a builtin returns or a handler receives, except the core types of Starlark. Each has
// the name that signatures use. The caller must not modify the result.
func ListTypes() []dialect.TypeDeclaration { return getTypes() }

var getTypes = sync.OnceValue(func() []dialect.TypeDeclaration {
	helpDeclaration, _, _ := helpType.DeclareRecord()
	types := append(extension.DeclareTypes(),
		dialect.TypeDeclaration{Name: "vis.state", Doc: "The persistent dict of an extension.", Members: stateMethods.DeclareMembers()},
		catchResultType.DeclareType(), shellResultType.DeclareType(),
		dialect.TypeDeclaration{
			Name: "vis.Process", Doc: "A running process, from `vis.shell` with `background = True`.",
			Members: contract.DeclareMembers(new(shellCallArgs).listProcessMethods(nil)),
		},
		statType.DeclareType(), responseType.DeclareType(listResponseMethods(0, "", "")...), declareHeadersType(), answerType.DeclareType(),
		dialect.TypeDeclaration{Name: "vis.Catalog", Doc: "A description of tools.", Members: contract.DeclareMembers(new(catalog).listMethods())},
		helpDeclaration,
	)
	for _, member := range getVisModule().Members {
		if recordType, ok := member.Value.(*contract.Type); ok {
			if declaration, _, isRecord := recordType.DeclareRecord(); isRecord {
				declaration.Doc = member.Doc
				types = append(types, declaration)
			}
		}
	}
	// A declaration value has the name of the builtin that returns it, and no members.
	for _, name := range []string{"Extension", "Symbol", "Replay", "OpHook", "Guard", "SlashCommand", "Resource", "ResourceTemplate", "Prompt", "Activity"} {
		types = append(types, dialect.TypeDeclaration{Name: "vis." + name})
	}
	return slices.Clip(slices.Concat(types, contract.DeclarePredeclaredTypes(), stdlib.DeclareTypes()))
})
