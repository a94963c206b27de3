package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/sample"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

// shop is a run's folder for the table orders.
type shop struct {
	*testing.T
	out, config string
}

func newShop(t *testing.T, config string) *shop {
	t.Parallel()
	return &shop{T: t, out: t.TempDir(), config: config}
}

// run returns what a run says, and the op and partition key of each line that it adds to the lake.
func (s *shop) run(files ...string) (said string, added []string) {
	before := Delivered(s, s.out)
	config := Temp(s, "c.yaml", "source: {dynamodb: {name: orders}}\n"+s.config)
	said = CLI(s, append([]string{"run", "-o", s.out, "-c", config}, files...)...).Must()
	for _, line := range Delivered(s, s.out) {
		if !slices.Contains(before, line) {
			op, pk := rawjson.Get([]byte(line), "op"), rawjson.Get([]byte(line), "key", "pk")
			added = append(added, fmt.Sprintf("%s %s", rawjson.Text(op), rawjson.Text(pk)))
		}
	}
	slices.Sort(added)
	return said, added
}

// totalSet is the record of a change that gave an item that total, so long ago. [exportWith] has totals of 1.
func totalSet(pk string, total int, ago time.Duration) string {
	key := fmt.Sprintf(`"pk":%q,"sk":"1"`, pk)
	return string(sample.Change{
		ID: fmt.Sprint(pk, ago), Op: "insert", Key: "{" + key + "}", Item: fmt.Sprintf(`{%s,"total":%d}`, key, total),
		Seq: "1", Time: time.Now().Add(-ago),
	}.Record())
}

func (s *shop) stream(records ...string) string {
	return Temp(s, "stream.json", strings.Join(records, "\n"))
}

func TestABackfillAddsOnlyWhatIsWrong(t *testing.T) {
	s := newShop(t, "athena: {}")
	exported := exportWith(t, "orders", 0, "right", "wrong", "missing", "recent", "changing")
	said, added := s.run(exported, s.stream(
		totalSet("right", 1, time.Hour), totalSet("wrong", 2, time.Hour), totalSet("gone", 1, time.Hour),
		totalSet("recent", 1, time.Minute), totalSet("changing", 2, time.Minute),
	))
	assert.Contains(t, said, "2 items were already right; 1 has a later change. Deleted 1 item")
	assert.Equal(t, []string{"delete gone", "snapshot missing", "snapshot wrong"},
		slices.DeleteFunc(added, func(line string) bool { return strings.HasPrefix(line, "insert") }))

	// An older change comes late, and the one that undid it never does.
	_, added = s.run(s.stream(totalSet("right", 2, 30*time.Minute)), exported)
	assert.Equal(t, []string{"insert right", "snapshot right"}, added)

	said, added = s.run(exportWith(t, "orders", 1, "right", "wrong", "missing", "recent", "changing"))
	assert.Contains(t, said, "4 items were already right.")
	assert.Equal(t, []string{"snapshot changing"}, added)
}

func TestABackfillWritesAFieldThatAStepNowSets(t *testing.T) {
	s := newShop(t, "steps: [set: {seen: .time}]")
	s.run(exportWith(t, "orders", -2, "a"))
	exported := exportWith(t, "orders", -1, "a")
	_, added := s.run(exported)
	assert.Empty(t, added)

	s.config = "steps: [set: {seen: .time, tenant: '7'}]"
	_, added = s.run(exported)
	assert.Equal(t, []string{"snapshot a"}, added)
}

func TestALakeThatExpiresGetsEveryItemOfEachExport(t *testing.T) {
	s := newShop(t, "destination: {s3: {expireAfterDays: 30}}")
	s.run(exportWith(t, "orders", -2, "a", "b"))
	_, added := s.run(exportWith(t, "orders", -1, "a"))
	assert.Equal(t, []string{"delete b", "snapshot a"}, added)
}

func TestAnExportFromBeforeAnErasureDoesNotBringThePersonBack(t *testing.T) {
	s := newShop(t, "")
	exported := exportWith(t, "orders", -1, "a", "erased-person")
	s.run(exported)
	CLI(t, "erase", "--local", s.out, "--yes", "--deleted", "pk=erased-person").Must()
	for _, lakeIsEmpty := range []bool{false, true} {
		if lakeIsEmpty {
			require.NoError(t, os.RemoveAll(filepath.Join(s.out, "lake", "data")))
		}
		said, _ := s.run(exported)
		assert.Contains(t, said, "1 has been erased")
		assert.Len(t, Delivered(t, s.out), 1)
	}
}
