package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/tailrace-dev/tailrace/test/harness"
)

func TestSuggestedColumnsFollowRedactionAndCanBePasted(t *testing.T) {
	const settings = "redact: {drop: [card], hash: [phone]}\n"
	items := Temp(t, "items.json", `
{"pk": "USER#1", "sk": "PROFILE", "phone": 5550100, "card": "4111"}
{"pk": "USER#1", "sk": "ORDER#1", "total": 19.99}`)

	suggested := CLI(t, "columns", "-c", Temp(t, "before.yaml", settings), items).Must()
	assert.Contains(t, suggested, "{name: phone, path: item.phone, type: string}")
	assert.Contains(t, suggested, "{name: pk, path: key.pk, type: string}")
	assert.NotContains(t, suggested, "card")

	script := CLI(t, "sql", "postgres", "-c", Temp(t, "after.yaml", settings+suggested)).Must()
	assert.Contains(t, script, `CREATE TABLE "public"."orders" (`)
	assert.Contains(t, script, `"total" numeric(38,9)`)
}
