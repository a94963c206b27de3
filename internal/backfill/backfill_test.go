package backfill_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/backfill"
	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/verify"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

const (
	table = "arn:aws:dynamodb:us-east-1:123456789012:table/orders"
	files = 40
	// concurrency is a new account's quota.
	concurrency = 10
)

// account answers in memory, so that a test's clock can run ahead. Each file takes five minutes.
type account struct {
	stream string
	// busyUntil is how long other functions take all the concurrency.
	busyUntil  time.Time
	hidesQuota bool
	mutex      sync.Mutex
	// states holds what the command has stored, by name.
	states       map[string][]byte
	exports      int
	running, top int
	// lake has its objects' keys. Without one, the config is not one that can be compared.
	lake map[string]bool
	// searched counts the objects that a comparison has read.
	searched int
	// config is the deployed one's digest, and revisions has those that files were written under.
	config    string
	revisions map[int64]int
	// repeats says that the first export has a key twice.
	repeats bool
	// hidesLifecycle says that the bucket refuses to show its rules.
	hidesLifecycle bool
}

func (a *account) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if strings.HasSuffix(r.URL.Path, "/invocations") {
		a.invoke(w, r)
	} else {
		a.serve(w, r)
	}
	return w.Result(), nil
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Amzn-ErrorType", code)
	w.WriteHeader(status)
	fmt.Fprint(w, `{}`)
}

func (a *account) invoke(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Verify *comparison.Request `json:"tailraceCensus"`
		export.BackfillEvent
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if strings.Contains(r.URL.Path, "/down/") {
		refuse(w, http.StatusForbidden, "AccessDeniedException")
		return
	}
	if request.Verify != nil {
		a.compare(w, *request.Verify)
		return
	}
	if a.running == concurrency || time.Now().Before(a.busyUntil) {
		refuse(w, http.StatusTooManyRequests, "TooManyRequestsException")
		return
	}
	a.revisions[request.Backfill.Origin.Revision]++
	a.running++
	a.top = max(a.top, a.running)
	a.mutex.Unlock()
	time.Sleep(5 * time.Minute)
	a.mutex.Lock()
	a.running--
	if a.lake != nil {
		a.lake[wiring.LakeData+path.Base(request.Backfill.Key)] = true
	}
	fmt.Fprint(w, `{"items":1,"lines":1,"done":true}`)
}

func (a *account) compare(w http.ResponseWriter, request comparison.Request) {
	response := comparison.Response{Version: comparison.Version, ConfigDigest: a.config}
	response.Scope.Tables = make([]comparison.Table, len(request.Begin))
	for i, origin := range request.Begin {
		response.Scope.Tables[i].Name = origin.Name
	}
	switch {
	case a.lake == nil:
		response.Refusal = "there is no lake here"
	case request.File != nil:
		response.Read = 1
		response.Chunks = []comparison.Chunk{{Key: "run", Ends: slices.Repeat([]uint32{1}, comparison.Sections)}}
	case request.Plan != nil: // every item is right whose file is in the lake
		response.Repairs = make([]comparison.Repair, len(request.Scope.Tables))
		response.Repairs[0].Right = len(a.lake)
		response.Omitted = map[int]int{}
		for n := range files {
			if a.lake[fmt.Sprint(wiring.LakeData, n)] {
				response.Omitted[n] = 1
			}
		}
		if a.repeats {
			response.Repairs[0].Repeated = []byte(`{"k":1}`)
		}
	default:
		response.Read = len(request.Objects)
		a.searched += response.Read
	}
	_ = json.NewEncoder(w).Encode(response)
}

func (a *account) serve(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch name := path.Base(r.URL.Path); {
	case name == "account-settings" && a.hidesQuota:
		refuse(w, http.StatusForbidden, "AccessDeniedException")
	case name == "account-settings":
		fmt.Fprintf(w, `{"AccountLimit":{"ConcurrentExecutions":%d,"UnreservedConcurrentExecutions":%[1]d}}`, concurrency)
	case r.URL.Query().Has("lifecycle") && !a.hidesLifecycle:
		fmt.Fprint(w, `<LifecycleConfiguration/>`)
	case r.URL.Query().Has("lifecycle"):
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `<Error><Code>AccessDenied</Code></Error>`)
	case name == "mapping":
		fmt.Fprint(w, `{"State":"Enabled"}`)
	case operation == "DescribeTable":
		asked, _ := io.ReadAll(r.Body)
		latest := strings.Replace(a.stream, table, string(rawjson.Text(rawjson.Get(asked, "TableName"))), 1)
		fmt.Fprintf(w, `{"Table":{"LatestStreamArn":%q,"StreamSpecification":{"StreamEnabled":true}}}`, latest)
	case operation == "ExportTableToPointInTime":
		a.exports++
		fmt.Fprintf(w, `{"ExportDescription":{"ExportArn":"%s/export/%d"}}`, table, a.exports)
	case operation == "DescribeExport":
		fmt.Fprint(w, `{"ExportDescription":{"ExportStatus":"COMPLETED","ExportManifest":"exports/e/manifest-summary.json"}}`)
	case name == "manifest-summary.json":
		fmt.Fprintf(w, `{"outputFormat":"DYNAMODB_JSON","exportTime":"2027-01-01T00:00:00Z","itemCount":%d}`, files)
	case name == "manifest-files.json":
		for n := range files {
			fmt.Fprintf(w, `{"dataFileS3Key":"%d","itemCount":1}`+"\n", n)
		}
	case r.URL.Query().Get("prefix") == wiring.LakeData:
		fmt.Fprint(w, `<ListBucketResult>`)
		for key := range a.lake {
			fmt.Fprintf(w, `<Contents><Key>%s</Key></Contents>`, key)
		}
		fmt.Fprint(w, `</ListBucketResult>`)
	case r.Method == http.MethodPut:
		a.states[name], _ = io.ReadAll(r.Body)
	case a.states[name] != nil:
		_, _ = w.Write(a.states[name])
	case a.states[path.Base(r.URL.Query().Get("prefix"))] != nil:
		fmt.Fprintf(w, `<ListBucketResult><Contents><Key>%s</Key></Contents></ListBucketResult>`, r.URL.Query().Get("prefix"))
	}
}

func (a *account) pipeline(manifest wiring.Manifest) *deployed.Pipeline {
	if a.states == nil {
		a.states = map[string][]byte{}
		a.revisions = map[int64]int{}
	}
	manifest.Backfill, manifest.Lake, manifest.Quarantine = "backfill", "lake", "quarantine"
	return deployed.New(aws.Config{
		Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1:1"), HTTPClient: a,
		Credentials: credentials.NewStaticCredentialsProvider("a", "b", ""),
	}, manifest)
}

func options(tables ...string) backfill.Options {
	quietly := func(string) deployed.Progress { return func(int, int) {} }
	return backfill.Options{Tables: tables, Options: verify.Options{Parallel: 16, Stage: quietly}}
}

func (a *account) run(t *testing.T, manifest wiring.Manifest, fresh bool) (backfill.Result, error) {
	manifest.Input = wiring.Input{Mapping: "mapping", Source: a.stream}
	o := options()
	o.Fresh = fresh
	results, err := backfill.Run(t.Context(), a.pipeline(manifest), o)
	require.Len(t, results, 1, "%v", err)
	return results[0], err
}

func (a *account) backfill(t *testing.T) backfill.Result {
	result, err := a.run(t, wiring.Manifest{}, false)
	require.NoError(t, err)
	assert.Equal(t, files, result.Lines)
	return result
}

func TestANewAccountsConcurrencyIsSharedWithForward(t *testing.T) {
	for _, hidesQuota := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			a := &account{stream: table + "/stream/1", hidesQuota: hidesQuota}
			a.backfill(t)
			assert.Equal(t, concurrency/2, a.top)
		})
	}
}

func TestThrottlesAreWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1", busyUntil: time.Now().Add(30 * time.Minute)}
		a.backfill(t)
	})
}

func TestAnExportFromBeforeThePresentStreamIsNotResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1"}
		a.backfill(t)
		assert.Equal(t, files, a.backfill(t).Resumed)

		a.stream = table + "/stream/2"
		assert.Zero(t, a.backfill(t).Resumed)
		assert.Equal(t, 2, a.exports)
	})
}

func TestAnExportIsWrittenAgainUnderEachChangeOfConfig(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1"}
		last := int64(-1)
		for _, a.config = range []string{"", "first", "second", "first"} { // an earlier release has no digest
			revision := a.backfill(t).Export.Origin.Revision
			assert.Greater(t, revision, last)
			assert.Equal(t, files, a.backfill(t).Resumed)
			assert.Equal(t, files, a.revisions[revision])
			last = revision
		}
		assert.Equal(t, 1, a.exports)
	})
}

func TestAnExportThatHasAKeyTwiceWritesNothing(t *testing.T) {
	a := &account{stream: table + "/stream/1", lake: map[string]bool{}, repeats: true}
	p := a.pipeline(wiring.Manifest{Input: wiring.Input{Mapping: "mapping", Source: a.stream}})
	_, err := backfill.Run(t.Context(), p, options())
	require.ErrorContains(t, err, `the key {"k":1} more than once`)
	assert.Empty(t, a.lake)
}

func TestAFirstBackfillReadsNoLakeAndASecondCallsForNoFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1", lake: map[string]bool{}}
		assert.Empty(t, a.backfill(t).NotDeleted)
		assert.Zero(t, a.searched)

		again, err := a.run(t, wiring.Manifest{}, true)
		require.NoError(t, err)
		assert.Equal(t, []int{files, 0, files}, []int{again.Right, again.Lines, a.revisions[0]})
	})
}

func TestSnapshotsThatWereLostAreWrittenAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1", lake: map[string]bool{}}
		a.backfill(t)
		delete(a.lake, wiring.LakeData+"7")
		resumed, err := a.run(t, wiring.Manifest{}, false)
		require.NoError(t, err)
		assert.Equal(t, 1, resumed.Lines)

		clear(a.lake)
		assert.Zero(t, a.backfill(t).Resumed)
	})
}

func TestALakeThatMayExpireGetsEveryItemOfANewExport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1", lake: map[string]bool{}, hidesLifecycle: true}
		a.backfill(t)
		for _, fresh := range []bool{false, true} {
			result, err := a.run(t, wiring.Manifest{}, fresh)
			require.NoError(t, err)
			assert.Equal(t, fresh, result.Lines == files)
			assert.Equal(t, fresh, result.Lines > 0)
		}
	})
}

func TestACopyThatIsDownDoesNotKeepTheLakeFromBeingRepaired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1", lake: map[string]bool{wiring.LakeData + "7": true}}
		result, err := a.run(t, wiring.Manifest{Load: "down"}, false)
		require.ErrorContains(t, err, "backfill again later: read the postgres copy")
		assert.Equal(t, files-1, result.Lines)
	})
}

func TestAKeyThatIsThereTwiceStopsOnlyItsTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1", lake: map[string]bool{}, repeats: true}
		p := a.pipeline(wiring.Manifest{Tables: []wiring.Input{
			{Table: "a", Mapping: "mapping", Source: table + "-a/stream/1"},
			{Table: "b", Mapping: "mapping", Source: table + "-b/stream/1"},
		}})
		results, err := backfill.Run(t.Context(), p, options())
		require.ErrorContains(t, err, "a: the export has the key")
		require.Len(t, results, 1)
		assert.Equal(t, "b", results[0].Input.Table)
		assert.Equal(t, files, results[0].Lines)
	})
}

func TestAllTheTablesOfAListOrSome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{stream: table + "/stream/1"}
		p := a.pipeline(wiring.Manifest{Tables: []wiring.Input{
			{Table: "a", Mapping: "mapping", Source: table + "-a/stream/1"},
			{Table: "b", Mapping: "mapping", Source: table + "-b/stream/replaced"},
			{Table: "c", Mapping: "mapping", Source: table + "-c/stream/1"},
		}})
		run := func(tables ...string) (resumed map[string]int, err error) {
			results, err := backfill.Run(t.Context(), p, options(tables...))
			resumed = map[string]int{}
			for _, result := range results {
				assert.Equal(t, files, result.Lines)
				resumed[result.Export.Origin.Name] = result.Resumed
			}
			return resumed, err
		}
		resumed, err := run("c")
		require.NoError(t, err)
		assert.Equal(t, map[string]int{"c": 0}, resumed)

		resumed, err = run()
		require.ErrorContains(t, err, "b: the pipeline reads")
		assert.Equal(t, map[string]int{"a": 0, "c": files}, resumed)
		assert.Equal(t, 2, a.exports)

		_, err = run("d")
		require.ErrorContains(t, err, `no table "d"; it has a, b, c`)
	})
}
