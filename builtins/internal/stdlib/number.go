package stdlib

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
)

func sumItems(call contract.BuiltinCall) (starlark.Value, error) {
	var items starlark.Iterable
	var start starlark.Value = starlark.MakeInt(0)
	if err := call.UnpackArgs(&items, &start); err != nil {
		return nil, err
	}
	switch start.(type) {
	case *starlark.List, starlark.Tuple:
		return concatenateSequences(start, items, newSizeBudget(call))
	}
	return reduceItems(syntax.PLUS, start, items, newSizeBudget(call))
}

// reduceItems reduces items with the arithmetic operator op, using start as the initial value.
func reduceItems(op syntax.Token, start starlark.Value, items starlark.Iterable, budget *sizeBudget) (starlark.Value, error) {
	total := convertBoolToInt(start)
	for item := range starlark.Elements(items) {
		for _, operand := range [...]starlark.Value{total, item} {
			switch operand.(type) {
			case starlark.String:
				return nil, errors.New(`got string, expected numbers; join strings with "".join(items)`)
			case starlark.Indexable:
				return nil, fmt.Errorf("got %s, expected numbers; join lists with sum(items, [])", operand.Type())
			}
		}
		var err error
		if total, err = starlark.Binary(op, total, convertBoolToInt(item)); err != nil {
			return nil, err
		}
		if err := budget.checkStopped(); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func convertBoolToInt(value starlark.Value) starlark.Value {
	switch value {
	case starlark.True:
		return starlark.MakeInt(1)
	case starlark.False:
		return starlark.MakeInt(0)
	}
	return value
}

// concatenateSequences appends the lists or tuples in items to a copy of start, in linear time.
func concatenateSequences(start starlark.Value, items starlark.Iterable, budget *sizeBudget) (starlark.Value, error) {
	elements := slices.Collect(starlark.Elements(start.(starlark.Iterable)))
	for item := range starlark.Elements(items) {
		sequence, ok := item.(starlark.Sequence)
		if !ok || item.Type() != start.Type() {
			return nil, fmt.Errorf("can't add %s to %s", item.Type(), start.Type())
		}
		if err := budget.reserveBytes(itemOverheadBytes * sequence.Len()); err != nil {
			return nil, err
		}
		elements = slices.AppendSeq(elements, starlark.Elements(sequence))
	}
	if _, isTuple := start.(starlark.Tuple); isTuple {
		return starlark.Tuple(elements), nil
	}
	return starlark.NewList(elements), nil
}

func roundNumber(call contract.BuiltinCall) (starlark.Value, error) {
	var x numberArg
	var ndigits starlark.Value
	if err := call.UnpackArgs(&x, &ndigits); err != nil {
		return nil, err
	}
	if ndigits == nil {
		return x.toInt(math.RoundToEven)
	}
	decimalPlaces, err := starlark.AsInt32(ndigits)
	if err != nil {
		return nil, fmt.Errorf("for parameter ndigits: %w", err)
	}
	if integer, ok := x.Value.(starlark.Int); ok {
		if decimalPlaces >= 0 {
			return integer, nil
		}
		// Clamp decimalPlaces: rounding to more digits than the integer has always yields zero.
		exact := x.toRational()
		return starlark.MakeBigInt(roundRational(exact, max(decimalPlaces, -exact.Num().BitLen()/3-2)).Num()), nil
	}
	floatValue := x.toFloat()
	if !isFinite(floatValue) {
		return x.Value, nil
	}
	const maxFloatDigits = 400 // no significant digit of a float64 is further from the decimal point
	rounded, _ := roundRational(x.toRational(), min(max(decimalPlaces, -maxFloatDigits), maxFloatDigits)).Float64()
	return starlark.Float(math.Copysign(rounded, floatValue)), nil
}

// roundRational rounds x to decimalPlaces decimal places, with ties to even.
func roundRational(x *big.Rat, decimalPlaces int) *big.Rat {
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(decimalPlaces, -decimalPlaces))), nil))
	if decimalPlaces < 0 {
		scale.Inv(scale)
	}
	scaled := new(big.Rat).Mul(x, scale)
	floor, remainder := new(big.Int).DivMod(scaled.Num(), scaled.Denom(), new(big.Int))
	if comparedToHalf := remainder.Lsh(remainder, 1).Cmp(scaled.Denom()); comparedToHalf > 0 || comparedToHalf == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return scaled.Quo(scaled.SetInt(floor), scale)
}

// A numberArg unpacks an int or a float.
type numberArg struct{ starlark.Value }

func (n *numberArg) Unpack(arg starlark.Value) error {
	switch arg.(type) {
	case starlark.Int, starlark.Float:
		n.Value = arg
		return nil
	}
	return fmt.Errorf("got %s, expected int or float", arg.Type())
}

func (n numberArg) toFloat() float64 {
	floatValue, _ := starlark.AsFloat(n.Value)
	return floatValue
}

// toRational returns n, which must be finite, as an exact fraction.
func (n numberArg) toRational() *big.Rat {
	if integer, ok := n.Value.(starlark.Int); ok {
		return new(big.Rat).SetInt(integer.BigInt())
	}
	return new(big.Rat).SetFloat64(n.toFloat())
}

// toInt returns an int unchanged, and rounds a float to an int with roundFloat.
func (n numberArg) toInt(roundFloat func(float64) float64) (starlark.Value, error) {
	if floatValue, ok := n.Value.(starlark.Float); ok {
		return starlark.NumberToInt(starlark.Float(roundFloat(float64(floatValue))))
	}
	return n.Value, nil
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }
