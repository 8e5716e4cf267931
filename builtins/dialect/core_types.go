package dialect

import "sync"

// ListCoreTypes returns the declarations of None, bool, int, float, str, bytes, list, tuple, dict and set, with their
// methods sorted by name. In a result type, T is the element type of the receiver, or the value type of a dict.
// The caller must not modify the declarations.
func ListCoreTypes() []TypeDeclaration {
	coreTypes.once.Do(func() {
		coreTypes.declarations = []TypeDeclaration{
			{Name: "None", Doc: "The type of None, which stands for the absence of a value."},
			{Name: "bool", Doc: "True or False. A bool is not a number in arithmetic."},
			{Name: "int", Doc: "An integer of any size."},
			{Name: "float", Doc: "A 64-bit IEEE 754 floating-point number."},
			{Name: "str", Doc: "Immutable UTF-8 text. Lengths and offsets count bytes, and widths count code points.", Members: declareStringMethods()},
			{Name: "bytes", Doc: "An immutable sequence of bytes.", Members: declareBytesMethods()},
			{Name: "list", Doc: "A mutable sequence of values.", Members: declareListMethods()},
			{Name: "tuple", Doc: "An immutable sequence of values."},
			{Name: "dict", Doc: "A mutable mapping from hashable keys to values, in insertion order.", Members: declareDictMethods()},
			{Name: "set", Doc: "A mutable collection of distinct hashable values, in insertion order.", Members: declareSetMethods()},
		}
	})
	return coreTypes.declarations
}

var coreTypes struct {
	once         sync.Once
	declarations []TypeDeclaration
}

func declareStringMethods() []Declaration {
	const (
		predicate = `() -> bool`
		search    = `(sub: str, start: int = None, end: int = None, /) -> int`
		strip     = `(chars: str = "", /) -> str`
		partition = `(sep: str, /) -> tuple[str]`
	)
	return []Declaration{
		declareFunction("capitalize", `() -> str`, "Returns the string with its first code point in title case and the rest in lower case."),
		{Name: "casefold", Signature: casefoldSignature, Doc: "Returns the string in a form for case-insensitive comparison, in which ß is ss."},
		{Name: "center", Signature: justifySignature, Doc: "Pads both ends with `fillchar` to `width` code points."},
		declareFunction("codepoint_ords", `()`, "Returns an iterable of the numbers of the code points."),
		declareFunction("codepoints", `()`, "Returns an iterable of the code points, each as a string."),
		declareFunction("count", search, "Returns the number of non-overlapping occurrences of `sub` between the byte offsets `start` and `end`."),
		declareFunction("elem_ords", `()`, "Returns an iterable of the bytes, each as an int."),
		declareFunction("elems", `()`, "Returns an iterable of the bytes, each as a string."),
		{Name: "encode", Signature: encodeSignature, Doc: "Returns the bytes of the string. UTF-8 is the only encoding."},
		declareFunction("endswith", `(suffix: str | tuple[str], start: int = None, end: int = None, /) -> bool`, "Reports whether the string ends with `suffix`, or with one of a tuple of suffixes."),
		declareFunction("find", search, "Returns the byte offset of the first occurrence of `sub`, or -1."),
		declareFunction("format", `(*args, **kwargs) -> str`, "Replaces each field, such as {}, {0!r} or {name:>8.2f}, with the formatted argument."),
		declareFunction("index", search, "Returns the byte offset of the first occurrence of `sub`, and fails if there is none."),
		declareFunction("isalnum", predicate, "Reports whether the string is not empty and has only letters and digits."),
		declareFunction("isalpha", predicate, "Reports whether the string is not empty and has only letters."),
		declareFunction("isdigit", predicate, "Reports whether the string is not empty and has only digits."),
		declareFunction("islower", predicate, "Reports whether the string has cased letters, all in lower case."),
		declareFunction("isspace", predicate, "Reports whether the string is not empty and has only white space."),
		declareFunction("istitle", predicate, "Reports whether the string has cased letters, and only the first of each word is in upper case."),
		declareFunction("isupper", predicate, "Reports whether the string has cased letters, all in upper case."),
		declareFunction("join", `(iterable: Iterable[str], /) -> str`, "Concatenates the strings of `iterable`, with this string as the separator."),
		{Name: "ljust", Signature: justifySignature, Doc: "Pads the end with `fillchar` to `width` code points."},
		declareFunction("lower", `() -> str`, "Returns the string in lower case."),
		declareFunction("lstrip", strip, "Removes leading white space, or leading code points that are in `chars`."),
		declareFunction("partition", partition, "Splits at the first `sep` into (before, sep, after). Without one, the last two are empty."),
		declareFunction("removeprefix", `(prefix: str, /) -> str`, "Removes `prefix` once, if the string starts with it."),
		declareFunction("removesuffix", `(suffix: str, /) -> str`, "Removes `suffix` once, if the string ends with it."),
		declareFunction("replace", `(old: str, new: str, count: int = -1, /) -> str`, "Replaces the first `count` occurrences of `old` with `new`, or all if `count` is negative."),
		declareFunction("rfind", search, "Returns the byte offset of the last occurrence of `sub`, or -1."),
		declareFunction("rindex", search, "Returns the byte offset of the last occurrence of `sub`, and fails if there is none."),
		{Name: "rjust", Signature: justifySignature, Doc: "Pads the start with `fillchar` to `width` code points."},
		declareFunction("rpartition", partition, "Splits at the last `sep` into (before, sep, after). Without one, the first two are empty."),
		{Name: "rsplit", Signature: splitSignature, Doc: "Splits like split, but counts `maxsplit` from the end."},
		declareFunction("rstrip", strip, "Removes trailing white space, or trailing code points that are in `chars`."),
		{Name: "split", Signature: splitSignature, Doc: "Splits at each `sep`, or at runs of white space if it is None, at most `maxsplit` times unless that is negative."},
		{Name: "splitlines", Signature: splitLinesSignature, Doc: `Splits into lines that end in \n, \r\n or \r, and keeps the line endings if ` + "`keepends` is True."},
		declareFunction("startswith", `(prefix: str | tuple[str], start: int = None, end: int = None, /) -> bool`, "Reports whether the string starts with `prefix`, or with one of a tuple of prefixes."),
		declareFunction("strip", strip, "Removes white space, or code points that are in `chars`, from both ends."),
		declareFunction("title", `() -> str`, "Returns the string with the first letter of each word in title case and the rest in lower case."),
		declareFunction("upper", `() -> str`, "Returns the string in upper case."),
		{Name: "zfill", Signature: zfillSignature, Doc: "Pads the start with zeros to `width` code points, after a leading sign."},
	}
}

func declareBytesMethods() []Declaration {
	return []Declaration{
		{Name: "decode", Signature: decodeSignature, Doc: "Decodes UTF-8. An invalid sequence fails, becomes U+FFFD or is dropped, as `errors` selects."},
		declareFunction("elems", `()`, "Returns an iterable of the bytes, each as an int."),
	}
}

func declareListMethods() []Declaration {
	return []Declaration{
		declareFunction("append", `(value, /) -> None`, "Adds `value` at the end."),
		declareFunction("clear", `() -> None`, "Removes all elements."),
		declareFunction("copy", `() -> list[T]`, "Returns a mutable shallow copy."),
		{Name: "count", Signature: countSignature, Doc: "Returns the number of elements that equal `value`."},
		declareFunction("extend", `(iterable: Iterable, /) -> None`, "Adds the elements of `iterable` at the end."),
		declareFunction("index", `(value, start: int = None, end: int = None, /) -> int`, "Returns the index of the first element that equals `value`, and fails if there is none."),
		declareFunction("insert", `(index: int, value, /) -> None`, "Inserts `value` before the element at `index`."),
		declareFunction("pop", `(index: int = -1, /) -> T`, "Removes and returns the element at `index`, the last by default."),
		declareFunction("remove", `(value, /) -> None`, "Removes the first element that equals `value`, and fails if there is none."),
		{Name: "reverse", Signature: reverseSignature, Doc: "Reverses the elements in place."},
		{Name: "sort", Signature: sortSignature, Doc: "Sorts the elements stably in place, by their values or by the results of `key`."},
	}
}

func declareDictMethods() []Declaration {
	return []Declaration{
		declareFunction("clear", `() -> None`, "Removes all entries."),
		declareFunction("copy", `() -> dict`, "Returns a mutable shallow copy."),
		declareFunction("get", `(key, default = None, /)`, "Returns the value of `key`, or `default` if the key is missing."),
		declareFunction("items", `() -> list[tuple]`, "Returns a new list of the (key, value) pairs."),
		declareFunction("keys", `() -> list`, "Returns a new list of the keys."),
		declareFunction("pop", `(key, default = ..., /)`, "Removes `key` and returns its value. If it is missing, it returns `default`, or fails without one."),
		declareFunction("popitem", `() -> tuple`, "Removes and returns the first (key, value) pair, and fails if the dict is empty."),
		declareFunction("setdefault", `(key, default = None, /)`, "Returns the value of `key`, after setting it to `default` if the key is missing."),
		declareFunction("update", `(pairs: Iterable = (), /, **entries) -> None`, "Sets the entries of a mapping or of (key, value) pairs, and then the keyword arguments."),
		declareFunction("values", `() -> list[T]`, "Returns a new list of the values."),
	}
}

func declareSetMethods() []Declaration {
	return []Declaration{
		declareFunction("add", `(value, /) -> None`, "Adds `value`, unless the set already has it."),
		declareFunction("clear", `() -> None`, "Removes all elements."),
		declareFunction("copy", `() -> set[T]`, "Returns a mutable shallow copy."),
		declareFunction("difference", `(other: Iterable, /) -> set[T]`, "Returns a new set of the elements that are not in `other`."),
		declareFunction("discard", `(value, /) -> None`, "Removes `value` if the set has it."),
		declareFunction("intersection", `(other: Iterable, /) -> set`, "Returns a new set of the elements that are also in `other`."),
		declareFunction("issubset", `(other: Iterable, /) -> bool`, "Reports whether every element is in `other`."),
		declareFunction("issuperset", `(other: Iterable, /) -> bool`, "Reports whether the set has every element of `other`."),
		declareFunction("pop", `() -> T`, "Removes and returns the first element, and fails if the set is empty."),
		declareFunction("remove", `(value, /) -> None`, "Removes `value`, and fails if the set does not have it."),
		declareFunction("symmetric_difference", `(other: Iterable, /) -> set`, "Returns a new set of the values that are in exactly one of the set and `other`."),
		declareFunction("union", `(*others: Iterable) -> set`, "Returns a new set of the elements of the set and of all `others`."),
		declareFunction("update", `(*others: Iterable) -> None`, "Adds the elements of all `others`."),
	}
}
