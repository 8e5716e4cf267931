package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// Rules holds the constraints and metadata that Annotated and Field add to a type. A nil field is unset.
type Rules struct {
	Description string
	// Default is the default value of a record field.
	Default starlark.Value
	// Identifier marks a value that the strict policy replaces with a pseudonym.
	Identifier           bool
	GE, LE, GT, LT       starlark.Value
	MinLength, MaxLength starlark.Value
	Pattern              *regexp.Regexp
}

// A bound is one comparison that a number or a length must pass.
type bound struct {
	limit       starlark.Value
	op          syntax.Token
	description string
	keyword     string // the JSON Schema keyword; for a length bound, its prefix
}

func (r *Rules) getNumberBounds() [4]bound {
	return [...]bound{
		{r.GE, syntax.GE, "at least", "minimum"},
		{r.GT, syntax.GT, "more than", "exclusiveMinimum"},
		{r.LE, syntax.LE, "at most", "maximum"},
		{r.LT, syntax.LT, "less than", "exclusiveMaximum"},
	}
}

func (r *Rules) getLengthBounds() [2]bound {
	return [...]bound{
		{r.MinLength, syntax.GE, "a length of at least", "min"},
		{r.MaxLength, syntax.LE, "a length of at most", "max"},
	}
}

func (r *Rules) hasNumberBounds() bool {
	return r.GE != nil || r.LE != nil || r.GT != nil || r.LT != nil
}
func (r *Rules) hasLengthBounds() bool { return r.MinLength != nil || r.MaxLength != nil }
func (r *Rules) hasConstraints() bool {
	return r.hasNumberBounds() || r.hasLengthBounds() || r.Pattern != nil
}

// getConstraints returns r without its description and default.
func (r Rules) getConstraints() Rules {
	r.Description, r.Default = "", nil
	return r
}

// inheritMetadata copies Description, Identifier and Default from other where r leaves them unset.
func (r *Rules) inheritMetadata(other Rules) {
	r.Description = cmp.Or(r.Description, other.Description)
	r.Identifier = r.Identifier || other.Identifier
	if r.Default == nil {
		r.Default = other.Default
	}
}

// mergeRules overrides the fields of r with those that are set in other.
func (r *Rules) mergeRules(other Rules) {
	other.inheritMetadata(*r)
	other.GE, other.LE = cmp.Or(other.GE, r.GE), cmp.Or(other.LE, r.LE)
	other.GT, other.LT = cmp.Or(other.GT, r.GT), cmp.Or(other.LT, r.LT)
	other.MinLength, other.MaxLength = cmp.Or(other.MinLength, r.MinLength), cmp.Or(other.MaxLength, r.MaxLength)
	other.Pattern = cmp.Or(other.Pattern, r.Pattern)
	*r = other
}

// findViolation describes the first constraint that v violates, or returns "" if there is none.
func (r *Rules) findViolation(v starlark.Value) string {
	switch v := v.(type) {
	case starlark.Int, starlark.Float:
		bounds := r.getNumberBounds()
		return findViolatedBound(bounds[:], v)
	case starlark.String:
		if r.Pattern != nil && !r.Pattern.MatchString(string(v)) {
			return "a string that matches " + r.Pattern.String()
		}
		return r.findLengthViolation(utf8.RuneCountInString(string(v)))
	case starlark.Sequence, starlark.Bytes:
		return r.findLengthViolation(starlark.Len(v))
	}
	return ""
}

func (r *Rules) findLengthViolation(length int) string {
	bounds := r.getLengthBounds()
	return findViolatedBound(bounds[:], starlark.MakeInt(length))
}

func findViolatedBound(bounds []bound, number starlark.Value) string {
	for _, b := range bounds {
		if b.limit == nil {
			continue
		}
		if ok, _ := starlark.Compare(b.op, number, b.limit); !ok { // comparing numbers cannot fail
			return b.description + " " + b.limit.String()
		}
	}
	return ""
}

// formatConstraints returns the constraints as help text.
func (r *Rules) formatConstraints() string {
	var parts []string
	numberBounds, lengthBounds := r.getNumberBounds(), r.getLengthBounds()
	for _, b := range append(numberBounds[:], lengthBounds[:]...) {
		if b.limit != nil {
			parts = append(parts, b.description+" "+b.limit.String())
		}
	}
	if r.Pattern != nil {
		parts = append(parts, "matches "+r.Pattern.String())
	}
	return strings.Join(parts, ", ")
}

// checkApplicable returns an error if r has a constraint that applies to no value of t.
func (r *Rules) checkApplicable(t *Type) error {
	switch {
	case t.IsAny():
		return nil
	case r.hasNumberBounds() && !t.includesKind(intKind) && !t.includesKind(floatKind):
		return fmt.Errorf("ge, le, gt and lt are for numbers, not %s; for a length use min_length and max_length", t)
	case r.hasLengthBounds() && !t.includesKind(stringKind) && !t.includesKind(listKind) && !t.includesKind(dictKind):
		return fmt.Errorf("min_length and max_length are for strings, lists and dicts, not %s", t)
	case r.Pattern != nil && !t.includesKind(stringKind):
		return fmt.Errorf("pattern is for strings, not %s", t)
	}
	return nil
}

var fieldSignature = dialect.DeclareSignature(`(description: str = "", default = ..., ge: float = None, le: float = None, gt: float = None, ` +
	`lt: float = None, min_length: int = None, max_length: int = None, pattern: str = "", identifier: bool = False) -> Field`)

func callField(call BuiltinCall) (starlark.Value, error) {
	var (
		r       Rules
		pattern string
	)
	err := call.UnpackArgs(&r.Description, &r.Default, &r.GE, &r.LE, &r.GT, &r.LT, &r.MinLength, &r.MaxLength, &pattern, &r.Identifier)
	if err != nil {
		return nil, err
	}
	for _, b := range r.getNumberBounds() {
		if f, ok := starlark.AsFloat(b.limit); b.limit != nil && (!ok || math.IsNaN(f) || math.IsInf(f, 0)) {
			return nil, fmt.Errorf("in Field: got %s for a bound, expected a finite number", describeValue(b.limit))
		}
	}
	for _, b := range r.getLengthBounds() {
		if n, ok := b.limit.(starlark.Int); b.limit != nil && (!ok || n.Sign() < 0) {
			return nil, fmt.Errorf("in Field: got %s for a length, expected an int of at least 0", describeValue(b.limit))
		}
	}
	if pattern != "" {
		if r.Pattern, err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("in Field: pattern: %w", err)
		}
	}
	if r.Default != nil {
		if r.Default, err = Any.validateAndFreeze("default", r.Default, call.GetLimits()); err != nil {
			return nil, fmt.Errorf("in Field: %w", err)
		}
	}
	return Opaque[Rules]{Name: "Field", Data: &r}, nil
}

// evalAnnotated evaluates Annotated[T, ...].
func evalAnnotated(key starlark.Value) (*Type, error) {
	parts, _ := key.(starlark.Tuple)
	if len(parts) < 2 {
		return nil, errors.New(`expected a type and then a description or a Field, as in Annotated[str, "What it is."]`)
	}
	t, err := convertToType(parts[0])
	if err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		switch part := part.(type) {
		case starlark.String:
			t = t.WithRules(Rules{Description: string(part)})
		case Opaque[Rules]:
			if err := part.Data.checkApplicable(t); err != nil {
				return nil, err
			}
			t = t.WithRules(*part.Data)
		default:
			return nil, fmt.Errorf("got %s, expected a description or a Field", describeValue(part))
		}
	}
	return t, nil
}
