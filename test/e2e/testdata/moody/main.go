// Command moody is a transform that does what each line tells it to.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tailrace-dev/tailrace/functions/hook"
)

func obey(_ context.Context, line json.RawMessage) ([]json.RawMessage, error) {
	var order struct{ Do string }
	if err := json.Unmarshal(line, &order); err != nil {
		return nil, err
	}
	fmt.Println("told to", order.Do)
	switch order.Do {
	case "fail":
		return nil, errors.New("no")
	case "panic":
		panic("oh")
	case "hang":
		time.Sleep(time.Hour)
	case "exit":
		os.Exit(0)
	case "zone":
		line = fmt.Appendf(nil, "%q", time.Now().Format("MST"))
	}
	return []json.RawMessage{line}, nil
}

func main() { hook.Start(obey) }
