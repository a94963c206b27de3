//go:build realparts

package realparts

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/internal/copies"
	load "github.com/tailrace-dev/tailrace/internal/copies/postgres"
	"github.com/tailrace-dev/tailrace/internal/wiring"
	. "github.com/tailrace-dev/tailrace/test/harness"
)

// loadFunction is the load function, with a real database and stand-ins for S3, Secrets Manager and CloudFormation.
type loadFunction struct {
	t testing.TB
	// db is a connection of the database's superuser.
	db       *pgx.Conn
	bucket   string
	settings wiring.Settings
	services *httptest.Server
	aws      aws.Config
	handler  lambda.Handler

	mutex   sync.Mutex
	secret  load.Credentials
	objects map[string]string
	// state has the objects that the function writes itself.
	state map[string]string
	// broken objects answer with an error.
	broken map[string]int
	calls  serviceCalls
	told   cfn.Response
}

type serviceCalls struct{ logins, gets, listed int }

func (p *postgres) newFunction(t testing.TB) *loadFunction {
	url := p.newDatabase()
	host, port, _ := strings.Cut(p.address, ":")
	f := &loadFunction{
		t: t, db: p.connect(url), bucket: "lake",
		objects: map[string]string{}, state: map[string]string{}, broken: map[string]int{},
		secret: load.Credentials{
			Host: host, Port: json.Number(port), Username: "test", Password: "p@ss/'", Database: path.Base(url),
		},
	}
	f.settings.Authorities = Read(t, p.certificate)
	f.services = httptest.NewServer(f)
	t.Cleanup(f.services.Close)
	f.aws = aws.Config{
		Region: "us-east-1", BaseEndpoint: &f.services.URL, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("a", "b", ""),
	}
	f.restart()
	return f
}

// restart makes a new instance, with the present bucket and settings.
func (f *loadFunction) restart() { f.handler = f.newInstance() }

func (f *loadFunction) newInstance() lambda.Handler {
	f.t.Setenv(wiring.EnvLakeBucket, f.bucket)
	f.t.Setenv(wiring.EnvDatabaseSecret, "secret")
	handler, err := load.New(f.t.Context(), f.settings, f.aws)
	require.NoError(f.t, err)
	return handler
}

func (f *loadFunction) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The function makes other requests while it reads an object, so that is sent without the mutex.
	_, _ = io.Copy(w, strings.NewReader(f.answer(w, r)))
}

func (f *loadFunction) answer(w http.ResponseWriter, r *http.Request) (body string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	switch {
	case strings.HasPrefix(key+r.FormValue("prefix"), wiring.LakeColumns):
		f.serveState(w, r, key)
	case r.Method == http.MethodPut:
		assert.NoError(f.t, json.NewDecoder(r.Body).Decode(&f.told))
	case r.Method == http.MethodPost:
		f.calls.logins++
		secret, _ := json.Marshal(f.secret)
		fmt.Fprintf(w, `{"SecretString":%q}`, secret)
	case key == "":
		f.calls.listed += f.list(w, r, f.objects)
	case f.broken[key] == http.StatusOK: // the connection breaks halfway
		w.Header().Set("Content-Length", fmt.Sprint(len(f.objects[key])))
		_, _ = io.WriteString(w, f.objects[key][:len(f.objects[key])/2])
	case f.broken[key] != 0:
		w.WriteHeader(f.broken[key])
		codes := map[int]string{http.StatusNotFound: "NoSuchKey", http.StatusForbidden: "AccessDenied"}
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", codes[f.broken[key]])
	default:
		f.calls.gets++
		w.Header().Set("ETag", f.etag(key))
		body = f.objects[key]
	}
	return body
}

func (f *loadFunction) serveState(w http.ResponseWriter, r *http.Request, key string) {
	text, exists := f.state[key]
	switch {
	case key == "":
		f.list(w, r, f.state)
	case r.Method == http.MethodGet:
		_, _ = io.WriteString(w, text)
	case exists:
		w.WriteHeader(http.StatusPreconditionFailed)
		fmt.Fprint(w, "<Error><Code>PreconditionFailed</Code></Error>")
	default:
		if body, err := io.ReadAll(r.Body); err == nil {
			f.state[key] = string(body)
		}
	}
}

func (f *loadFunction) etag(key string) string {
	return fmt.Sprintf(`"%x"`, maphash.String(etagSeed, f.objects[key]))
}

var etagSeed = maphash.MakeSeed()

// list gives short pages, as S3 may, and returns the count of objects in this one.
func (f *loadFunction) list(w http.ResponseWriter, r *http.Request, objects map[string]string) int {
	type object struct {
		Key, ETag string
		Size      int
	}
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []object
		IsTruncated           bool
		NextContinuationToken string `xml:",omitempty"`
	}
	after := max(r.FormValue("continuation-token"), r.FormValue("start-after"))
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		if key <= after || !strings.HasPrefix(key, r.FormValue("prefix")) {
			continue
		}
		if len(page.Contents) == 7 {
			page.IsTruncated, page.NextContinuationToken = true, page.Contents[6].Key
			break
		}
		page.Contents = append(page.Contents, object{key, f.etag(key), len(objects[key])})
	}
	_ = xml.NewEncoder(w).Encode(page) // the caller may have been killed
	return len(page.Contents)
}

// change makes an edit that the services will see.
func (f *loadFunction) change(edit func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	edit()
}

// callsIn counts the calls to the services while something is done.
func (f *loadFunction) callsIn(do func()) (calls serviceCalls) {
	f.change(func() { f.calls = serviceCalls{} })
	do()
	f.change(func() { calls = f.calls })
	return calls
}

// put stores an object that arrived some days ago, tells nobody, and returns its key.
func (f *loadFunction) put(daysAgo int, lines string) (key string) {
	f.change(func() {
		day := time.Now().UTC().AddDate(0, 0, -daysAgo).Format(wiring.DayLayout)
		key = fmt.Sprintf("%s%s/%04d", wiring.LakeData, day, len(f.objects))
		f.objects[key] = lines
	})
	return key
}

func (f *loadFunction) invoke(handler lambda.Handler, timeout time.Duration, event []byte) ([]string, error) {
	ctx, stop := context.WithTimeout(f.t.Context(), timeout)
	defer stop()
	answer, err := handler.Invoke(ctx, event)
	if err != nil {
		return nil, err
	}
	var response copies.QueueResponse
	err = json.Unmarshal(answer, &response)
	var failed []string
	for _, failure := range response.Failures {
		failed = append(failed, failure.ID)
	}
	return failed, err
}

// queued is what SQS delivers for some objects. Each key is its message's id.
func (f *loadFunction) queued(keys ...string) []byte {
	var event events.SQSEvent
	for _, key := range keys {
		body := fmt.Sprintf(`{"source":"aws.s3","detail":{"object":{"key":%q,"size":%d}}}`, key, len(f.objects[key]))
		event.Records = append(event.Records, events.SQSMessage{MessageId: key, Body: body})
	}
	text, _ := json.Marshal(event)
	return text
}

const loadTimeout = 5 * time.Minute

// mustLoad has the function take an event without a failure.
func (f *loadFunction) mustLoad(event []byte) {
	f.t.Helper()
	failed, err := f.invoke(f.handler, loadTimeout, event)
	require.NoError(f.t, err)
	require.Empty(f.t, failed)
}

// deliver stores an object and announces it.
func (f *loadFunction) deliver(lines string) {
	f.t.Helper()
	f.mustLoad(f.queued(f.put(0, lines)))
}

var sweepEvent = []byte(`{"sweep":true}`)

func (f *loadFunction) sweep() error {
	_, err := f.invoke(f.handler, loadTimeout, sweepEvent)
	return err
}

// deploy starts a new instance, and returns what it tells CloudFormation.
func (f *loadFunction) deploy() (told cfn.Response) {
	f.restart()
	f.mustLoad(fmt.Appendf(nil, `{"RequestType":"Update","ResponseURL":%q}`, f.services.URL))
	f.change(func() { told, f.told = f.told, cfn.Response{} })
	return told
}

func (f *loadFunction) mustDeploy() {
	f.t.Helper()
	told := f.deploy()
	require.Equal(f.t, cfn.StatusSuccess, told.Status, told.Reason)
}

func (f *loadFunction) exec(statements string) {
	f.t.Helper()
	_, err := f.db.Exec(f.t.Context(), statements)
	require.NoError(f.t, err)
}

func (f *loadFunction) column(query string) []string {
	f.t.Helper()
	return column(f.t, f.db, query)
}

func (f *loadFunction) keys() string {
	f.t.Helper()
	return strings.Join(f.column("SELECT key->>'k' FROM current ORDER BY 1"), " ")
}

// throughProxy puts a proxy before the database, which holds each new connection for a while. Once cut
// is called, the connections so far stay open and pass nothing on, as after a failover.
func (f *loadFunction) throughProxy(hold time.Duration) (cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f.t, err)
	f.t.Cleanup(func() { listener.Close() })
	database := net.JoinHostPort(f.secret.Host, f.secret.Port.String())
	f.secret.Port = json.Number(fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	var cuts atomic.Int32
	pass := func(to, from net.Conn, since int32) {
		defer to.Close()
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if cuts.Load() == since {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			time.Sleep(hold)
			if server, err := net.Dial("tcp", database); err == nil {
				go pass(server, client, cuts.Load())
				go pass(client, server, cuts.Load())
			}
		}
	}()
	return func() { cuts.Add(1) }
}
