package dialect

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// rewriteSlice turns x[lo:hi:step] into $slice[x, lo, hi, step]. The interpreter's own
// slice operation discards the sign of each bound, which AlignOffset needs. With constant
// bounds it becomes $constantSlice[lo, hi, step][x], whose first part is evaluated only once.
func (r *rewriter) rewriteSlice(x *syntax.SliceExpr) syntax.Expr {
	sequence, isConstant := r.rewriteExpr(x.X), true
	operands := &syntax.TupleExpr{Lparen: x.Lbrack, List: []syntax.Expr{x.Lo, x.Hi, x.Step}, Rparen: x.Rbrack}
	for i, operand := range operands.List {
		if operand == nil {
			// A script can rebind the name None, but not the hidden global.
			operands.List[i] = newIdent(x.Lbrack, omittedBound)
		} else {
			operands.List[i], isConstant = r.rewriteExpr(operand), isConstant && isIntegerLiteral(operand)
		}
	}
	if isConstant {
		slicer := r.hoistConstant(x.Lbrack, r.wrapInCheck(x.Lbrack, constantSliceCheck, operands))
		return &syntax.IndexExpr{X: slicer, Lbrack: x.Lbrack, Y: sequence, Rbrack: x.Rbrack}
	}
	operands.List = append([]syntax.Expr{sequence}, operands.List...)
	return r.wrapInCheck(x.Lbrack, sliceCheck, operands)
}

// isIntegerLiteral reports whether x is an integer literal with an optional sign.
func isIntegerLiteral(x syntax.Expr) bool {
	if signed, ok := parser.StripParens(x).(*syntax.UnaryExpr); ok && (signed.Op == syntax.MINUS || signed.Op == syntax.PLUS) {
		x = signed.X
	}
	_, ok := getLiteralValue(x).(int64)
	return ok
}

// A codePointIndexer is a string operand of a constant index. It lives only until the index operation.
type codePointIndexer struct{ starlark.Indexable }

// Index returns the code point that contains the byte at offset.
func (c codePointIndexer) Index(offset int) starlark.Value {
	s := c.Indexable.(starlark.String)
	start, end := findCodePoint(string(s), offset)
	return s[start:end]
}

// findCodePoint returns the bounds of the code point that contains s[offset].
// A byte that is not part of a valid UTF-8 sequence counts as one code point.
func findCodePoint(s string, offset int) (start, end int) {
	if s[offset] < utf8.RuneSelf {
		return offset, offset + 1
	}
	start = offset
	for start > max(0, offset-utf8.UTFMax+1) && !utf8.RuneStart(s[start]) {
		start--
	}
	if _, size := utf8.DecodeRuneInString(s[start:]); start+size > offset {
		return start, start + size
	}
	return offset, offset + 1
}

// AlignOffset moves a byte offset in [0, len(s)] that is inside a code point to the end of that
// code point, or to its start if fromEnd is set. So s[:1] and s[-1:] are one code point each.
func AlignOffset(s string, offset int, fromEnd bool) int {
	if offset == len(s) || utf8.RuneStart(s[offset]) {
		return offset
	}
	start, end := findCodePoint(s, offset)
	if fromEnd || start == offset {
		return start
	}
	return end
}

// evalSlice slices x by bounds, which holds lo, hi and step. Except that it never splits a code point of a
// string, its results and error messages are those of the interpreter.
func evalSlice(x starlark.Value, bounds starlark.Tuple) (_ starlark.Value, err error) {
	sequence, ok := x.(starlark.Sliceable)
	if !ok {
		return nil, fmt.Errorf("invalid slice operand %s", x.Type())
	}
	step := 1
	if _, omitted := bounds[2].(starlark.NoneType); !omitted {
		if step, err = starlark.AsInt32(bounds[2]); err != nil {
			return nil, fmt.Errorf("invalid slice step: %w", err)
		}
	}
	length := sequence.Len()
	start, end := sliceBound{index: 0}, sliceBound{index: length}
	switch {
	case step == 0:
		return nil, errors.New("zero is not a valid slice step")
	case step < 0:
		start.index, end.index = length-1, -1
	}
	if err := start.setFromOperand(bounds[0], length, step); err != nil {
		return nil, fmt.Errorf("invalid start index: %w", err)
	}
	if err := end.setFromOperand(bounds[1], length, step); err != nil {
		return nil, fmt.Errorf("invalid end index: %w", err)
	}
	if s, ok := sequence.(starlark.String); ok {
		return sliceString(string(s), start, end, step), nil
	}
	if step > 0 {
		return sequence.Slice(start.index, max(start.index, end.index), step), nil
	}
	return sequence.Slice(max(start.index, end.index), end.index, step), nil
}

// A sliceBound is the start or end of a slice.
type sliceBound struct {
	index   int
	fromEnd bool // the operand was negative
}

// setFromOperand sets b from operand, clamped to a sequence of that length. None leaves b unchanged.
func (b *sliceBound) setFromOperand(operand starlark.Value, length, step int) (err error) {
	if _, omitted := operand.(starlark.NoneType); omitted {
		return nil
	}
	if b.index, err = starlark.AsInt32(operand); b.index < 0 {
		b.index, b.fromEnd = b.index+length, true
	}
	if step > 0 {
		b.index = max(0, min(b.index, length))
	} else {
		b.index = max(-1, min(b.index, length-1))
	}
	return err
}

// sliceString slices s at byte offsets. step counts code points.
func sliceString(s string, start, end sliceBound, step int) starlark.String {
	var low, high int
	if step > 0 {
		low, high = AlignOffset(s, start.index, start.fromEnd), AlignOffset(s, end.index, end.fromEnd)
	} else { // includes the code point at start, and excludes the one at end
		low, high = AlignOffset(s, end.index+1, false), AlignOffset(s, start.index+1, false)
	}
	s = s[low:max(low, high)]
	if step == 1 {
		return starlark.String(s)
	}
	var result strings.Builder
	for count := 0; s != ""; count++ {
		var codePoint string
		if step > 0 {
			_, size := utf8.DecodeRuneInString(s)
			codePoint, s = s[:size], s[size:]
		} else {
			_, size := utf8.DecodeLastRuneInString(s)
			s, codePoint = s[:len(s)-size], s[len(s)-size:]
		}
		if count%step == 0 {
			result.WriteString(codePoint)
		}
	}
	return starlark.String(result.String())
}
