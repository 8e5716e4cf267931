package analysis

import (
	"strings"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// getUndefinedNameHint returns the Starlark alternative to a name that only Python defines, or "" if it has none.
func getUndefinedNameHint(name string) string {
	switch name {
	case "Optional":
		return "Write T | None."
	case "Union":
		return "Write A | B."
	case "List", "Sequence", "Iterable", "Iterator", "Generator", "Tuple", "Set", "FrozenSet":
		return "Write list[T]."
	case "Dict", "Mapping":
		return "Write dict[str, T]."
	case "object":
		return "Write Any."
	case "Callable":
		return "Drop the annotation. A record or a tool cannot hold a function, but a dict or a struct(...) can."
	case "field":
		return "Give a record's field a default with Annotated[T, Field(default = ...)]."
	case "csv", "io", "textwrap", "string", "statistics", "itertools", "functools", "operator", "copy", "random", "uuid", "difflib", "decimal",
		"configparser", "ipaddress", "calendar", "heapq", "bisect", "fractions", "unicodedata", "html", "dataclasses":
		return "There is no such module. Write the code with loops, comprehensions and string methods."
	case "zip_longest", "cycle", "groupby", "chain", "reduce", "partial", "accumulate", "combinations", "permutations", "product", "attrgetter", "itemgetter":
		return "Write a loop or a lambda."
	case "islice", "pairwise":
		return "Write items[:n] or zip(items, items[1:])."
	case "urlparse", "urlsplit":
		return "Split the URL with the re module."
	case "ZoneInfo", "zoneinfo":
		return `Write t.in_location("Europe/Paris"), or pass location to time.time.`
	case "tempfile":
		return "Each test has its own empty project directory, so it can write files there with vis.fs.write."
	case "Fraction", "Decimal":
		return "There are only int and float. Keep money as an int of cents."
	case "deque":
		return "Use a list, with items.pop(0)."
	case "asdict":
		return "Write dict(value) for a record."
	case "TypedDict", "NamedTuple", "namedtuple", "dataclass", "BaseModel", "self", "super":
		return parser.ClassHint
	case "Enum":
		return `Write Literal["a", "b"].`
	case "open":
		return parser.FilesHint
	case "Path", "PurePath", "PurePosixPath", "pathlib":
		return "A path is a string. Use path.base, path.dir, path.ext and path.join. " + parser.FilesHint
	case "next", "iter":
		return "There are no iterators. Build a list and index it."
	case "pow":
		return parser.PowerHint
	case "divmod":
		return "Write a // b, a % b."
	case "hex", "bin", "oct", "format":
		return `Write an f-string with a format spec, such as f"{n:#x}" or f"{x:.2f}".`
	case "callable":
		return `Write type(x) == "function".`
	case "frozenset":
		return "Write set(items). A global is frozen once the file has loaded."
	case "input":
		return "Ask the user with vis.ask(title, fields)."
	case "assert":
		return parser.AssertHint
	case "pytest":
		return `A test uses assert.eq, assert.near(a, b, tolerance) and assert.fails(lambda: ..., "message").`
	case "exit", "quit", "Exception":
		return parser.FailHint
	case "os", "sys", "shutil":
		return "Use path.base, path.dir and path.join for names, vis.fs for files, and vis.env.get for a variable that the extension lists in env. Only a handler can call vis.fs and vis.env."
	case "subprocess":
		return `Write r = vis.shell(["git", "status"]), then read r.stdout, r.stderr and r.exit.`
	case "requests", "urllib", "httpx":
		return "Use vis.http.get(url) or vis.http.post(url, json = ...), then read .status, .text or .json()."
	case "datetime", "date", "timedelta", "timezone":
		return "Use the time module: time.now(), time.parse_time(text, \"2006-01-02\"), time.strftime(format, t), and durations such as 24 * time.hour."
	case "fnmatch":
		return "Write path.match(pattern, name). Its patterns are those of .gitignore, so only ** matches a slash."
	case "logging":
		return `Write vis.log("info", message).`
	case "defaultdict", "Counter", "OrderedDict", "collections":
		return "Use a dict, with d.setdefault(key, []) or d.get(key, 0)."
	case "true", "false":
		return "Write True or False."
	case "null", "nil":
		return "Write None."
	case "__name__":
		return "A file has no main block. Its top level runs when it is loaded."
	case "__file__":
		return "The extension's directory is vis.dir."
	}
	if strings.HasSuffix(name, "Error") {
		return "There are no exceptions. " + parser.FailHint
	}
	return ""
}

// getPythonMethodHint returns the Starlark alternative to a method that only Python's types have, or "".
func getPythonMethodHint(name string) string {
	switch name {
	case "isdisjoint":
		return "Write not a.intersection(b)."
	case "difference_update", "intersection_update", "symmetric_difference_update":
		return "Assign the result of " + strings.TrimSuffix(name, "_update") + "."
	case "fromkeys":
		return "Write {key: value for key in keys}."
	case "most_common":
		return "Write sorted(counts.items(), key = lambda item: -item[1])."
	case "appendleft", "popleft":
		return "Write items.insert(0, x) or items.pop(0)."
	case "maketrans", "translate", "expandtabs":
		return "Use replace, or re.sub."
	case "isnumeric", "isdecimal":
		return "Write isdigit."
	case "isascii", "isidentifier", "isprintable", "swapcase":
		return "Use the re module."
	case "bit_length", "bit_count":
		return `Use the binary digits, f"{n:b}": their len, or their count of "1".`
	case "to_bytes", "from_bytes", "fromhex", "as_integer_ratio":
		return `Use arithmetic, int(text, 16) or a format spec such as f"{n:02x}".`
	case "format_map":
		return "Write format(**values)."
	case "is_integer":
		return "Write x == int(x)."
	case "total_seconds":
		return "A duration has the field seconds."
	case "isoformat", "strftime", "weekday", "isoweekday":
		return `Write time.strftime(format, t). "%w" gives the weekday, with 0 for Sunday.`
	case "read_text", "write_text", "readlines":
		return parser.FilesHint
	}
	return ""
}
