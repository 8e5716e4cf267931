package hooks

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// NormalizeOp validates the arguments of a built-in operation and converts them to the
// canonical form that hooks rely on, with every documented key present. It preserves other
// keys, returns other operations unchanged, and does not modify op.Args. Lists are returned
// as []any and a change as map[string]any. It is idempotent.
//
// A file operation may give "path" instead of "paths", and "paths" may be one string or JSON
// text. A patch needs either paths, with an optional "content" and "kind", or "changes".
// Relative paths are resolved against the argument "cwd" if there is one, else against cwd,
// and a leading ~ is the home directory. If a path contains a symlink, its real path is
// listed after it, in "paths" and in "changes".
func NormalizeOp(op Op, cwd string) (Op, error) {
	if !slices.Contains(ListBuiltinOps(), op.Name) {
		return op, nil
	}
	normalizer := argumentNormalizer{values: make(map[string]any, len(op.Args)+2)}
	maps.Copy(normalizer.values, op.Args)
	switch op.Name {
	case Shell:
		normalizer.normalizeRequiredString("command")
		normalizer.values["cwd"] = filepath.Clean(normalizer.getBaseDir(cwd))
	case Patch:
		normalizer.normalizePatch(normalizer.getBaseDir(cwd))
	case Read:
		normalizer.setPaths(normalizer.getBaseDir(cwd), normalizer.takePaths())
	case Search:
		paths := normalizer.takePaths()
		if len(paths) == 0 {
			paths = []string{"."}
		}
		normalizer.setPaths(normalizer.getBaseDir(cwd), paths)
		normalizer.normalizeOptionalString("pattern")
		normalizer.normalizeOptionalString("glob")
	case Fetch:
		normalizer.normalizeRequiredString("url")
	case Prompt:
		normalizer.normalizeOptionalString("text")
	case Stop:
		normalizer.normalizeAttempt()
	case Execution:
		normalizer.normalizeRequiredString("code")
	}
	if normalizer.err != nil {
		return op, fmt.Errorf("%s: %w", op.Name, normalizer.err)
	}
	op.Args = normalizer.values
	return op, nil
}

// An argumentNormalizer validates and rewrites a map of plain data, and records the first
// error.
type argumentNormalizer struct {
	values    map[string]any
	keyPrefix string // prepended to keys in error messages
	err       error
}

func (a *argumentNormalizer) recordError(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

func (a *argumentNormalizer) recordTypeError(key string, actual any, expected string) {
	a.recordError("argument %s%s: got %s, expected %s", a.keyPrefix, key, describeValue(actual), expected)
}

// decodeRawJSON returns value, decoded if it is a json.RawMessage. key names it in an error.
func (a *argumentNormalizer) decodeRawJSON(key string, value any) any {
	raw, ok := value.(json.RawMessage)
	if !ok {
		return value
	}
	var decoded any
	if err := json.Unmarshal(raw, &decoded); err != nil {
		a.recordError("argument %s%s: %w", a.keyPrefix, key, err)
	}
	return decoded
}

// getString returns the string argument key, and whether it is present.
func (a *argumentNormalizer) getString(key string) (string, bool) {
	value := a.decodeRawJSON(key, a.values[key])
	str, ok := value.(string)
	if !ok && value != nil {
		a.recordTypeError(key, value, "a string")
	}
	return str, ok
}

func (a *argumentNormalizer) normalizeOptionalString(key string) string {
	str, _ := a.getString(key)
	a.values[key] = str
	return str
}

func (a *argumentNormalizer) normalizeRequiredString(key string) string {
	str, ok := a.getString(key)
	if !ok {
		a.recordError("missing argument %s%s", a.keyPrefix, key)
	}
	a.values[key] = str
	return str
}

// getList returns the items of the list argument key, which may also be JSON text or a
// single item.
func (a *argumentNormalizer) getList(key string) []any {
	switch value := a.decodeRawJSON(key, a.values[key]).(type) {
	case nil:
		return nil
	case []any:
		return value
	case []string:
		return convertToAnySlice(value)
	case []map[string]any:
		return convertToAnySlice(value)
	case string:
		// A file's name may start with a bracket, as in [id].tsx.
		var items []any
		if strings.HasPrefix(strings.TrimSpace(value), "[") && json.Unmarshal([]byte(value), &items) == nil {
			return items
		}
		return []any{value}
	default:
		return []any{value}
	}
}

func (a *argumentNormalizer) normalizeAttempt() {
	value := a.decodeRawJSON("attempt", a.values["attempt"])
	attempt := 1.0
	if value != nil {
		var err error
		attempt, err = strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(value)), 64)
		if err != nil || attempt != math.Trunc(attempt) || attempt < 0 || attempt > math.MaxInt32 {
			a.recordTypeError("attempt", value, "a non-negative integer")
		}
	}
	a.values["attempt"] = int(attempt)
}

func convertToAnySlice[T any](items []T) []any {
	converted := make([]any, len(items))
	for i, item := range items {
		converted[i] = item
	}
	return converted
}

// describeValue formats value, or its type, for an error message.
func describeValue(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		if len(value) > 200 { // masking would not recognize a part of a secret
			return fmt.Sprintf("a string of %d bytes", len(value))
		}
		return strconv.Quote(value)
	case bool, int, int64, float64, json.Number:
		return fmt.Sprint(value)
	case []any, []string:
		return "a list"
	case map[string]any:
		return "a dict"
	}
	return fmt.Sprintf("a %T", value)
}
