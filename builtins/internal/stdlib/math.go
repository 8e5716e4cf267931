package stdlib

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func newMathModule() *contract.Module {
	return &contract.Module{
		Name: "math",
		Doc:  "Mathematical functions. Angles are in radians. As in Python, an argument outside a function's domain is an error.",
		Members: []contract.Member{
			newFunction("fixed", "(x: float, places: int) -> str",
				`Format x with the given number of decimal places, like "%.2f": math.fixed(2.5, 2) is "2.50".`, formatFixed),
			newRoundingFunction("ceil", "Return the smallest int that is greater than or equal to x.", math.Ceil),
			newRoundingFunction("floor", "Return the largest int that is less than or equal to x.", math.Floor),
			newRoundingFunction("trunc", "Return the integer part of x.", math.Trunc),
			newUnaryFunction("round", "Round x to the nearest integer, as a float. Unlike the built-in round, it rounds a tie away from zero.", math.Round),
			newUnaryFunction("fabs", "Return the absolute value of x.", math.Abs),
			newBinaryFunction("copysign", "Return x with the sign of y.", math.Copysign),
			newBinaryFunction("fmod", "Return the remainder of x / y, with the sign of x.", math.Mod),
			newBinaryFunction("mod", "The same as fmod.", math.Mod),
			newBinaryFunction("remainder", "Return x minus the nearest multiple of y.", math.Remainder),

			newBinaryFunction("pow", "Return x to the power y. Starlark has no ** operator.", math.Pow),
			newUnaryFunction("sqrt", "Return the square root of x.", math.Sqrt),
			newUnaryFunction("cbrt", "Return the cube root of x.", math.Cbrt),
			newUnaryFunction("exp", "Return e to the power x.", math.Exp),
			newUnaryFunction("expm1", "Return exp(x) - 1, accurately for a small x.", math.Expm1),
			newFunction("log", "(x: float, base: float = math.e) -> float", "Return the logarithm of x.", computeLogarithm),
			newUnaryFunction("log2", "Return the logarithm of x to base 2.", math.Log2),
			newUnaryFunction("log10", "Return the logarithm of x to base 10.", computeLog10),
			newUnaryFunction("log1p", "Return log(1 + x), accurately for a small x.", math.Log1p),
			newUnaryFunction("gamma", "Return the gamma function of x.", math.Gamma),

			newUnaryFunction("sin", "Return the sine of x.", math.Sin),
			newUnaryFunction("cos", "Return the cosine of x.", math.Cos),
			newUnaryFunction("tan", "Return the tangent of x.", math.Tan),
			newUnaryFunction("asin", "Return the arc sine of x.", math.Asin),
			newUnaryFunction("acos", "Return the arc cosine of x.", math.Acos),
			newUnaryFunction("atan", "Return the arc tangent of x.", math.Atan),
			newBinaryFunction("atan2", "Return the arc tangent of x / y. The signs of x and y determine the quadrant.", math.Atan2),
			newUnaryFunction("sinh", "Return the hyperbolic sine of x.", math.Sinh),
			newUnaryFunction("cosh", "Return the hyperbolic cosine of x.", math.Cosh),
			newUnaryFunction("tanh", "Return the hyperbolic tangent of x.", math.Tanh),
			newUnaryFunction("asinh", "Return the inverse hyperbolic sine of x.", math.Asinh),
			newUnaryFunction("acosh", "Return the inverse hyperbolic cosine of x.", math.Acosh),
			newUnaryFunction("atanh", "Return the inverse hyperbolic tangent of x.", math.Atanh),
			newBinaryFunction("hypot", "Return the distance from the origin to the point x, y.", math.Hypot),
			newUnaryFunction("degrees", "Convert x from radians to degrees.", func(x float64) float64 { return x * (180 / math.Pi) }),
			newUnaryFunction("radians", "Convert x from degrees to radians.", func(x float64) float64 { return x * (math.Pi / 180) }),

			newPredicateFunction("isnan", "Report whether x is math.nan.", math.IsNaN),
			newPredicateFunction("isinf", "Report whether x is infinite.", func(x float64) bool { return math.IsInf(x, 0) }),
			newPredicateFunction("isfinite", "Report whether x is neither infinite nor math.nan.", isFinite),
			newFunction("isclose", "(a: float, b: float, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool",
				"Report whether a and b differ by at most rel_tol times the larger magnitude, or by at most abs_tol.", isClose),

			newFunction("gcd", "(*integers: int) -> int", "Return the greatest common divisor.", newIntReducer(0, computeGCD)),
			newFunction("lcm", "(*integers: int) -> int", "Return the least common multiple.", newIntReducer(1, computeLCM)),
			newFunction("isqrt", "(n: int) -> int", "Return the square root of n, rounded down.", computeIntSqrt),
			newFunction("factorial", "(n: int) -> int", "Return the product of the integers from 1 to n.", computeFactorial),
			newFunction("prod", "(iterable: Iterable, start: float = 1)", "Return start times the product of the items.", multiplyItems),
			newFunction("fsum", "(iterable: Iterable[float]) -> float", "Return the sum of the items, without rounding the intermediate results.", sumFloats),

			newConstant("e", "The base of natural logarithms.", starlark.Float(math.E)),
			newConstant("pi", "The ratio of a circle's circumference to its diameter.", starlark.Float(math.Pi)),
			newConstant("tau", "The same as 2 * math.pi.", starlark.Float(2*math.Pi)),
			newConstant("inf", "Infinity.", starlark.Float(math.Inf(1))),
			newConstant("nan", "Not a number. In Starlark it equals itself, and sorts last.", starlark.Float(math.NaN())),
		},
	}
}

// wrapNumberFunc adapts fn to a builtin with the single parameter x.
func wrapNumberFunc(fn func(numberArg) (starlark.Value, error)) builtinImpl {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		var x numberArg
		if err := call.UnpackArgs(&x); err != nil {
			return nil, err
		}
		return fn(x)
	}
}

var (
	roundingSignature  = dialect.DeclareSignature("(x: float) -> int")
	predicateSignature = dialect.DeclareSignature("(x: float) -> bool")
	unarySignature     = dialect.DeclareSignature("(x: float) -> float")
	binarySignature    = dialect.DeclareSignature("(x: float, y: float) -> float")
)

func newRoundingFunction(name, doc string, fn func(float64) float64) contract.Member {
	return newFunctionWithSignature(name, roundingSignature, doc, wrapNumberFunc(func(x numberArg) (starlark.Value, error) { return x.toInt(fn) }))
}

func newPredicateFunction(name, doc string, fn func(float64) bool) contract.Member {
	return newFunctionWithSignature(name, predicateSignature, doc, wrapNumberFunc(func(x numberArg) (starlark.Value, error) {
		return starlark.Bool(fn(x.toFloat())), nil
	}))
}

func newUnaryFunction(name, doc string, fn func(float64) float64) contract.Member {
	return newFunctionWithSignature(name, unarySignature, doc, wrapNumberFunc(func(x numberArg) (starlark.Value, error) {
		return checkFiniteResult(fn(x.toFloat()), x)
	}))
}

func newBinaryFunction(name, doc string, fn func(x, y float64) float64) contract.Member {
	return newFunctionWithSignature(name, binarySignature, doc, func(call contract.BuiltinCall) (starlark.Value, error) {
		var x, y numberArg
		if err := call.UnpackArgs(&x, &y); err != nil {
			return nil, err
		}
		return checkFiniteResult(fn(x.toFloat(), y.toFloat()), x, y)
	})
}

// checkFiniteResult returns result as a float. It returns an error if all args are finite and result is not.
func checkFiniteResult(result float64, args ...numberArg) (starlark.Value, error) {
	if isFinite(result) || slices.ContainsFunc(args, func(x numberArg) bool { return !isFinite(x.toFloat()) }) {
		return starlark.Float(result), nil
	}
	formattedArgs := make([]string, len(args))
	for i, x := range args {
		formattedArgs[i] = x.String()
	}
	return nil, fmt.Errorf("no finite result for %s", strings.Join(formattedArgs, " and "))
}

func computeLogarithm(call contract.BuiltinCall) (starlark.Value, error) {
	var x, base numberArg
	if err := call.UnpackArgs(&x, &base); err != nil {
		return nil, err
	}
	if base.Value == nil {
		return checkFiniteResult(math.Log(x.toFloat()), x)
	}
	if base.toFloat() == 0 {
		return checkFiniteResult(math.NaN(), x, base)
	}
	return checkFiniteResult(math.Log(x.toFloat())/math.Log(base.toFloat()), x, base)
}

// computeLog10 is [math.Log10], but exact for powers of ten, where math.Log10 can be slightly too small.
func computeLog10(x float64) float64 {
	result := math.Log10(x)
	if exponent := math.Round(result); isFinite(exponent) && math.Pow10(int(exponent)) == x {
		return exponent
	}
	return result
}

func formatFixed(call contract.BuiltinCall) (starlark.Value, error) {
	const maxDecimalPlaces = 1074 // the decimal places of the smallest float64
	var x numberArg
	var decimalPlaces int
	if err := call.UnpackArgs(&x, &decimalPlaces); err != nil {
		return nil, err
	}
	if decimalPlaces < 0 || decimalPlaces > maxDecimalPlaces {
		return nil, fmt.Errorf("for parameter places: got %d, expected 0 to %d", decimalPlaces, maxDecimalPlaces)
	}
	if floatValue, ok := x.Value.(starlark.Float); ok {
		text := fmt.Sprintf("%.*f", decimalPlaces, float64(floatValue))
		return starlark.String(strings.ToLower(strings.TrimPrefix(text, "+"))), nil // for +Inf and NaN
	}
	return starlark.String(x.toRational().FloatString(decimalPlaces)), nil
}

func isClose(call contract.BuiltinCall) (starlark.Value, error) {
	var x, y numberArg
	relative, absolute := numberArg{starlark.Float(1e-9)}, numberArg{starlark.Float(0)}
	if err := call.UnpackArgs(&x, &y, &relative, &absolute); err != nil {
		return nil, err
	}
	if relative.toFloat() < 0 || absolute.toFloat() < 0 {
		return nil, fmt.Errorf("got rel_tol %s and abs_tol %s, expected non-negative tolerances", relative, absolute)
	}
	a, b := x.toFloat(), y.toFloat()
	tolerance := max(relative.toFloat()*max(math.Abs(a), math.Abs(b)), absolute.toFloat())
	return starlark.Bool(a == b || isFinite(a) && isFinite(b) && math.Abs(a-b) <= tolerance), nil
}

// newIntReducer returns a builtin that reduces its int arguments with combine, using start as the initial value.
func newIntReducer(start int64, combine func(a, budget *big.Int) *big.Int) builtinImpl {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		var operands starlark.Tuple
		if err := call.UnpackArgs(&operands); err != nil {
			return nil, err
		}
		result, budget := big.NewInt(start), newSizeBudget(call)
		for i, arg := range operands {
			operand, ok := arg.(starlark.Int)
			if !ok {
				return nil, fmt.Errorf("argument %d: got %s, expected int", i+1, arg.Type())
			}
			if err := budget.checkStopped(); err != nil {
				return nil, err
			}
			result = combine(result, operand.BigInt())
		}
		return starlark.MakeBigInt(result), nil
	}
}

func computeGCD(a, b *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, a, b) }

func computeLCM(a, b *big.Int) *big.Int {
	result := new(big.Int).Mul(a, b)
	if result.Sign() == 0 {
		return result
	}
	return result.Abs(result.Quo(result, computeGCD(a, b)))
}

// unpackNonNegativeInt unpacks the single parameter n, which must not be negative.
func unpackNonNegativeInt(call contract.BuiltinCall) (*big.Int, error) {
	var n starlark.Int
	if err := call.UnpackArgs(&n); err != nil {
		return nil, err
	}
	if n.Sign() < 0 {
		return nil, fmt.Errorf("got %s, expected 0 or more", n)
	}
	return n.BigInt(), nil
}

func computeIntSqrt(call contract.BuiltinCall) (starlark.Value, error) {
	n, err := unpackNonNegativeInt(call)
	if err != nil {
		return nil, err
	}
	return starlark.MakeBigInt(new(big.Int).Sqrt(n)), nil
}

func computeFactorial(call contract.BuiltinCall) (starlark.Value, error) {
	const maxOperand = 50_000 // the multiplication can't be cancelled
	n, err := unpackNonNegativeInt(call)
	if err != nil {
		return nil, err
	}
	if n.Cmp(big.NewInt(maxOperand)) > 0 {
		return nil, fmt.Errorf("%w: got %s, expected at most %d", dialect.ErrLimit, n, maxOperand)
	}
	return starlark.MakeBigInt(new(big.Int).MulRange(1, n.Int64())), nil
}

func multiplyItems(call contract.BuiltinCall) (starlark.Value, error) {
	var items starlark.Iterable
	start := numberArg{starlark.MakeInt(1)}
	if err := call.UnpackArgs(&items, &start); err != nil {
		return nil, err
	}
	return reduceItems(syntax.STAR, start.Value, items, newSizeBudget(call))
}

func sumFloats(call contract.BuiltinCall) (starlark.Value, error) {
	var items starlark.Iterable
	if err := call.UnpackArgs(&items); err != nil {
		return nil, err
	}
	const exactBits = 2200 // the exponent range of float64, plus carry bits
	total, nonFiniteSum, budget := new(big.Float).SetPrec(exactBits), 0.0, newSizeBudget(call)
	for item := range starlark.Elements(items) {
		var x numberArg
		if err := cmp.Or(x.Unpack(item), budget.checkStopped()); err != nil {
			return nil, err
		}
		if floatValue := x.toFloat(); isFinite(floatValue) {
			total.Add(total, big.NewFloat(floatValue))
		} else {
			nonFiniteSum += floatValue
		}
	}
	floatValue, _ := total.Float64()
	return starlark.Float(floatValue + nonFiniteSum), nil
}
