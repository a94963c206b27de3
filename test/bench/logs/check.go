package logs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
)

type document = map[string]any

// Check requires the wanted values of tailrace's output, digit for digit. The order of names is free.
func Check(want, output []byte) error {
	return compare(want, output, func(document) {}, func(a, b json.Number) bool { return a == b })
}

// Check requires the wanted values of a peer's output. A peer may write null for what is absent, and
// may be as inexact as floats are.
func (p Program) Check(want, output []byte) error {
	if p.unordered {
		want, output = sorted(want), sorted(output)
	}
	finish := func(d document) {
		maps.DeleteFunc(d, func(_ string, value any) bool { return value == nil })
		if p.finish != nil {
			p.finish(d)
		}
	}
	return compare(want, output, finish, func(a, b json.Number) bool {
		x, errX := a.Float64()
		y, errY := b.Float64()
		return errX == nil && errY == nil && math.Abs(x-y) <= 1e-14*math.Abs(x)
	})
}

func sorted(lines []byte) []byte {
	return bytes.Join(slices.SortedFunc(bytes.Lines(lines), bytes.Compare), nil)
}

type numberTest func(a, b json.Number) bool

func compare(want, output []byte, finish func(document), sameNumber numberTest) error {
	wantLines := slices.Collect(bytes.Lines(want))
	gotLines := slices.Collect(bytes.Lines(output))
	if len(wantLines) == 0 || len(gotLines) != len(wantLines) {
		return fmt.Errorf("%d lines, where %d are wanted", len(gotLines), len(wantLines))
	}
	for i, line := range gotLines {
		if bytes.Equal(line, wantLines[i]) {
			continue
		}
		wanted, err := decode(wantLines[i])
		if err != nil {
			return err
		}
		got, err := decode(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
		finish(got)
		if !same(wanted, got, sameNumber) {
			return fmt.Errorf("line %d is\n%swhere this is wanted:\n%s", i+1, line, wantLines[i])
		}
	}
	return nil
}

func decode(line []byte) (d document, err error) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	err = decoder.Decode(&d)
	return d, err
}

func same(want, got any, sameNumber numberTest) bool {
	inside := func(want, got any) bool { return same(want, got, sameNumber) }
	switch want := want.(type) {
	case document:
		got, ok := got.(document)
		return ok && maps.EqualFunc(want, got, inside)
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(want, got, inside)
	case json.Number:
		got, ok := got.(json.Number)
		return ok && sameNumber(want, got)
	}
	return want == got
}
