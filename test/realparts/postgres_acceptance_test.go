//go:build realparts

package realparts

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	load "github.com/tailrace-dev/tailrace/internal/copies/postgres"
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

// follow configures the function for a rig's lake, and gives the rig the database's secret.
func (f *loadFunction) follow(r *rig.Rig, yaml string) {
	f.bucket = r.Bucket
	require.Empty(f.t, f.configure(yaml))
	secret, _ := json.Marshal(f.secret)
	r.Secrets[os.Getenv(wiring.EnvDatabaseSecret)] = string(secret)
}

func (f *loadFunction) instanceOn(r *rig.Rig) lambda.Handler {
	handler, err := load.New(f.t.Context(), f.settings, r.AWS())
	require.NoError(f.t, err)
	return handler
}

func TestPostgresAcceptance(t *testing.T) {
	server := startPostgres(t)
	acceptance.Run(t, func(t *testing.T, r *rig.Rig, yaml string) acceptance.Copy {
		f := server.newFunction(t)
		f.follow(r, yaml)
		return acceptance.Copy{
			Start: func() lambda.Handler { return f.instanceOn(r) },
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
