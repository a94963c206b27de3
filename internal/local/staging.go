package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/input"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// staging holds exports where DynamoDB would put them, each in a folder that was not there before.
type staging struct {
	bucket string
	staged []stagedExport
}

type stagedExport struct {
	*export.Writer
	// folder is in the bucket.
	folder string
}

func (s *staging) add(item record.Record) error {
	i := slices.IndexFunc(s.staged, func(e stagedExport) bool {
		return e.Origin.Export == item.Origin.Export && e.Origin.Table == item.Origin.Table
	})
	if i >= 0 {
		return s.staged[i].Add(item.Data)
	}
	folder, err := s.newFolder()
	if err != nil {
		return err
	}
	writer := export.NewWriter(filepath.Join(s.bucket, folder), item.Origin)
	s.staged = append(s.staged, stagedExport{writer, folder})
	return writer.Add(item.Data)
}

// newFolder takes the first free number. The lake's objects are named after it, so that a second
// run of one export overwrites them.
func (s *staging) newFolder() (string, error) {
	if err := os.MkdirAll(filepath.Join(s.bucket, wiring.QuarantineExports), 0o755); err != nil {
		return "", err
	}
	for n := len(s.staged); ; n++ {
		folder := fmt.Sprint(wiring.QuarantineExports, n)
		if err := os.Mkdir(filepath.Join(s.bucket, folder), 0o755); !errors.Is(err, fs.ErrExist) {
			return folder, err
		}
	}
}

func (s *staging) remove() {
	for _, e := range s.staged {
		_ = os.RemoveAll(filepath.Join(s.bucket, e.folder)) // what is left does no harm
	}
	s.staged = nil
}

// close ends the exports, and returns them as the functions find them, with those of the whole ones that are empty.
func (s *staging) close(whole []input.Export) (exports []verify.Export, err error) {
	for _, e := range s.staged {
		err = errors.Join(err, e.Close())
		exports = append(exports, verify.Export{Export: &e.Export, Folder: e.folder})
	}
	for _, w := range whole {
		if !slices.ContainsFunc(exports, func(e verify.Export) bool { return e.Origin.Export == w.Export }) {
			exports = append(exports, verify.Export{Export: &export.Export{Origin: w.Origin}})
		}
	}
	return exports, err
}
