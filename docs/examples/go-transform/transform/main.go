// Command transform makes a line of each tag on a written item.
package main

import (
	"context"
	"encoding/json"

	"github.com/tailrace-dev/tailrace/functions/hook"
)

type tagged struct {
	Tag   string      `json:"tag"`
	Total json.Number `json:"total"`
}

func byTag(_ context.Context, line json.RawMessage) (lines []json.RawMessage, err error) {
	var change struct {
		Item struct {
			Tags  []string
			Total json.Number
		}
	}
	if err := json.Unmarshal(line, &change); err != nil {
		return nil, err
	}
	for _, tag := range change.Item.Tags {
		line, err := json.Marshal(tagged{tag, change.Item.Total})
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func main() { hook.Start(byTag) }
