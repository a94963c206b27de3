package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/constructs/config"
)

func TestMistakesInLogGroups(t *testing.T) {
	for settings, want := range map[string]string{
		"logGroups: ['arn:aws:logs:us-east-1:123456789012:log-group:/ecs/shop:*']": "give the group's name, /ecs/shop",
		"logGroups: [/aws/lambda/*]":        `logGroups[0]: "/aws/lambda/*" has a wildcard`,
		"logGroups: [a, b, a]":              "logGroups[2]: a is given twice",
		"logGroups: ['']":                   `logGroups[0]: "" is not a log group's name`,
		"logGroups: ['a b']":                `logGroups[0]: "a b" is not a log group's name`,
		"logGroups: a":                      "logGroups: must be a list",
		"logGroups: [a], payload: bytes":    "payload: bytes cannot read the gzipped batches",
		"logGroups: [a], payload: dynamodb": "payload: dynamodb cannot read the gzipped batches",
	} {
		for _, source := range []string{"direct", "kinesis"} {
			_, err := config.Parse("f", []byte("source: {"+source+": {"+settings+"}}"))
			assert.ErrorContains(t, err, want)
		}
	}
}
