package jq

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/apd/v3"
	"github.com/itchyny/gojq"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

// As in gojq, a function here returns its error as its value.

var operators = map[gojq.Operator]func(l, r any) any{
	gojq.OpAdd: add,
	gojq.OpSub: subtract,
	gojq.OpMul: multiply,
	gojq.OpDiv: arithmetic(gojq.OpDiv, quotient),
	gojq.OpMod: arithmetic(gojq.OpMod, remainder),
	gojq.OpEq:  func(l, r any) any { return compare(l, r) == 0 },
	gojq.OpNe:  func(l, r any) any { return compare(l, r) != 0 },
	gojq.OpLt:  func(l, r any) any { return compare(l, r) < 0 },
	gojq.OpLe:  func(l, r any) any { return compare(l, r) <= 0 },
	gojq.OpGt:  func(l, r any) any { return compare(l, r) > 0 },
	gojq.OpGe:  func(l, r any) any { return compare(l, r) >= 0 },
}

var functions = map[string]func(v any) any{
	"tonumber": toNumber,
	"negate":   func(v any) any { return subtractValues(0, v) },
	"floor":    rounding("floor", apd.RoundFloor),
	"ceil":     rounding("ceil", apd.RoundCeiling),
	"round":    rounding("round", apd.RoundHalfUp),
	"trunc":    rounding("trunc", apd.RoundDown),
	"sum":      sum,
	"groups":   groups,
}

var (
	addValues      = arithmetic(gojq.OpAdd, unrounded.Add)
	subtractValues = arithmetic(gojq.OpSub, unrounded.Sub)
	multiplyValues = arithmetic(gojq.OpMul, unrounded.Mul)
)

// builtin returns gojq's own meaning of source, an expression in $l and $r, for the operands
// that are not numbers.
func builtin(source string) func(l, r any) any {
	code := sync.OnceValue(func() *gojq.Code {
		query, _ := gojq.Parse(source)
		code, _ := gojq.Compile(query, gojq.WithVariables([]string{"$l", "$r"}))
		return code
	})
	return func(l, r any) any {
		result, _ := code().Run(nil, l, r).Next()
		return result
	}
}

// size is roughly the memory that joining v to another value copies. One instruction can double
// a value, which is too fast for the budget to notice.
func size(v any) int {
	switch v := v.(type) {
	case string:
		return len(v)
	case []any:
		return len(v) * 16
	}
	return 0
}

func add(l, r any) any {
	if size(l)+size(r) > limits.Line {
		return errOutput
	}
	if a, ok := l.(string); ok {
		if b, ok := r.(string); ok {
			return a + b
		}
	}
	return addValues(l, r)
}

func subtract(l, r any) any {
	list, ok := l.([]any)
	unwanted, both := r.([]any)
	if !ok || !both {
		return subtractValues(l, r)
	}
	unwanted = slices.SortedFunc(slices.Values(unwanted), compare)
	return slices.DeleteFunc(append([]any{}, list...), func(v any) bool {
		_, found := slices.BinarySearchFunc(unwanted, v, compare)
		return found
	})
}

func multiply(l, r any) any {
	for _, pair := range [][2]any{{l, r}, {r, l}} {
		text, _ := pair[0].(string)
		if text != "" && gojq.TypeOf(pair[1]) == "number" && compare(pair[1], limits.Line/len(text)) > 0 {
			return errOutput
		}
	}
	return multiplyValues(l, r)
}

var builtinSum = builtin("$l | add")

func sum(v any) any {
	list, _ := v.([]any)
	if object, ok := v.(map[string]any); ok {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			list = append(list, object[name])
		}
	}
	bytes, numbers := 0, false
	for _, element := range list {
		bytes += size(element)
		numbers = numbers || gojq.TypeOf(element) == "number"
	}
	switch {
	case bytes > limits.Line:
		return errOutput
	case !numbers:
		return builtinSum(v, nil)
	}
	var total any
	for _, element := range list {
		total = addValues(total, element)
		if _, failed := total.(error); failed {
			break
		}
	}
	return total
}

// groups sorts [key, value] pairs and returns the values, one list for each key.
func groups(v any) any {
	pairs, _ := v.([]any)
	part := func(pair any, i int) any { return pair.([]any)[i] }
	pairs = slices.SortedStableFunc(slices.Values(pairs), func(a, b any) int { return compare(part(a, 0), part(b, 0)) })
	result := []any{}
	for i, pair := range pairs {
		if i == 0 || compare(part(pairs[i-1], 0), part(pair, 0)) != 0 {
			result = append(result, []any{})
		}
		last := len(result) - 1
		result[last] = append(result[last].([]any), part(pair, 1))
	}
	return result
}

// compare is jq's order, with numbers compared exactly at any depth.
func compare(l, r any) int {
	switch a := l.(type) {
	case string:
		if b, ok := r.(string); ok {
			return strings.Compare(a, b)
		}
	case []any:
		if b, ok := r.([]any); ok {
			return slices.CompareFunc(a, b, compare)
		}
	case map[string]any:
		if b, ok := r.(map[string]any); ok {
			names := slices.Sorted(maps.Keys(a))
			order := slices.Compare(names, slices.Sorted(maps.Keys(b)))
			for i := 0; order == 0 && i < len(names); i++ {
				order = compare(a[names[i]], b[names[i]])
			}
			return order
		}
	case int:
		if b, ok := r.(int); ok {
			return cmp.Compare(a, b)
		}
	}
	var a, b apd.Decimal
	if asDecimal(&a, l) && asDecimal(&b, r) {
		return a.Cmp(&b)
	}
	return gojq.Compare(l, r)
}

func typeError(function string, v any) error {
	return fmt.Errorf("%s cannot be applied to: %s", function, gojq.Preview(v))
}
