//go:build realparts

package realparts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/storage"
	"github.com/tailrace-dev/tailrace/internal/local/glue"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/sample"
	"github.com/tailrace-dev/tailrace/internal/table"
	"github.com/tailrace-dev/tailrace/internal/verify"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	. "github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
)

// withSets has a set, which the stream and the export give in different orders, and a list.
func withSets(dice *rand.Rand) string {
	return sample.Small(dice) + `,"tags":["a","b"],"steps":["c","d"],"big":1e30,"nul":"\u0000"`
}

func typedWithSet(text []byte, set string) []byte {
	return bytes.ReplaceAll(text, []byte(`"tags":{"L":[{"S":"a"},{"S":"b"}]}`), []byte(`"tags":{"SS":`+set+`}`))
}

func exportOf(t *testing.T, name string, items map[string]string, at time.Time) string {
	folder := t.TempDir()
	arn := fmt.Sprintf("arn:aws:dynamodb:us-east-1:123456789012:table/%s/export/%d", name, at.Unix())
	w := export.NewWriter(folder, record.Origin{Export: arn, Time: record.TimeOf(at)})
	for _, name := range slices.Sorted(maps.Keys(items)) {
		require.NoError(t, w.Add(fmt.Appendf(nil, `{"Item":%s}`, typedWithSet(sample.Typed(items[name]), `["b","a"]`))))
	}
	require.NoError(t, w.Close())
	return folder
}

// editIceberg changes one typed cell of an item's row, as an UPDATE would.
func editIceberg(t *testing.T, out, name, column, key string) {
	standIn := &glue.Catalog{
		Database: "shop", Folder: filepath.Join(out, "catalog"), Authorize: func(string, string, string) error { return nil },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _ = standIn.Serve(w, r, "") }))
	defer server.Close()
	catalog := format.NewCatalog(awsglue.New(awsglue.Options{
		Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("a", "b", ""),
	}), "shop", storage.Disk{})
	entry, err := catalog.Get(t.Context(), name)
	require.NoError(t, err)
	edited, err := catalog.Open(t.Context(), entry, func(ctx context.Context) (format.Entry, error) { return catalog.Get(ctx, name) })
	require.NoError(t, err)
	rig.Edit(t, edited, "_key", key, rig.Cells{column: table.TextCell([]byte("edited"))})
}

// wrongItems returns what verify names, as "copy kind key" or "table kind key".
func wrongItems(t *testing.T, out, export string) (named []string, verdict verify.Verdict) {
	result := CLI(t, "verify", "--local", out, "--json", export).Try()
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &verdict), result.Stderr)
	require.Equal(t, verdict.Equal, result.Status == 0)
	return namesOf(slices.Concat(verdict.Copies, verdict.Tables)), verdict
}

func namesOf(report comparison.Report) (named []string) {
	for _, o := range report {
		for kind, found := range map[string]comparison.Found{"missing": o.Missing, "extra": o.Extra, "different": o.Different} {
			for _, key := range found.Keys {
				named = append(named, fmt.Sprintf("%s %s %s", cmp.Or(o.Name, string(o.Copy)), kind, rawjson.AppendCompact(nil, key)))
			}
		}
	}
	return named
}

func TestVerifyNamesWhatIsWrongAndABackfillRepairsIt(t *testing.T) {
	server := startPostgres(t)
	url, out := server.newDatabase(), t.TempDir()
	run := func(table string, files ...string) Result {
		config := Temp(t, "pipeline.yaml", fmt.Sprintf(`
source: {dynamodb: {name: orders, viewType: NEW_AND_OLD_IMAGES, streamArn: %q}}
redact: {hash: [email]}
steps: [set: {item.cents: .item.total * 100}]
unnest: {steps: {from: orders, path: steps}}
athena: {database: shop}`, strings.Replace(sample.StreamARN, "orders", table, 1)))
		result := CLI(t, append([]string{"run", "-c", config, "-o", out, "--postgres", url}, files...)...).Try()
		require.Zero(t, result.Status, result.Stderr)
		return result
	}
	table := sample.NewTable(11, withSets, 600)
	table.Now = time.Now().Add(-3 * time.Hour)
	var stream bytes.Buffer
	// delivered is the table as the changes that were not dropped leave it.
	delivered := map[string]string{}
	deliver := func(change sample.Change) {
		stream.Write(append(typedWithSet(change.Record(), `["a","b"]`), '\n'))
		if delivered[change.Key] = change.Item; change.Item == "" {
			delete(delivered, change.Key)
		}
	}
	for range 2000 {
		deliver(table.Next())
	}
	dropped := map[string]int{}
	for dropped["insert"] < 2 || dropped["update"] < 2 || dropped["delete"] < 2 {
		if change := table.Next(); dropped[change.Op] < 2 {
			dropped[change.Op]++
		} else {
			deliver(change)
		}
	}
	// The table is restored to this moment, and these changes are undone.
	restored := maps.Clone(table.Items)
	for range 4 {
		deliver(table.Next())
	}
	run("orders", Temp(t, "stream.json", stream.Bytes()))

	var want, untouched []string
	for key := range maps.Keys(union(restored, delivered)) {
		kind := "different"
		switch {
		case restored[key] == delivered[key]:
			untouched = append(untouched, key)
			continue
		case restored[key] == "":
			kind = "extra"
		case delivered[key] == "":
			kind = "missing"
		}
		want = append(want, "lake "+kind+" "+key, "iceberg "+kind+" "+key, "postgres "+kind+" "+key)
	}
	slices.Sort(untouched)
	for _, kind := range []string{"missing", "extra", "different"} {
		require.Contains(t, fmt.Sprint(want), kind)
	}
	editIceberg(t, out, "orders", "status", untouched[0])
	database := server.connect(url)
	_, err := database.Exec(t.Context(), `UPDATE tailrace_lines SET line = jsonb_set(line, '{item,steps}', '["d","c"]')
		WHERE line->'key' = $1::jsonb`, untouched[1])
	require.NoError(t, err)
	editIceberg(t, out, "steps", "value", untouched[3])
	want = append(want, "iceberg different "+untouched[0], "postgres different "+untouched[1], "steps different "+untouched[3])

	// The restored table is busy: two items change after its export.
	exported := exportOf(t, "restored", restored, time.Now().Add(-time.Hour))
	var later bytes.Buffer
	for _, change := range []sample.Change{
		{ID: "a", Op: "delete", Key: untouched[2]}, {ID: "b", Op: "insert", Key: `{"pk":"new","sk":"1"}`, Item: `{"total":1}`},
	} {
		change.Table, change.Seq, change.Time = "restored", "1", time.Now().Add(-30*time.Minute)
		later.Write(change.Record())
	}
	assert.Contains(t, run("restored", Temp(t, "later.json", later.Bytes())).Stderr, "The stream of orders has changed")

	named, verdict := wrongItems(t, out, exported)
	assert.ElementsMatch(t, want, named)
	assert.False(t, verdict.Equal)
	require.Len(t, verdict.Copies, 3)

	assert.NotContains(t, run("restored", exported).Stderr, "has changed")
	named, verdict = wrongItems(t, out, exported)
	assert.Empty(t, named)
	assert.True(t, verdict.Equal)
	for _, o := range verdict.Copies {
		assert.Equal(t, []int{len(restored) - 1, 2}, []int{o.Equal, o.SetAside}, o.Copy)
	}
	assert.Equal(t, []string{fmt.Sprint(len(restored))}, column(t, database, "SELECT count(*)::text FROM current"))

	// The same export repairs a row that it gave, and adds nothing else.
	lines := len(Delivered(t, out))
	editIceberg(t, out, "orders", "status", untouched[0])
	_, err = database.Exec(t.Context(), `DELETE FROM tailrace_lines WHERE line->'key' = $1::jsonb`, untouched[1])
	require.NoError(t, err)
	editIceberg(t, out, "orders_history", "status", untouched[4])
	run("restored", exported)
	assert.Len(t, Delivered(t, out), lines+2)

	// No backfill reaches a history's rows.
	said := CLI(t, "verify", "--local", out, exported).Try()
	assert.Equal(t, 1, said.Status)
	assert.Regexp(t, `orders_history in iceberg: .* 0 missing, 0 extra, 1 different; 0 set aside\n +different `+untouched[4], said.Stdout)
	assert.NotContains(t, said.Stdout, "tailrace run")
	Program(t, "sh", "-c", regexp.MustCompile("rm .*").FindString(said.Stdout)).Must()
	named, _ = wrongItems(t, out, exported)
	assert.Empty(t, named)
	assert.NoDirExists(t, filepath.Join(out, "lake", "tailrace", "work"))
}

func union(a, b map[string]string) map[string]string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

func TestVerifyNamesWhatIsWrongInPostgreSQLsTypedTables(t *testing.T) {
	server := startPostgres(t)
	url, out := server.newDatabase(), t.TempDir()
	database := server.connect(url)
	execute := func(statement string) {
		_, err := database.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	edits := map[string]string{
		"deleted": "DELETE FROM %s", "decimal": "UPDATE %s SET price = 'NaN'", "double": "UPDATE %s SET ratio = 2",
		"text": "UPDATE %s SET note = 'x'", "boolean": "UPDATE %s SET paid = false", "date": "UPDATE %s SET day = day + 1",
		"time": "UPDATE %s SET at = 'infinity'", "json": "UPDATE %s SET list = '[2,1]'", "null": "UPDATE %s SET tax = NULL",
		"item": "UPDATE %s SET _item = '{}'", "id": "UPDATE %s SET _id = 'x'", "doubled": "INSERT INTO %[1]s SELECT * FROM %[1]s",
	}
	const values = `"price":0.00,"ratio":1e-300,"note":"\u0000é","paid":true,"day":"1999-12-31","at":"1969-12-31T23:59:59.9995Z",` +
		`"list":[1,2.0,{"b":1e3,"a":null}],"tax":-1.5,"hollow":{}`
	items := map[string]string{}
	for _, pk := range append(slices.Collect(maps.Keys(edits)), "stray", "untouched", `nul\u0000`) {
		items[pk] = fmt.Sprintf(`{"sk":"1","pk":"%s",%s,"parts":[{%[2]s}]}`, pk, values)
	}
	items["respelled"] = `{"sk":"1","pk":"respelled","note":1e3,"ratio":-0,"parts":[null,1,{"note":1.0e1}]}`
	// It is exported first, so its empty map comes before any value that gives that attribute a column.
	items["a refused line"] = `{"sk":"1","pk":"refused","list":[1e999999],"parts":[{"list":{}}]}`
	exported := exportOf(t, "orders", items, time.Now())
	config := Temp(t, "pipeline.yaml", `
source: {dynamodb: {name: orders}}
columns:
  - {name: note, path: item.note, type: string}
  - {name: ratio, path: item.ratio, type: double}
  - {name: at, path: item.at, type: timestamp}
unnest: {parts: {from: orders, path: parts}}`)
	backfill := func() { CLI(t, "run", "-c", config, "-o", out, "--postgres", url, exported).Must() }
	// damage edits each item's row in a table, and returns what verify should say of it.
	damage := func(name string) (want []string) {
		for pk, edit := range edits {
			execute(fmt.Sprintf(edit, name) + ` WHERE _key LIKE '%"` + pk + `"%'`)
			kind := "different"
			if pk == "deleted" {
				kind = "missing"
			}
			want = append(want, fmt.Sprintf(`%s %s {"pk":%q,"sk":"1"}`, name, kind, pk))
		}
		return want
	}
	check := func(want ...string) verify.Verdict {
		t.Helper()
		_, verdict := wrongItems(t, out, exported)
		for _, o := range verdict.Tables {
			count := len(slices.DeleteFunc(slices.Clone(want), func(s string) bool { return !strings.HasPrefix(s, o.Name) }))
			assert.Equal(t, count, o.Wrong(), o.Name)
		}
		assert.Subset(t, want, namesOf(verdict.Tables))
		require.Len(t, verdict.Tables, 2)
		return verdict
	}
	backfill()
	assert.Equal(t, len(items), check().Copies[1].Equal)

	execute("CREATE VIEW mine AS SELECT price FROM orders")
	execute(`INSERT INTO parts (_key) VALUES ('{}'); INSERT INTO orders (_table, _key) VALUES ('orders', '{}')`)
	verdict := check(slices.Concat(damage("orders"), damage("parts"), []string{"orders extra {}", "parts extra {}"})...)
	assert.False(t, verdict.Equal)
	assert.Equal(t, len(edits)+1, verdict.Copies[1].Wrong(), "the live table counts for the copy")
	var said strings.Builder
	verdict.Print(&said, out)
	assert.NotContains(t, said.String(), "tailrace run")
	for _, statement := range regexp.MustCompile("UPDATE .*").FindAllString(said.String(), -1) {
		execute(statement)
	}
	check()
	assert.Len(t, column(t, database, "SELECT 'row' FROM mine"), len(items))

	// A backfill repairs them too, and the rows that have lost their line.
	damage("orders")
	damage("parts")
	execute(`DELETE FROM tailrace_lines WHERE line->'key'->>'pk' = 'stray'`)
	backfill()
	assert.Equal(t, len(items), check().Copies[1].Equal)
	assert.Len(t, Delivered(t, out), len(items)+len(edits)+1)
}
