package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tailrace-dev/tailrace/internal/jq"
	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Transform is a user's function in Go. See the hook package. It may be nil until it is compiled.
type Transform func(ctx context.Context, in json.RawMessage) ([]json.RawMessage, error)

// check leaves the function to Go's compiler.
func (Transform) check(Checker, string) {}

func (Transform) Effects() Effects { return Effects{Reshapes: true} }

func (t Transform) compile(shape line.Shape) (action, error) {
	var compact []byte
	return reshape(shape, func(in []byte, deadline time.Time, yield func([]byte) error) error {
		results, err := t.Call(in, deadline)
		if err != nil {
			return err
		}
		for i, result := range results {
			if err := rawjson.Check(result); err != nil {
				return fmt.Errorf("result %d is %w", i, err)
			}
			compact = rawjson.AppendCompact(compact[:0], result)
			if err := yield(compact); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// Call gives the function a copy of the line and a goroutine of its own, so that one which
// panics, hangs or scribbles on its input costs only that line.
func (t Transform) Call(in []byte, deadline time.Time) ([]json.RawMessage, error) {
	limit := limits.ExpressionTime
	if !deadline.IsZero() {
		limit = min(limit, time.Until(deadline))
	}
	if limit <= 0 {
		return nil, jq.ErrDeadline
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()

	type outcome struct {
		results []json.RawMessage
		err     error
	}
	done := make(chan outcome, 1)
	own := bytes.Clone(in)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("panic: %v", cause)}
			}
		}()
		results, err := t(ctx, own)
		done <- outcome{results, err}
	}()
	select {
	case o := <-done:
		return o.results, o.err
	case <-ctx.Done():
		return nil, fmt.Errorf("the function ran past the limit of %v for one line", limit)
	}
}
