package builtins

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

const defaultPageSize = 50

var pageType = newPageType(contract.Any).WithTypeParameter(newPageType)

func newPageType(itemType *contract.Type) *contract.Type {
	newField := func(name string, t *contract.Type, description string) contract.Field {
		return contract.Field{Name: name, Type: t.WithRules(contract.Rules{Description: description})}
	}
	return contract.NewRecordType("Page", "One page of a longer list.",
		newField("items", contract.NewListType(itemType), "The items on this page."),
		newField("total", contract.Int, "How many items there are on all pages."),
		newField("returned", contract.Int, "How many items are on this page."),
		newField("next_cursor", contract.NewUnionType(contract.String, contract.None), "The cursor of the next page, or null on the last."),
	).WithDeclaredName("vis.Page")
}

func newPaginationMembers() []contract.Member {
	return []contract.Member{
		{
			// cursor is untyped so that None, the next_cursor of the last page, is an error instead of the first page.
			Name: "paginate", Signature: dialect.DeclareSignature(`(items: list | str | bytes, limit: int = 50, cursor = "", key = None) -> vis.Page`), Fn: wrapPureBuiltin(paginateItems),
			Doc: "Returns one page of a list, with the fields `items total returned next_cursor`. The cursor `\"\"` selects the first page, and " +
				"`next_cursor` is None on the last page.\n\n" +
				"`key` is any data that the list depends on, such as filters or a version. A cursor that was created with a different key " +
				"fails with the code `invalid_arguments`.",
		},
		{Name: "Page", Usage: "[T]", Signature: pageType.GetConstructorSignature(), Value: pageType, Doc: "The result type of `vis.paginate`."},
		{
			Name: "Limit", Doc: "The type annotation for a page size parameter: an int from 1 to 1,000, with a ready-made description.",
			Value: contract.Int.WithRules(contract.Rules{Description: "The maximum number of items to return.", GE: starlark.MakeInt(1), LE: starlark.MakeInt(1000)}),
		},
		{
			Name: "Cursor", Doc: "The type annotation for a cursor parameter: a string, with a ready-made description.",
			Value: contract.String.WithRules(contract.Rules{Description: "The next_cursor of the previous page, or empty for the first page."}),
		},
	}
}

func paginateItems(call *builtinCall) (starlark.Value, error) {
	var (
		items       starlark.Indexable
		limit                      = defaultPageSize
		cursor, key starlark.Value = starlark.String(""), starlark.None
	)
	if err := call.UnpackArgs(&items, &limit, &cursor, &key); err != nil {
		return nil, err
	}
	if limit < 1 {
		return nil, extension.Errorf(extension.CodeInvalidArguments, "limit: got %d, expected at least 1", limit)
	}
	key, err := contract.Any.ValidateValue("key", key, call.GetLimits())
	if err != nil {
		return nil, call.WrapError(err)
	}
	canonicalKey, err := json.Marshal(contract.ConvertToGo(key)) // sorts a dict's keys
	if err != nil {
		return nil, call.WrapError(err)
	}
	offset, ok := decodeCursor(cursor, canonicalKey)
	if !ok {
		return nil, extension.Errorf(extension.CodeInvalidArguments, "cursor: it doesn't belong to this list, or the list or its filters have changed").
			WithHint("Pass next_cursor unchanged, with the same other arguments, or start again with \"\". A next_cursor of None means that there " +
				"are no more pages.")
	}
	total := items.Len()
	startIndex := int(min(offset, uint64(total)))
	page := make([]starlark.Value, min(limit, total-startIndex))
	for i := range page {
		page[i] = items.Index(startIndex + i)
	}
	var nextCursor starlark.Value = starlark.None
	if endIndex := startIndex + len(page); endIndex < total {
		nextCursor = starlark.String(encodeCursor(uint64(endIndex), canonicalKey))
	}
	return pageType.NewRecord(starlark.NewList(page), starlark.MakeInt(total), starlark.MakeInt(len(page)), nextCursor), nil
}

// encodeCursor encodes offset, followed by a digest of offset and key.
func encodeCursor(offset uint64, key []byte) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %s", offset, key))
	// The "c" prefix prevents a leading "-", which a command line would parse as a flag.
	return "c" + base64.RawURLEncoding.EncodeToString(append(binary.AppendUvarint(nil, offset), digest[:8]...))
}

func decodeCursor(cursor starlark.Value, key []byte) (offset uint64, ok bool) {
	text, ok := cursor.(starlark.String)
	if !ok || text == "" {
		return 0, ok
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(string(text[1:])) // the comparison below rejects invalid base64
	offset, _ = binary.Uvarint(decoded)
	return offset, string(text) == encodeCursor(offset, key)
}
