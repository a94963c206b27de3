// Package verify compares a table's export with its copies: the lake, the Iceberg tables and PostgreSQL. The
// pipeline's functions turn each into sorted chunks of entries, and compare those a partition at a time. So records
// stay in the account, and no call's work grows with the table.
package verify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify/comparison"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Export is a whole export in the quarantine bucket. Its Origin has its Keys.
type Export struct {
	*export.Export
	// Folder holds the manifests.
	Folder string
}

// Request returns the request for one of its files.
func (e Export) Request(file export.File) export.Request {
	return export.Request{Key: path.Join(e.Folder, file.Path), Origin: e.Origin}
}

// Options configures a comparison.
type Options struct {
	// Parallel is the most calls to make at once.
	Parallel int
	// AthenaBytes is the size of entries above which Athena compares them, if the pipeline has it. Default: never.
	AthenaBytes int
	// Stage is called as each stage begins, and returns the callback for its progress.
	Stage func(label string) deployed.Progress
}

// ErrIncomparable reports a config whose lines do not show the table's items.
var ErrIncomparable = errors.New("this config's lines do not show the table as it is")

// session is one comparison, and the work folder that holds its chunks.
type session struct {
	Options
	pipeline *deployed.Pipeline
	folder   string
	scope    comparison.Scope
	// fileNumbers has the number of each of the exports' files, by its key.
	fileNumbers map[string]int

	mutex sync.Mutex
	// total adds up the responses.
	total comparison.Response
}

// folderTime begins a work folder's name, so that one left by a killed command can be removed when it is old.
const folderTime = "20060102T150405"

// begin starts a session. The caller must call cleanUp.
func begin(ctx context.Context, p *deployed.Pipeline, exports []Export, options Options) (*session, error) {
	s := &session{Options: options, pipeline: p, folder: time.Now().UTC().Format(folderTime) + "-" + rand.Text()[:8]}
	s.fileNumbers = map[string]int{}
	origins := []record.Origin{}
	for _, e := range exports {
		origins = append(origins, e.Origin)
		for _, file := range e.Files {
			s.fileNumbers[e.Request(file).Key] = len(s.fileNumbers)
		}
	}
	response, err := s.call(ctx, p.Backfill, comparison.Request{Begin: origins})
	switch {
	case err != nil:
	case response.Refusal != "":
		err = fmt.Errorf("%w: %s", ErrIncomparable, response.Refusal)
	case response.Version != comparison.Version:
		err = errors.New("the stack is of another release than this command; deploy it first")
	}
	s.scope = response.Scope
	for i, table := range s.scope.Tables {
		if slices.IndexFunc(s.scope.Tables, func(other comparison.Table) bool { return other.Name == table.Name }) < i {
			return nil, fmt.Errorf("there are two exports of %s; give one", table.Name)
		}
	}
	s.scope.Everything = s.scope.Everything && len(exports) == 1
	return s, err
}

// ConfigDigest returns a text that changes with anything that decides what becomes of an exported item.
func ConfigDigest(ctx context.Context, p *deployed.Pipeline) (string, error) {
	s := &session{pipeline: p}
	response, err := s.ask(ctx, p.Backfill, comparison.Request{Begin: []record.Origin{}})
	return response.ConfigDigest, err
}

// ask makes one request.
func (s *session) ask(ctx context.Context, function string, r comparison.Request) (comparison.Response, error) {
	r.Folder = s.folder
	r.Scope = s.scope
	request := comparison.VerifyEvent{Verify: &r, Names: s.pipeline.Names()}
	return deployed.CallWithRetry[comparison.Response](ctx, s.pipeline, function, request)
}

// call makes one request, and adds its response to the total.
func (s *session) call(ctx context.Context, function string, r comparison.Request) (comparison.Response, error) {
	response, err := s.ask(ctx, function, r)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.total.Chunks = append(s.total.Chunks, response.Chunks...)
	s.total.Unreadable += response.Unreadable
	s.total.Report.Merge(response.Report)
	if r.Rows != nil && response.Scope.Histories != nil {
		s.total.Scope.Histories = response.Scope.Histories
	}
	return response, err
}

// each runs one stage: it does the tasks in parallel, and reports their progress.
func each[T any](ctx context.Context, s *session, label string, tasks []T, do func(context.Context, T) error) error {
	progress := s.Stage(label)
	progress(0, len(tasks))
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Parallel)
	for _, task := range tasks {
		group.Go(func() error {
			err := do(ctx, task)
			s.mutex.Lock()
			defer s.mutex.Unlock()
			done++
			progress(done, len(tasks))
			return err
		})
	}
	return group.Wait()
}

// chunkKey matches the keys of chunks, and nothing that a user has put in a folder of the same name.
var chunkKey = regexp.MustCompile(`^\d{8}T\d{6}-[A-Z2-7]{8}/[A-Z2-7]{26}$`)

// cleanUp removes the session's chunks, even after an interrupt, and any others that are two days old.
func (s *session) cleanUp(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	work := s.pipeline.Prefix + wiring.LakeWork
	stale := work + time.Now().UTC().AddDate(0, 0, -2).Format(folderTime)
	objects, err := s.pipeline.List(ctx, s.pipeline.Lake, work)
	for _, object := range objects {
		isStale := object.Key < stale && chunkKey.MatchString(object.Key[len(work):])
		if isStale || strings.HasPrefix(object.Key, work+s.folder+"/") {
			err = errors.Join(err, s.pipeline.Delete(ctx, object))
		}
	}
	return err
}
