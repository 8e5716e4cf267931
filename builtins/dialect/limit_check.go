package dialect

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// The names that rewritten code uses. They are not valid identifiers, so scripts cannot refer to them.
const (
	hiddenPrefix   = parser.HiddenPrefix
	checksName     = "$checks"     // predeclared: the limit checks, in the order of listCheckNames
	signaturesName = "$signatures" // predeclared: see recordSignature

	operandCheck  = "$operand"
	factorCheck   = "$factor"
	addendCheck   = "$addend"
	receiverCheck = "$receiver"
	loopCheck     = "$loop"
	closureCheck  = "$closure"
	bindCheck     = "$bind"

	percentOperandCheck = "$percentOperand"
	percentLiteralCheck = "$percentLiteral"
	braceLiteralCheck   = "$braceLiteral"
	fstringCheck        = "$fstringTemplate"
	snapshotCheck       = "$snapshot"

	sliceCheck         = "$slice"
	constantSliceCheck = "$constantSlice"
	indexCheck         = "$index"
	equalityCheck      = "$equality"
	membershipCheck    = "$membership"
	omittedBound       = "$omitted" // None, for a bound or step that a slice omits, and for a format spec that is not constant
)

func listCheckNames() []string {
	return []string{
		operandCheck, factorCheck, addendCheck, receiverCheck, loopCheck, closureCheck, bindCheck,
		percentOperandCheck, percentLiteralCheck, braceLiteralCheck,
		sliceCheck, constantSliceCheck, indexCheck, equalityCheck, membershipCheck, fstringCheck, snapshotCheck, omittedBound,
	}
}

// newLimitChecks returns the value of each name in listCheckNames, in the same order.
func newLimitChecks(sources *Sources, limits Limits) starlark.Tuple {
	return starlark.Tuple{
		&operandChecker{limits: &limits},
		// The right operand of *=, when the left operand cannot be wrapped.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			return &factor{v, &limits}, true, nil
		}),
		// The right operand of +. Bounding it prevents repeated doubling, which the watchdog
		// can miss because a huge copy stalls every goroutine.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			if getSequenceSize(v) > limits.Value {
				return nil, false, newTooLargeError(v.Type(), limits)
			}
			return v, true, nil
		}),
		// The operand of a dot expression for whose name isDialectMethod holds.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			return wrapReceiver(v, &limits), true, nil
		}),
		// The name range, called as the operand of for.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			if r, ok := v.(boundedRange); ok {
				return r.Builtin, true, nil
			}
			return v, true, nil
		}),
		// A new lambda or nested function.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			if fn, ok := v.(*starlark.Function); ok && fn.NumFreeVars() > 0 && sources.loadDepth.Load() > 0 {
				return &closure{Function: fn}, true, nil
			}
			return v, true, nil
		}),
		stateBinder,
		&percentOperandChecker{limits: &limits},
		// A string literal that is the left operand of %.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			return &percentLiteral{Value: v, limits: &limits}, true, nil
		}),
		// A string literal that is the receiver of format.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			return &braceLiteral{receiver: v, name: "format", limits: &limits}, true, nil
		}),
		// The sequence and bounds of a slice.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			operands := v.(starlark.Tuple)
			v, err := evalSlice(operands[0], operands[1:])
			return v, true, err
		}),
		// The constant bounds of a slice.
		limitCheck(func(bounds starlark.Value) (starlark.Value, bool, error) {
			return limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
				v, err := evalSlice(v, bounds.(starlark.Tuple))
				return v, true, err
			}), true, nil
		}),
		// The operand of a constant index.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			if _, ok := v.(starlark.String); ok {
				return codePointIndexer{v.(starlark.Indexable)}, true, nil
			}
			return v, true, nil
		}),
		// An operand of == or !=.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			if isComposite(v) {
				return equalityOperand{v}, true, nil
			}
			return v, true, nil
		}),
		// The right operand of in.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			switch v.(type) {
			case *starlark.List, starlark.Tuple:
				return membershipOperand{v.(starlark.Indexable)}, true, nil
			}
			return v, true, nil
		}),
		// The description of an f-string.
		limitCheck(func(description starlark.Value) (starlark.Value, bool, error) {
			return &fstringTemplate{limits: &limits, description: description.(starlark.Tuple)}, true, nil
		}),
		// The value of a field of an f-string, before a call in a later field.
		limitCheck(func(v starlark.Value) (starlark.Value, bool, error) {
			v, err := takeSnapshot(v, &limits)
			return v, true, err
		}),
		starlark.None,
	}
}

// A limitCheck validates or wraps a value. Rewritten code applies it as check[value],
// which unlike a call needs no stack frame and no allocation.
type limitCheck func(starlark.Value) (v starlark.Value, found bool, err error)

func (c limitCheck) Get(v starlark.Value) (starlark.Value, bool, error) { return c(v) }

func (limitCheck) String() string        { return "limit_check" }
func (limitCheck) Type() string          { return "limit_check" }
func (limitCheck) Freeze()               {}
func (limitCheck) Truth() starlark.Bool  { return true }
func (limitCheck) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable: limit_check") }

// An operandChecker is the limit check for an operand of *. It is frequent in tight
// loops, so it implements Get directly to avoid an indirect call.
type operandChecker struct {
	limitCheck
	limits *Limits
}

func (c *operandChecker) Get(v starlark.Value) (starlark.Value, bool, error) {
	if n, ok := v.(starlark.Int); ok {
		if _, isInt64 := n.Int64(); isInt64 {
			return v, true, nil
		}
	}
	switch v.(type) {
	case starlark.Int, starlark.String, starlark.Bytes, starlark.Tuple, *starlark.List:
		v = &factor{v, c.limits}
	}
	return v, true, nil
}

// checkArguments checks the combined size of args, for a call that formats them into one string.
func checkArguments(args starlark.Tuple, limits *Limits) error {
	w := newSizeWalk(limits)
	for _, arg := range args {
		if err := w.checkValue(arg, limits); err != nil {
			return err
		}
	}
	return nil
}

// elementSize is the size in bytes charged for one element of a range or repeated list.
// It approximates the length of the element's string form.
const elementSize = 4

// getSequenceSize returns the size in bytes charged for a string, bytes, list or tuple, and 0 for other types.
func getSequenceSize(v starlark.Value) int {
	switch v := v.(type) {
	case starlark.String:
		return len(v)
	case starlark.Bytes:
		return len(v)
	case starlark.Tuple:
		return len(v) * elementSize
	case *starlark.List:
		return v.Len() * elementSize
	}
	return 0
}

// A factor wraps an operand of * to check the size of the product. It exists only until
// the multiplication, so it is never visible to a script.
type factor struct {
	starlark.Value
	limits *Limits
}

func (f *factor) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	if wrapped, ok := other.(*factor); ok {
		other = wrapped.Value
	}
	x, y := f.Value, other
	if side == starlark.Right {
		x, y = y, x
	}
	if err := checkProduct(x, y, f.limits); err != nil {
		return nil, err
	}
	return starlark.Binary(op, x, y)
}

func checkProduct(x, y starlark.Value, limits *Limits) error {
	count, ok := y.(starlark.Int)
	if !ok {
		if count, ok = x.(starlark.Int); !ok {
			return nil
		}
		x = y
	}
	if x, ok := x.(starlark.Int); ok {
		// Multiplication takes superlinear time, so integers have a lower size limit.
		if maxBits := max(limits.Value/8, 1024); countBigIntBits(x)+countBigIntBits(count) > maxBits {
			return newLimitError("Reduce it with % after each multiplication, or use a float.", "integer is larger than the limit of %d bits", maxBits)
		}
	}
	size := getSequenceSize(x)
	if size == 0 || count.Sign() <= 0 {
		return nil
	}
	if n, ok := count.Int64(); !ok || n > int64(limits.Value/size) {
		return newTooLargeError("repeated "+x.Type(), *limits)
	}
	return nil
}
