package stack

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tailrace-dev/tailrace/internal/limits"
	"github.com/tailrace-dev/tailrace/test/harness"
)

type rules struct{ Metadata map[string]string }

func rulesOf(t *testing.T, yaml string) map[string]string {
	return parse[rules](t, text(templateOf(t, yaml).ToJSON())).Metadata
}

// changedRules returns the entries that the second config adds or changes.
func changedRules(t *testing.T, from, to string) map[string]string {
	before, after := rulesOf(t, from), rulesOf(t, to)
	maps.DeleteFunc(after, func(place, rule string) bool { return before[place] == rule })
	return after
}

func TestAChangedRuleIsOneEntryOfTheTemplate(t *testing.T) {
	yaml := tableList("name: a, steps: [drop: [old]]", "name: b") + "redact: {hash: [email]}\n" +
		`steps: [where: '.item.city == "Zürich"', add: {n: 1.10}]` + "\ndestination: {splunk: {where: .op, " +
		"endpoint: 'https://h', tokenSecretArn: '" + tokenSecret + "'}}"
	for _, c := range []struct{ from, to, place, rule string }{
		{"[email]", "[email, phone]", "Pipeline.redact.hash", "[email, phone]"},
		{"Zürich", "Zärich", "Pipeline.steps[0]", `{where: ".item.city == \"Z\u00e4rich\""}`},
		{"1.10", "1.1", "Pipeline.steps[1]", "{add: [{path: n, json: 1.1}]}"},
		{"[old]", "[seq]", "Pipeline.tables.a.steps[0]", "{drop: [seq]}"},
		{"where: .op,", `where: '.op != "delete"',`, "Pipeline.splunk.where", `.op != "delete"`},
	} {
		changed := changedRules(t, yaml, strings.Replace(yaml, c.from, c.to, 1))
		assert.Equal(t, map[string]string{c.place: c.rule}, changed)
	}
	assert.Empty(t, changedRules(t, tableList("name: a", "name: b"), tableList("name: b", "name: a")))
}

func TestANewOrRebuiltTableShowsAndNoOtherDoes(t *testing.T) {
	const yaml = `athena: {}
entities: {orders: {key: {sk: "O#*"}}, users: {key: {sk: U}}}
unnest: {order_lines: {from: orders, path: lines}}`
	for edit, want := range map[[2]string]string{
		{"O#*", "O#{id}"}:                               "order_lines orders",
		{"path: lines", "path: items"}:                  "order_lines",
		{"{sk: U}", "{sk: V}"}:                          "items users",
		{"lines}", "lines}, b: {from: users, path: b}"}: "b",
	} {
		var tables []string
		for place := range changedRules(t, yaml, strings.Replace(yaml, edit[0], edit[1], 1)) {
			if name, isTable := strings.CutPrefix(place, "Pipeline.sql."); isTable {
				tables = append(tables, name)
			}
		}
		assert.ElementsMatch(t, strings.Fields(want), tables, edit)
	}
}

func TestAChangedParserOrLookupFileShows(t *testing.T) {
	yaml := func(format, rows string) string {
		return fmt.Sprintf("source: {direct: {}}\nparse: [{field: message, format: %s}]\n"+
			"steps: [lookup: {file: %q, key: .id, into: user}]", format, harness.Temp(t, "users.csv", "id,name\n"+rows))
	}
	changed := changedRules(t, yaml("json", "1,Ann"), yaml("logfmt", "1,Bob"))
	assert.Len(t, changed, 2)
	assert.Equal(t, "{field: message, format: [logfmt]}", changed["Pipeline.parse[0]"])
	assert.Regexp(t, `^{lookup: {file: users.csv \(13 bytes, SHA-256 \w+\), key: .id, into: user}}$`,
		changed["Pipeline.steps[0]"])
}

func TestTooManyRulesForATemplateStillShowWhoseHaveChanged(t *testing.T) {
	harness.SecondTierOnly(t)
	steps := strings.Repeat(fmt.Sprintf(`where: '.key.pk != "%s"', `, strings.Repeat("a", 1000)), 20)
	var entries []string
	for i := range limits.Tables {
		entries = append(entries, fmt.Sprintf("name: t%d, steps: [%s]", i, steps))
	}
	yaml := tableList(entries...) + "redact: {hash: [email]}\nathena: {}\ntags:"
	for i := range 20 {
		yaml += fmt.Sprintf("\n  cost-center-%d: data platform", i)
	}
	stack := projectStack(t, yaml)
	file := harness.Read(t, filepath.Join(*appOf(stack).Synth(nil).Directory(), *stack.TemplateFile()))
	t.Logf("%d bytes", len(file))
	assert.Less(t, len(file), 1_000_000)
	before := parse[rules](t, file).Metadata
	assert.Equal(t, "[email]", before["Pipeline.redact.hash"])

	after := rulesOf(t, strings.Replace(yaml, "t59, steps: [", "t59, steps: [drop: [old], ", 1))
	assert.Contains(t, after["Pipeline.tables.t59"], "SHA-256")
	assert.NotEqual(t, before["Pipeline.tables.t59"], after["Pipeline.tables.t59"])
}
