package jq

import (
	"reflect"
	"strconv"

	"github.com/itchyny/gojq"
)

// gojq computes and compares decimals as floats. compileExact rewrites the parsed query so that
// each operator and number literal calls a function of ours, and shadows the builtins that do
// arithmetic or ordering inside gojq.
func compileExact(query *gojq.Query) (*gojq.Code, error) {
	builtins, err := gojq.Parse(exactBuiltins)
	if err != nil {
		return nil, err
	}
	query.FuncDefs = append(builtins.FuncDefs, query.FuncDefs...)
	rewrite(reflect.ValueOf(query))

	var options []gojq.CompilerOption
	for op, apply := range operators {
		options = append(options, gojq.WithFunction(operatorName(op), 2, 2, func(_ any, args []any) any {
			return apply(args[0], args[1])
		}))
	}
	for name, apply := range functions {
		options = append(options, gojq.WithFunction("_exact_"+name, 0, 0, func(v any, _ []any) any { return apply(v) }))
	}
	return gojq.Compile(query, options...)
}

const exactBuiltins = `
def tonumber: _exact_tonumber;
def floor: _exact_floor;
def ceil: _exact_ceil;
def round: _exact_round;
def trunc: _exact_trunc;
def abs: if . < 0 then -. else . end;
def fabs: abs;
def add: _exact_sum;
def add(f): [f] | add;
def group_by(f): map([[f], .]) | _exact_groups;
def sort_by(f): [group_by(f)[][]];
def unique_by(f): [group_by(f)[][0]];
def min_by(f): group_by(f)[0][0];
def max_by(f): group_by(f)[-1][-1];
def sort: sort_by(.);
def unique: unique_by(.);
def min: min_by(.);
def max: max_by(.);
def IN(s): any(s == .; .);
def IN(source; s): any(source == s; .);
def _exact_indices($x): if type == "array" then . as $all | ($x | if type == "array" then . else [.] end) as $run
	| [range(length) | select($run != [] and $all[.:. + ($run | length)] == $run)] else indices($x) end;
def indices($x): _exact_indices($x);
def _exact_contains($x): contains($x) and (if type == "number" then . == $x
	elif type == "array" then . as $all | all($x[]; . as $part | any($all[]; type == ($part | type) and (try _exact_contains($part) catch false)))
	elif type == "object" then . as $all | all($x | keys[]; . as $name | $all[$name] | _exact_contains($x[$name]))
	else true end);
def contains($x): _exact_contains($x);
def inside($x): . as $part | $x | contains($part);
def _exact_range($from; $upto; $by): if $from + $by | . == floor and $from == ($from | floor) then range($from; $upto; $by)
	else $from | while(if $by > 0 then . < $upto else $by < 0 and . > $upto end; . + $by) end;
def range($from; $upto; $by): _exact_range($from; $upto; $by);
def index($x): indices($x)[0];
def rindex($x): indices($x)[-1];
.`

var updates = map[gojq.Operator]gojq.Operator{
	gojq.OpUpdateAdd: gojq.OpAdd,
	gojq.OpUpdateSub: gojq.OpSub,
	gojq.OpUpdateMul: gojq.OpMul,
	gojq.OpUpdateDiv: gojq.OpDiv,
	gojq.OpUpdateMod: gojq.OpMod,
}

func operatorName(op gojq.Operator) string { return "_exact" + op.String() }

// rewrite visits every node below v, children first. Reflection keeps it whole as gojq's syntax grows.
func rewrite(v reflect.Value) {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			rewrite(v.Index(i))
		}
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		for i := range v.Elem().NumField() {
			rewrite(v.Elem().Field(i))
		}
		switch node := v.Interface().(type) {
		case *gojq.Query:
			rewriteOperator(node)
		case *gojq.Term:
			rewriteNumber(node)
		}
	default:
	}
}

func rewriteOperator(q *gojq.Query) {
	if _, ok := operators[q.Op]; ok {
		*q = gojq.Query{Meta: q.Meta, Imports: q.Imports, FuncDefs: q.FuncDefs, Term: call(operatorName(q.Op), q.Left, q.Right).Term}
	} else if op, ok := updates[q.Op]; ok {
		// a += b is b as $operand | a |= . + $operand
		const operand = "$_exact_operand"
		identity := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}
		update := &gojq.Query{Op: gojq.OpModify, Left: q.Left, Right: call(operatorName(op), identity, call(operand))}
		q.Op, q.Left, q.Right, q.Patterns = gojq.OpPipe, q.Right, update, []*gojq.Pattern{{Name: operand}}
	}
}

func rewriteNumber(t *gojq.Term) {
	var input *gojq.Term
	var function string
	switch {
	case t.Type == gojq.TermTypeNumber && !isInt(t):
		input, function = &gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: t.Number}}, "_exact_tonumber"
	case t.Type == gojq.TermTypeUnary && t.Unary.Op == gojq.OpSub && !isInt(t.Unary.Term):
		input, function = t.Unary.Term, "_exact_negate"
	default:
		return
	}
	pipe := &gojq.Query{Op: gojq.OpPipe, Left: &gojq.Query{Term: input}, Right: call(function)}
	*t = gojq.Term{Type: gojq.TermTypeQuery, Query: pipe, SuffixList: t.SuffixList}
}

func isInt(t *gojq.Term) bool {
	_, err := strconv.Atoi(t.Number)
	return err == nil
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}
