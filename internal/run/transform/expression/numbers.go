package expression

import (
	"errors"
	"fmt"
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/waybill-sync/waybill/internal/data/record"
)

const (
	// quotientDigits is the precision of IEEE's decimal128.
	quotientDigits = 34
	// maxDigits bounds every other result, which is exact or an error.
	maxDigits = 1000
)

var (
	exact = apd.Context{
		Precision:   maxDigits,
		MaxExponent: apd.MaxExponent,
		MinExponent: apd.MinExponent,
		Traps:       apd.DefaultTraps | apd.Inexact,
	}
	dividing = apd.BaseContext.WithPrecision(quotientDigits)

	errZeroDivisor = errors.New("division by zero")
)

type operation struct {
	decimal func(result, x, y *apd.Decimal) (apd.Condition, error)
	float   func(x, y float64) float64
}

var operations = map[string]operation{
	"+": {exact.Add, func(x, y float64) float64 { return x + y }},
	"-": {exact.Sub, func(x, y float64) float64 { return x - y }},
	"*": {exact.Mul, func(x, y float64) float64 { return x * y }},
	"/": {divide, func(x, y float64) float64 { return x / y }},
	"%": {exact.Rem, math.Mod},
}

func divide(result, x, y *apd.Decimal) (apd.Condition, error) {
	condition, err := dividing.Quo(result, x, y)
	result.Reduce(result)
	return condition, err
}

// arithmetic is exact unless an operand is a float.
func (c *compiler) arithmetic(operator string, a, b Term) Term {
	a, b = c.number(a), c.number(b)
	op, divides := operations[operator], operator == "/" || operator == "%"
	if a.Type.Kind.Inexact() || b.Type.Kind.Inexact() {
		return c.strict(record.Float, func(v []record.Value) (record.Value, error) {
			if divides && v[1].Float() == 0 {
				return record.Value{}, errZeroDivisor
			}
			return record.FloatValue(op.float(v[0].Float(), v[1].Float())), nil
		}, c.as(a, record.Float), c.as(b, record.Float))
	}
	result := c.decimal(func(result *apd.Decimal, v []apd.Decimal) (apd.Condition, error) {
		if divides && v[1].IsZero() {
			return 0, errZeroDivisor
		}
		return op.decimal(result, &v[0], &v[1])
	}, a, b)
	if a.Type.Kind == record.Int && b.Type.Kind == record.Int && operator != "/" {
		return c.as(result, record.Int)
	}
	return result
}

func (c *compiler) decimal(
	compute func(result *apd.Decimal, operands []apd.Decimal) (apd.Condition, error), operands ...Term,
) Term {
	var result apd.Decimal
	var text, digits []byte
	numbers := make([]apd.Decimal, len(operands))
	return c.strict(record.Decimal, func(values []record.Value) (record.Value, error) {
		for i, v := range values {
			if v.Kind == record.Int {
				numbers[i].SetInt64(v.N)
			} else if _, _, err := numbers[i].SetString(string(v.NumberText(text))); err != nil {
				return record.Value{}, err
			}
		}
		switch condition, err := compute(&result, numbers); {
		case err != nil && condition.Inexact():
			return record.Value{}, fmt.Errorf("a result has more than the limit of %d digits", maxDigits)
		case err != nil:
			return record.Value{}, err
		case result.Form != apd.Finite:
			f, err := result.Float64()
			return record.FloatValue(f), err
		}
		text = result.Append(text[:0], 'f')
		digits, _ = record.AppendDecimal(digits[:0], text)
		return record.Value{Kind: record.Decimal, B: digits}, nil
	}, operands...)
}

func (c *compiler) rounded(rounding apd.Rounder, number, places Term) Term {
	context := apd.BaseContext.WithPrecision(maxDigits)
	context.Rounding = rounding
	result := c.decimal(func(result *apd.Decimal, v []apd.Decimal) (apd.Condition, error) {
		places, _ := v[1].Int64()
		switch {
		case places < -maxDigits || places > maxDigits:
			return 0, fmt.Errorf("cannot round to %d places", places)
		case v[0].Form != apd.Finite:
			result.Set(&v[0])
			return 0, nil
		case rounding == apd.RoundFloor:
			return context.Floor(result, &v[0])
		case rounding == apd.RoundCeiling:
			return context.Ceil(result, &v[0])
		}
		return context.Quantize(result, &v[0], int32(-places))
	}, c.number(number), c.integer(places))
	if number.Type.Kind == record.Int {
		return c.as(result, record.Int)
	}
	return result
}

func (c *compiler) absolute(number Term) Term {
	number = c.number(number)
	result := c.decimal(func(result *apd.Decimal, v []apd.Decimal) (apd.Condition, error) {
		return exact.Abs(result, &v[0])
	}, number)
	if number.Type.Kind == record.Null {
		return result
	}
	return c.as(result, number.Type.Kind)
}
