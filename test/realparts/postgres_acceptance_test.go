//go:build realparts

package realparts

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/erase/erasure"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	"github.com/tailrace-dev/tailrace/test/acceptance"
	. "github.com/tailrace-dev/tailrace/test/harness"
	"github.com/tailrace-dev/tailrace/test/rig"
)

// message is the line of a Kinesis record whose id is always the same.
func message(value int, key string, second, seq int) string {
	return fmt.Sprintf(`{"value":%d,"key":%q,"time":"2027-01-01T00:00:%02d.000000Z","seq":"%056d","id":"same"}`+"\n",
		value, key, second, seq)
}

// follow has the function use a rig's lake, which can remember erasures, and deploys a config.
func (f *loadFunction) follow(r *rig.Rig, yaml string) {
	f.bucket, f.aws = r.Bucket, r.AWS()
	secret, _ := json.Marshal(f.secret)
	r.Secrets[os.Getenv(wiring.EnvDatabaseSecret)] = string(secret)
	require.Empty(f.t, f.configure(yaml))
}

func TestPostgresAcceptance(t *testing.T) {
	server := startPostgres(t)
	acceptance.Run(t, func(t *testing.T, r *rig.Rig, yaml string) acceptance.Copy {
		f := server.newFunction(t)
		f.follow(r, yaml)
		return acceptance.Copy{
			Start: f.newInstance,
			Items: func() []string {
				items := f.column("SELECT item::text FROM current")
				assert.ElementsMatch(t, items, f.column("SELECT _item::text FROM "+f.relations()))
				return items
			},
		}
	})

	// S3 denies the read of a missing object to a role that may list only a folder.
	t.Run("a denied object counts as expired only if it is not there", func(t *testing.T) {
		f := server.newFunction(t)
		gone, denied := "data/2020-01-01/gone", f.put(0, change("insert", "a", 1, "1"))
		f.broken[gone], f.broken[denied] = http.StatusForbidden, http.StatusForbidden
		failed, err := f.invoke(f.handler, loadTimeout, f.queued(gone, denied))
		require.NoError(t, err)
		assert.Equal(t, []string{denied}, failed)
	})
}

// The person has the only order, so that two tables are left empty, which ANALYZE would pass over.
func erasureReachesEveryTable(t *testing.T, f *loadFunction) {
	r := rig.New(t, rig.OnS3)
	t.Setenv(wiring.EnvHashSecret, "hash")
	f.follow(r, shopWithLines)
	f.mustLoad(f.queued(r.Put(
		shopChange(1, "CUSTOMER#other", "PROFILE", `"name":"other"`),
		shopChange(2, "CUSTOMER#"+person, "PROFILE", `"name":"`+person+`"`),
		shopChange(3, "CUSTOMER#"+person, "ORDER#1", `"lines":[{"for":"`+person+`"},{"for":"`+person+`"}]`))))
	// The next config's tables are filled, and are not published.
	f.exec(`CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''stopped''; END';
		CREATE TRIGGER stop BEFORE DELETE ON tailrace_tables FOR EACH ROW EXECUTE FUNCTION stop()`)
	require.Contains(t, f.configure(strings.NewReplacer("orders", "purchases").Replace(shopWithLines)), "stopped")
	f.exec("ANALYZE")
	require.Regexp(t, `^customers order_lines orders (tailrace_build_\w+ ){2}tailrace_lines pg_stats$`,
		strings.Join(tablesThatHold(t, f.db, person), " "))

	request := r.Remember("pk=CUSTOMER#" + person)
	event, _ := json.Marshal(erasure.CopyEvent{Erase: &request})
	f.mustLoad(event)
	assert.Empty(t, tablesThatHold(t, f.db, person))
	assert.Equal(t, []string{"other"}, f.column("SELECT name FROM customers"))
	assert.Empty(t, f.contents("orders"))
}

func TestPostgresGetsTheRowsThatTheSecondReleaseDropped(t *testing.T) {
	server := startPostgres(t)
	const items = "SELECT item::text FROM current ORDER BY 1"

	t.Run("messages that share an id", func(t *testing.T) {
		f := server.newFunction(t)
		f.settings.Chain.Source = config.FromKinesis
		old := f.put(30, message(1, "a", 0, 1)+message(2, "b", 1, 2)+message(3, "c", 2, 3))
		expired := strings.Replace(message(4, "d", 0, 4), "same", "expired", 1)
		f.exec(Read(t, "testdata/postgres-v2-kinesis.sql") + fmt.Sprintf(`
			INSERT INTO tailrace_state VALUES ('s3://lake/data/', 'id', '%s');
			INSERT INTO tailrace_lines
			SELECT sha256(convert_to(line->>'id', 'UTF8')), concat(line->>'time', line->>'seq', line->>'id'), false, 0, line
			FROM unnest(ARRAY['%s', '%s']::jsonb[]) AS line`, old, message(3, "c", 2, 3), expired))
		f.mustDeploy()
		require.NoError(t, f.sweep())
		assert.Equal(t, []string{"1", "2", "3", "4"}, f.column(items))

		f.restart()
		assert.Zero(t, f.callsIn(func() { require.NoError(t, f.sweep()) }).gets, "the lake is read again only once")
		f.deliver(expired)
		assert.Equal(t, []string{"1", "2", "3", "4"}, f.column(items), "a repeat of a stored row adds none")
		assert.Equal(t, f.column(items), f.column("SELECT _item::text FROM events ORDER BY 1"))
	})

	t.Run("the good lines of an object with a bad one", func(t *testing.T) {
		f := server.newFunction(t)
		f.put(40, change("insert", "deleted by hand", 9, "9"))
		bad := f.put(30, change("insert", "a", 1, "1")+"{}\n"+change("insert", "b", 2, "2"))
		f.exec(Read(t, "testdata/postgres-v2-changes.sql") + fmt.Sprintf(`
			INSERT INTO tailrace_state VALUES ('s3://lake/data/', 'key', '%[1]s');
			INSERT INTO tailrace_objects VALUES ('%[1]s', '%[2]s', 0, true, 'unreadable: line 2')`, bad, f.etag(bad)))
		f.mustDeploy()
		require.ErrorContains(t, f.sweep(), "line 2")
		assert.Equal(t, []string{"1", "2"}, f.column(items))
		require.NoError(t, f.sweep())
	})
}
