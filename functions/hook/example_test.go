package hook_test

import (
	"context"
	"encoding/json"

	"github.com/tailrace-dev/tailrace/functions/hook"
)

// This is the whole main of a transform that makes a line of each of an order's items.
func ExampleStart() {
	hook.Start(func(_ context.Context, line json.RawMessage) ([]json.RawMessage, error) {
		var change struct {
			Item struct{ Items []json.RawMessage }
		}
		err := json.Unmarshal(line, &change)
		return change.Item.Items, err
	})
}
