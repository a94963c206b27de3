package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
)

func TestTagsKeepTheirText(t *testing.T) {
	c, err := config.Parse("f", []byte("tags: {cost: 0120, version: 1.10, pii: true, app.example.com/équipe: a b}"))
	require.NoError(t, err)
	want := map[string]string{"cost": "0120", "version": "1.10", "pii": "true", "app.example.com/équipe": "a b"}
	assert.Equal(t, want, c.Tags)
}

func TestMistakesInAnEnvironment(t *testing.T) {
	var many strings.Builder
	for i := range 51 {
		fmt.Fprintf(&many, "t%d: a, ", i)
	}
	for text, want := range map[string]string{
		"stack: shop_prod":                 `f:1: stack: "shop_prod" is not a stack's name`,
		"stack: ''":                        "f:1: stack: is empty",
		"tags:\n  a: b\n  team:":           `f:3: tags.team: "" is not a tag's value`,
		"tags: {team: 'a, b'}":             `"a, b" is not a tag's value`,
		"tags: {'a?': b}":                  `"a?" is not a tag's key`,
		"tags: {AWS:team: a}":              "reserved by AWS",
		"tags: {team: a, Team: b}":         "only in case",
		"tags: {" + many.String() + "}":    "50 tags at most",
		"tags: [team=data]":                "must be keys and values",
		"permissionsBoundaryArn: Boundary": "is not of the form arn:aws:iam::OWNER:policy/NAME",
		"alarmEmails: a@b.c":               "must be a list",
		"alarmEmails: ['a@b.c, d@e.f']":    "alarmEmails[0]: \"a@b.c, d@e.f\" is not one bare e-mail address",
		"alarmEmails: [Ann <a@b.c>]":       "is not one bare e-mail address",
		"alarmEmails: [a@b.c, a@b.c]":      "alarmEmails[1]: a@b.c is given twice",

		"alarmEmails: [a@b.c]\nalarmTopicArn: arn:aws:sns:r:123456789012:t": "subscribe to your topic directly",
	} {
		_, err := config.Parse("f", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}
