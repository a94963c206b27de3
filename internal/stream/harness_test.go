package stream_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/chain/payload"
	"github.com/tailrace-dev/tailrace/internal/chain/steps"
	"github.com/tailrace-dev/tailrace/internal/local/firehose"
	"github.com/tailrace-dev/tailrace/internal/local/mapping"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/replay/failure"
	"github.com/tailrace-dev/tailrace/internal/sample"
	"github.com/tailrace-dev/tailrace/internal/stream"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// world is a handler and the services around it, which a test can make refuse.
type world struct {
	t       testing.TB
	handler *stream.Handler
	account aws.Config
	timeout time.Duration
	logs    bytes.Buffer

	// refuse decides on each entry of each put, given how many have been offered before it.
	refuse func(offered int, data []byte) bool
	// broken names a bucket that fails.
	broken string
	// denied names a stream that refuses every call for good.
	denied string
	// alias is the one that the function is called by.
	alias string
	// secret is the hash secret's value, if it has been rotated.
	secret string
	// discard keeps nothing that is put, for benchmarks.
	discard bool

	mutex   sync.Mutex
	offered int
	calls   int
	bill    firehose.Bill
	// records were put to the main stream, and events to the one for Splunk.
	records [][]byte
	events  []string
	objects map[string][]byte
}

// shortTimeout is for tests that run to the deadline. Its last fifth must suffice on a busy machine.
const shortTimeout = 4 * time.Second

func newWorld(t testing.TB, role wiring.Role, chain config.Chain) *world {
	return newWorldWith(t, role, chain, nil)
}

func newWorldWith(t testing.TB, role wiring.Role, chain config.Chain, transform steps.Transform) *world {
	w := &world{t: t, timeout: time.Minute, objects: map[string][]byte{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		wiring.EnvLakeBucket: "lake", wiring.EnvQuarantineBucket: "quarantine", wiring.EnvHashSecret: "secret",
		wiring.EnvStream(record.Lake, record.Redacted): "stream", wiring.EnvStream(record.Lake, record.Finished): "stream",
		wiring.EnvStream(record.Splunk, record.Redacted): "stream", wiring.EnvStream(record.Splunk, record.Finished): "events",
	} {
		t.Setenv(name, value)
	}
	previous := slog.Default()
	slog.SetDefault(slog.New(slog.NewJSONHandler(&w.logs, nil)))
	t.Cleanup(func() { slog.SetDefault(previous) })

	w.account = aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("a", "b", ""), RetryMaxAttempts: 1,
	}
	var err error
	w.handler, err = stream.New(t.Context(), wiring.Settings{Role: role, Chain: chain}, w.account, transform)
	require.NoError(t, err)
	return w
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	body, err := io.ReadAll(r.Body)
	name := strings.TrimPrefix(r.URL.Path, "/")
	switch target := r.Header.Get("X-Amz-Target"); {
	case err != nil:
	case strings.HasPrefix(target, "secretsmanager"):
		fmt.Fprintf(out, `{"SecretString":%q}`, cmp.Or(w.secret, "key"))
	case target != "":
		w.put(out, body)
	case w.broken != "" && strings.HasPrefix(name, w.broken):
		out.WriteHeader(http.StatusInternalServerError)
	case r.Method == http.MethodPut:
		w.objects[name] = body
	case r.URL.Query().Has("list-type"):
		fmt.Fprint(out, "<ListBucketResult>")
		for _, key := range w.keys(name + "/" + r.URL.Query().Get("prefix")) {
			fmt.Fprintf(out, "<Contents><Key>%s</Key></Contents>", strings.TrimPrefix(key, name+"/"))
		}
		fmt.Fprint(out, "</ListBucketResult>")
	default:
		_, _ = out.Write(w.objects[name])
	}
}

func (w *world) put(out http.ResponseWriter, body []byte) {
	put, err := firehose.ParsePut(body)
	assert.NoError(w.t, err)
	if w.denied == put.Stream {
		w.calls++
		firehose.Fail(out, http.StatusBadRequest, "AccessDeniedException", "not authorized")
		return
	}
	var entries []map[string]string
	failed := 0
	for _, data := range put.Records {
		w.offered++
		if w.refuse != nil && w.refuse(w.offered-1, data) {
			entries, failed = append(entries, map[string]string{"ErrorCode": "ServiceUnavailableException"}), failed+1
			continue
		}
		entries = append(entries, map[string]string{"RecordId": "r"})
		if put.Stream == "events" {
			w.events = append(w.events, strings.Split(strings.TrimSpace(string(data)), "\n")...)
		} else if !w.discard {
			w.records = append(w.records, data)
			w.bill.Add(data)
		}
	}
	w.calls++
	_ = json.NewEncoder(out).Encode(map[string]any{"FailedPutCount": failed, "RequestResponses": entries})
}

func (w *world) invoke(event []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(w.t.Context(), w.timeout)
	defer cancel()
	ctx = lambdacontext.NewContext(ctx, &lambdacontext.LambdaContext{InvokedFunctionArn: "arn:aws:lambda:r:1:function:f:" + w.alias})
	response, err := w.handler.Invoke(ctx, event)
	require.NoError(w.t, ctx.Err(), "the handler ran past its deadline")
	w.mutex.Lock() // a call that the handler gave up on may still be under way
	defer w.mutex.Unlock()
	return response, err
}

// forward returns how many records Lambda would checkpoint.
func (w *world) forward(records ...[]byte) int {
	response, err := w.invoke(mapping.AppendEvent(nil, records))
	require.NoError(w.t, err)
	return mapping.Checkpoint(records, response)
}

func firehoseEvent(records ...string) []byte {
	event := []byte(`{"invocationId":"i","records":[`)
	for i, data := range records {
		event = firehose.AppendRecord(rawjson.Comma(event), strconv.Itoa(i), []byte(data), time.Unix(1, 0))
	}
	return append(event, "]}"...)
}

// transform returns the answers in the records' order.
func (w *world) transform(records ...string) (answers []firehose.Answer) {
	response, err := w.invoke(firehoseEvent(records...))
	require.NoError(w.t, err)
	require.LessOrEqual(w.t, len(response), 6_000_100)
	byID, err := firehose.ParseAnswers(response)
	require.NoError(w.t, err)
	require.Len(w.t, byID, len(records))
	for i := range records {
		answers = append(answers, byID[strconv.Itoa(i)])
	}
	return answers
}

func ask[Response any](w *world, request any) (response Response, err error) {
	event, _ := json.Marshal(request)
	answer, err := w.invoke(event)
	if err == nil {
		err = json.Unmarshal(answer, &response)
	}
	return response, err
}

func (w *world) sent() (lines []string) {
	for _, data := range w.records {
		lines = append(lines, strings.Fields(string(record.LinesOf(data)))...)
	}
	return lines
}

func (w *world) keys(prefix string) (keys []string) {
	for key := range w.objects {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (w *world) lake() (lines []string) {
	for _, key := range w.keys("lake/data/") {
		scanner, err := payload.Lines(bytes.NewReader(w.objects[key]))
		require.NoError(w.t, err)
		for scanner.Scan() {
			lines = append(lines, scanner.Text())
		}
	}
	return lines
}

func (w *world) quarantined() (entries []failure.Entry) {
	for _, key := range w.keys("quarantine/lines/") {
		for entry, err := range failure.Read(failure.Quarantined, bytes.NewReader(w.objects[key]), config.Chain{}) {
			require.NoError(w.t, err)
			entries = append(entries, entry)
		}
	}
	return entries
}

// insert is the nth change, with an item that has that much padding.
func insert(n, padding int, age time.Duration) []byte {
	return sample.Change{
		ID: strconv.Itoa(n), Op: "insert", Key: `{"k":1}`, Item: `{"pad":"` + strings.Repeat("x", padding) + `"}`,
		Seq: strconv.Itoa(100 + n), Time: time.Now().Add(-age),
	}.Record()
}

func inserts(count, padding int) (records [][]byte) {
	for n := range count {
		records = append(records, insert(n, padding, 0))
	}
	return records
}

func malformed(n int) []byte { return bytes.Replace(insert(n, 0, 0), []byte(`"S"`), []byte(`"Q"`), 1) }

func ids(lines []string) (found []string) {
	for _, line := range lines {
		found = append(found, string(rawjson.Text(rawjson.Get([]byte(line), "id"))))
	}
	return found
}
