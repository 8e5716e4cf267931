package contract

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// ValidateValue validates v and converts it to t: 5.0 becomes an int, a dict becomes a record, and so on.
// Parts that need no conversion are shared with v. The error is a [*ValidationError] whose paths start with
// name, or wraps [dialect.ErrLimit].
func (t *Type) ValidateValue(name string, v starlark.Value, limits dialect.Limits) (starlark.Value, error) {
	c := validator{limits: limits}
	return c.validateNamed(name, t, v), c.getError()
}

// validateAndFreeze is like [Type.ValidateValue], but returns a frozen copy.
func (t *Type) validateAndFreeze(name string, v starlark.Value, limits dialect.Limits) (starlark.Value, error) {
	c := validator{limits: limits, copiesValues: true}
	v = c.validateNamed(name, t, v)
	if err := c.getError(); err != nil {
		return nil, err
	}
	v.Freeze()
	return v, nil
}

// GetLimits returns the limits that thread runs under.
func GetLimits(thread *starlark.Thread) dialect.Limits {
	if run := dialect.GetRun(thread); run != nil {
		return run.GetLimits()
	}
	return dialect.Limits{}.ApplyDefaults()
}

// scalarSize is the estimated JSON length of a value without its content.
const scalarSize = 2

// A validator converts values to their expected types and collects all validation errors.
type validator struct {
	limits         dialect.Limits
	decodesStrings bool // a string is parsed as JSON if the expected type rejects strings
	copiesValues   bool // the result shares nothing mutable with the input
	// expandsShared gives each reference to a container its own copy, and disables the cache.
	expandsShared bool
	requiresUTF8  bool // see [Binder.RequireUTF8]
	// omitsNull treats None as an omitted parameter or field, if that is optional and its type excludes None.
	omitsNull bool
	// allowsNative lets Any accept native values and handles.
	allowsNative  bool
	decodesBase64 bool // a string is decoded if the expected type is bytes
	cache         validationCache

	fieldErrors  []FieldError
	omittedCount int   // errors beyond maxFieldErrors
	limitErr     error // set when a limit is exceeded, which stops the traversal
	size         int   // estimated JSON length of the values validated so far
	maxDepth     int
	changeCount  int // number of replaced values; a container is copied if it increases
}

func (c *validator) validateNamed(name string, t *Type, v starlark.Value) starlark.Value {
	startIndex := len(c.fieldErrors)
	v = c.validateValue(t, v, 0)
	c.prefixErrorPaths(startIndex, name)
	return v
}

// addSize adds size bytes at the given depth, and reports whether the value is still within the limits.
func (c *validator) addSize(size, depth int) bool {
	c.size += size
	c.maxDepth = max(c.maxDepth, depth)
	if c.limitErr == nil && (depth > c.limits.Nesting || c.size > c.limits.Value) {
		c.limitErr = newLimitError(depth, c.limits)
	}
	return c.limitErr == nil
}

func (c *validator) markReplaced(v starlark.Value) starlark.Value {
	c.changeCount++
	return v
}

// validateValue returns v converted to t. If it records an error, the result is unspecified.
func (c *validator) validateValue(t *Type, v starlark.Value, depth int) starlark.Value {
	if size := t.measureExactScalar(v); size > 0 && !c.requiresUTF8 {
		c.addSize(size, depth)
		return v
	}
	if t.isNilable && v == starlark.None {
		v = c.markReplaced(t.newEmptyValue())
	}
	initialErrorCount := c.countErrors()
	converted := c.validateKind(t, v, depth)
	if converted == nil {
		if c.allowsNative && t.IsAny() && isNativeOrHandle(v) {
			c.addSize(max(starlark.Len(v), 0), depth)
			return v
		}
		decoded := c.convertNative(t, v)
		if decoded == nil {
			decoded = c.decodeString(t, v)
		}
		if decoded != nil {
			return c.markReplaced(c.validateValue(t, decoded, depth))
		}
		c.addTypeError(t, v)
		return v
	}
	if t.rules.hasConstraints() && c.countErrors() == initialErrorCount {
		if violation := t.rules.findViolation(converted); violation != "" {
			c.addErrorf("got %s, expected %s", describeValue(converted), violation)
		}
	}
	return converted
}

// decodeString parses the string v as JSON. It returns nil unless the result is a non-string of a kind
// that t accepts.
func (c *validator) decodeString(t *Type, v starlark.Value) starlark.Value {
	text, ok := v.(starlark.String)
	if !ok || !c.decodesStrings {
		return nil
	}
	decoded, err := ParseJSON(string(text), c.limits)
	if err != nil {
		decoded = starlark.Universe[string(text)] // the Starlark literals True, False and None
	}
	if decoded == nil || !isNotString(decoded) || t.matchAllAlternatives(func(t *Type) bool { return t.matchKind(decoded) == noMatch }) {
		return nil
	}
	return decoded
}

// A kindMatch is how well the kind of a value matches a type, ignoring its elements and fields.
type kindMatch uint8

const (
	noMatch kindMatch = iota
	convertibleMatch
	exactMatch
)

func (t *Type) matchKind(v starlark.Value) kindMatch {
	if t.kind >= bytesKind {
		return t.matchNativeKind(v)
	}
	valueKind, convertibleKind := anyKind, anyKind
	switch v := v.(type) {
	case starlark.NoneType:
		valueKind = noneKind
	case starlark.Bool:
		valueKind = boolKind
	case starlark.String:
		valueKind = stringKind
	case starlark.Int:
		valueKind, convertibleKind = intKind, floatKind
	case starlark.Float:
		if valueKind = floatKind; float64(v) == math.Trunc(float64(v)) && !math.IsInf(float64(v), 0) {
			convertibleKind = intKind
		}
	case *starlark.List:
		valueKind = listKind
	case *starlark.Dict:
		valueKind, convertibleKind = dictKind, recordKind
	case *Record:
		if valueKind, convertibleKind = recordKind, dictKind; t.kind == recordKind && t.record != v.typ {
			return convertibleMatch
		}
	case starlark.IterableMapping:
		return noMatch
	case starlark.Iterable: // a tuple, a set, a range, or the elements of a string
		convertibleKind = listKind
	default:
		return noMatch
	}
	switch {
	case t.kind == anyKind || t.kind == valueKind, t.kind == literalKind && t.findLiteral(v) != nil:
		return exactMatch
	case t.kind == convertibleKind:
		return convertibleMatch
	}
	return noMatch
}

// acceptsNone reports whether None is a value of t.
func (t *Type) acceptsNone() bool {
	return !t.matchAllAlternatives(func(t *Type) bool { return t.matchKind(starlark.None) == noMatch })
}

// findLiteral returns the literal of t that equals v, or nil.
func (t *Type) findLiteral(v starlark.Value) starlark.Value {
	for _, literal := range t.literals {
		if equal, _ := starlark.Equal(literal, v); equal { // a literal is a scalar, so this can't fail
			return literal
		}
	}
	return nil
}

// validateKind is validateValue without t's rules. It returns nil for a value of the wrong kind.
func (c *validator) validateKind(t *Type, v starlark.Value, depth int) starlark.Value {
	if t.kind == unionKind {
		return c.validateUnion(t, v, depth)
	}
	if t.matchKind(v) == noMatch {
		return nil
	}
	if !c.addSize(scalarSize, depth) {
		return v
	}
	if t.kind == literalKind {
		return c.markReplaced(t.findLiteral(v))
	}
	if t.kind == goKind {
		return v
	}
	switch x := v.(type) {
	case starlark.Bytes:
		c.addSize(len(x), depth)
	case starlark.String:
		if c.addSize(len(x), depth) && c.requiresUTF8 && !utf8.ValidString(string(x)) {
			c.addErrorf("got a string that is not valid UTF-8; pass binary data as base64")
		}
	case starlark.Int:
		if _, isInt64 := x.Int64(); !isInt64 {
			c.addSize(x.BigInt().BitLen()/3, depth)
		}
		if t.kind == floatKind {
			return c.markReplaced(c.validateKind(t, x.Float(), depth))
		}
	case starlark.Float:
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			c.addErrorf("got %s, expected a finite number", x)
		} else if t.kind == intKind {
			integer, _ := starlark.NumberToInt(x) // x is finite, so this cannot fail
			return c.markReplaced(integer)
		}
	case starlark.Iterable:
		return c.validateContainer(t, v, depth)
	}
	return v
}

// validateContainerUncached is validateKind for an iterable whose kind matches t.
func (c *validator) validateContainerUncached(t *Type, v starlark.Value, depth int) starlark.Value {
	switch x := v.(type) {
	case starlark.Indexable:
		return c.validateList(t, x, depth)
	case *starlark.Dict:
		if t.kind == recordKind {
			return c.convertToRecord(t.record, x, depth)
		}
		return c.validateDict(t, x, depth)
	case *Record:
		return c.validateRecord(t, x, depth)
	}
	var elements starlark.Tuple
	iterator := starlark.Iterate(v)
	defer iterator.Done()
	for element := starlark.Value(nil); iterator.Next(&element); {
		elements = append(elements, element)
	}
	return c.validateList(t, elements, depth)
}

// validateUnion selects the first member of t that v matches exactly, or else the first that v
// converts to. If all members fail, it records the errors of the member with the fewest.
func (c *validator) validateUnion(t *Type, v starlark.Value, depth int) starlark.Value {
	if onlyMember := t.findOnlyMatchingMember(v); onlyMember != nil {
		return c.validateValue(onlyMember, v, depth) // a trial validation would double the work at each level of a T | None
	}
	var bestMember *Type
	minErrorCount := math.MaxInt
	for _, requiredMatch := range [...]kindMatch{exactMatch, convertibleMatch} {
		for _, member := range t.members {
			if member.matchKind(v) != requiredMatch {
				continue
			}
			saved := *c
			c.decodesStrings = false
			converted := c.validateValue(member, v, depth)
			c.decodesStrings = saved.decodesStrings
			errorCount := c.countErrors() - saved.countErrors()
			if errorCount == 0 || c.limitErr != nil {
				return converted
			}
			if errorCount < minErrorCount {
				bestMember, minErrorCount = member, errorCount
			}
			saved.cache = c.cache
			*c = saved
		}
	}
	if bestMember == nil {
		return nil
	}
	return c.validateValue(bestMember, v, depth)
}

// findOnlyMatchingMember returns the member of the union t that matches v's kind, or nil unless exactly one does.
func (t *Type) findOnlyMatchingMember(v starlark.Value) (match *Type) {
	for _, member := range t.members {
		if member.matchKind(v) == noMatch {
			continue
		}
		if match != nil {
			return nil
		}
		match = member
	}
	return match
}

func (t *Type) getElementType() *Type {
	if t.elementType == nil {
		return Any
	}
	return t.elementType
}

func (c *validator) validateList(t *Type, list starlark.Indexable, depth int) starlark.Value {
	_, isList := list.(*starlark.List)
	length, elementType := list.Len(), t.getElementType()
	var items []starlark.Value // nil until a copy is needed
	if c.copiesValues || !isList {
		items = make([]starlark.Value, 0, length)
	}
	for i := 0; i < length && c.limitErr == nil; i++ {
		startIndex, changeCount := len(c.fieldErrors), c.changeCount
		item := c.validateValue(elementType, list.Index(i), depth+1)
		if len(c.fieldErrors) > startIndex {
			c.prefixErrorPaths(startIndex, "["+strconv.Itoa(i)+"]")
		}
		if items == nil && c.changeCount > changeCount {
			items = make([]starlark.Value, i, length)
			for j := range items {
				items[j] = list.Index(j)
			}
		}
		if items != nil {
			items = append(items, item)
		}
	}
	if items == nil {
		return list
	}
	return c.markReplaced(starlark.NewList(items))
}

func (c *validator) validateDict(t *Type, dict *starlark.Dict, depth int) starlark.Value {
	var converted *starlark.Dict // nil until a copy is needed
	for key, value := range IterateEntries(dict) {
		name, ok := c.validateKey(key)
		if !ok {
			continue
		}
		startIndex, changeCount := len(c.fieldErrors), c.changeCount
		if value = c.validateValue(t.getElementType(), value, depth+1); !c.addSize(len(name), depth) {
			break
		}
		if len(c.fieldErrors) > startIndex {
			c.prefixErrorPaths(startIndex, "["+describeValue(key)+"]")
		}
		if c.changeCount > changeCount {
			if converted == nil {
				converted = dict.Union(new(starlark.Dict))
			}
			mustSetKey(converted, key, value)
		}
	}
	switch {
	case converted != nil:
		return c.markReplaced(converted)
	case c.copiesValues:
		return c.markReplaced(dict.Union(new(starlark.Dict)))
	}
	return dict
}

func (c *validator) validateKey(key starlark.Value) (string, bool) {
	name, ok := key.(starlark.String)
	if !ok {
		c.addErrorf("got the key %s, expected string keys; convert it with str()", describeValue(key))
	}
	return string(name), ok
}

func (c *validator) validateRecord(t *Type, r *Record, depth int) starlark.Value {
	switch {
	case t.kind == dictKind:
		return c.markReplaced(c.validateDict(t, r.convertToDict(), depth))
	case t.kind == recordKind && t.record != r.typ:
		return c.convertToRecord(t.record, r.convertToDict(), depth)
	case r.isValidated:
		c.addSize(r.size, depth+int(r.depth))
		return r
	}
	return c.buildRecord(r.typ, slices.Clone(r.values), depth)
}

func (c *validator) convertToRecord(rt *recordType, dict *starlark.Dict, depth int) starlark.Value {
	values := make([]starlark.Value, len(rt.fields))
	for key, value := range IterateEntries(dict) {
		if name, ok := c.validateKey(key); ok {
			c.setField(rt, values, name, value)
		}
	}
	return c.buildRecord(rt, values, depth)
}

func (c *validator) setField(rt *recordType, values []starlark.Value, name string, v starlark.Value) {
	switch i := rt.findFieldIndex(name); {
	case i < 0 && len(c.fieldErrors) == maxFieldErrors: // skip the suggestion: it scans every field, and would not be listed
		c.omittedCount++
	case i < 0:
		c.addErrorf("unknown field %s%s", describeValue(starlark.String(name)), dialect.FormatSuggestion(name, rt.getFieldNames()))
	case values[i] != nil:
		c.addErrorf("got field %s twice", name)
	default:
		values[i] = v
	}
}

// buildRecord validates values as the fields of rt and returns the record. It takes ownership of values.
func (c *validator) buildRecord(rt *recordType, values []starlark.Value, depth int) starlark.Value {
	copiesValues, size, maxDepth, initialErrorCount := c.copiesValues, c.size, c.maxDepth, c.countErrors()
	c.copiesValues, c.maxDepth = true, depth
	for i := 0; i < len(values) && c.limitErr == nil; i++ {
		field, startIndex := rt.fields[i], len(c.fieldErrors)
		if values[i] == nil || c.omitsNull && values[i] == starlark.None && rt.defaults[i] != nil && !field.Type.acceptsNone() {
			values[i] = rt.defaults[i]
		}
		if values[i] == nil {
			c.addErrorf("missing; expected %s", field.Type)
		} else {
			values[i] = c.validateValue(field.Type, values[i], depth+1)
			c.addSize(len(field.Name), depth)
		}
		if len(c.fieldErrors) > startIndex {
			c.prefixErrorPaths(startIndex, "."+field.Name)
		}
	}
	r := &Record{typ: rt, values: values, isValidated: true, size: c.size - size, depth: int32(c.maxDepth - depth)}
	c.copiesValues, c.maxDepth = copiesValues, max(maxDepth, c.maxDepth)
	if c.limitErr != nil || c.countErrors() > initialErrorCount {
		return starlark.None
	}
	r.Freeze()
	return c.markReplaced(r)
}
