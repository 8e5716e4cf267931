package dialect

import "sync"

// ListCoreFunctions returns the declarations of the standard functions, as the dialect defines them,
// and of map and filter. They are sorted by name, and the caller must not modify them.
func ListCoreFunctions() []Declaration {
	coreFunctions.once.Do(func() { coreFunctions.declarations = buildCoreFunctions() })
	return coreFunctions.declarations
}

var coreFunctions struct {
	once         sync.Once
	declarations []Declaration
}

func declareFunction(name, signature, doc string) Declaration {
	return Declaration{Name: name, Signature: DeclareSignature(signature), Doc: doc}
}

func buildCoreFunctions() []Declaration {
	return []Declaration{
		declareFunction("abs", `(x: int | float, /) -> int | float`, "Returns the absolute value of a number."),
		declareFunction("all", `(iterable: Iterable, /) -> bool`, "Reports whether every element is true. It is True for an empty iterable."),
		declareFunction("any", `(iterable: Iterable, /) -> bool`, "Reports whether at least one element is true."),
		declareFunction("bool", `(x = False, /) -> bool`, "Returns the truth value of `x`. None, zero and empty values are false."),
		declareFunction("bytes", `(x: str | bytes | Iterable, /) -> bytes`, "Returns the bytes of a string, or of an iterable of ints from 0 to 255."),
		declareFunction("chr", `(code_point: int, /) -> str`, "Returns the string that consists of one Unicode code point."),
		declareFunction("dict", `(pairs: Iterable = (), /, **entries) -> dict`, "Returns a new dict from a mapping or from (key, value) pairs, and from the keyword arguments."),
		declareFunction("dir", `(x, /) -> list[str]`, "Returns the sorted names of the fields and methods of `x`."),
		declareFunction("enumerate", `(iterable: Iterable, start: int = 0) -> list[tuple]`, "Returns a list of (index, element) pairs, with indexes that count from `start`."),
		declareFunction("fail", `(*values, sep: str = " ")`, "Stops the script with an error whose message is the values joined by `sep`."),
		{Name: "filter", Signature: filterSignature, Doc: "Returns a list of the elements for which `function` returns a true value, or of the true elements if it is None."},
		declareFunction("float", `(x: bool | int | float | str = 0.0, /) -> float`, "Converts a number, a bool or a string to a float."),
		declareFunction("getattr", `(x, name: str, default = ..., /)`, "Returns the field or method `name` of `x`. If there is none, it returns `default`, or fails without one."),
		declareFunction("hasattr", `(x, name: str, /) -> bool`, "Reports whether `x` has the field or method `name`."),
		declareFunction("hash", `(x: str | bytes, /) -> int`, "Returns a hash of a string or bytes that is the same in every run. It is not cryptographic."),
		declareFunction("int", `(x: bool | int | float | str, base: int = 10) -> int`, "Truncates a number toward zero, or parses a string in `base`. Base 0 reads the base from a prefix such as 0x."),
		declareFunction("len", `(x: str | bytes | list | tuple | dict | set, /) -> int`, "Returns the number of elements. The length of a string is in bytes."),
		declareFunction("list", `(iterable: Iterable = (), /) -> list`, "Returns a new list of the elements."),
		{Name: "map", Signature: mapSignature, Doc: "Returns a list of the results of calling `function` with one element of each iterable, up to the end of the shortest."},
		{Name: "max", Signature: extremumSignature, Doc: "Returns the largest element of one iterable, or the largest of several arguments. An empty iterable fails unless `default` is given."},
		{Name: "min", Signature: extremumSignature, Doc: "Returns the smallest element of one iterable, or the smallest of several arguments. An empty iterable fails unless `default` is given."},
		declareFunction("ord", `(character: str | bytes, /) -> int`, "Returns the number of a string's only code point, or the value of a single byte."),
		declareFunction("print", `(*values, sep: str = " ") -> None`, "Writes the values, joined by `sep`, as one message."),
		declareFunction("range", `(start_or_stop: int, stop: int = ..., step: int = 1, /)`, "Returns the immutable sequence of ints from the start, 0 by default, up to but excluding the stop."),
		declareFunction("repr", `(x, /) -> str`, "Returns `x` as it would be written in source code, with strings in double quotes."),
		declareFunction("reversed", `(iterable: Iterable, /) -> list`, "Returns a new list of the elements in reverse order."),
		declareFunction("set", `(iterable: Iterable = (), /) -> set`, "Returns a new set of the elements, which must be hashable."),
		declareFunction("sorted", `(iterable: Iterable, key: Callable = ..., reverse: bool = False) -> list`, "Returns a new list of the elements, sorted stably by their values or by the results of `key`."),
		declareFunction("str", `(x, /) -> str`, "Converts `x` to a string. It decodes bytes as UTF-8, and uses repr for other values that are not strings."),
		declareFunction("tuple", `(iterable: Iterable = (), /) -> tuple`, "Returns a tuple of the elements."),
		declareFunction("type", `(x, /) -> str`, "Returns the name of the type of `x`, such as \"string\" or \"list\"."),
		declareFunction("zip", `(*iterables: Iterable) -> list[tuple]`, "Returns a list of tuples with one element of each iterable, up to the end of the shortest."),
	}
}
