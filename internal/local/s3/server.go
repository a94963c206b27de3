package s3

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/local/faults"
)

var errInjected = errors.New("injected")

// Serve answers one path-style request from a role. It returns the error that it answered with.
func (s *Store) Serve(w http.ResponseWriter, r *http.Request, role string, injector *faults.Injector) (err error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case injector.Strikes(faults.S3Error):
		err = errInjected
	case r.Method == http.MethodGet && key == "":
		err = s.serveList(w, r, role, bucket)
	case r.Method == http.MethodGet:
		err = s.serveObject(w, role, bucket, key)
	case r.Method == http.MethodPut:
		if err = s.Put(role, bucket, key, r.Body); err == nil && injector.Strikes(faults.ResponseLost) {
			err = errInjected
		}
	case r.Method == http.MethodDelete:
		err = s.serveDelete(w, role, bucket, key)
	default:
		err = fmt.Errorf("%w: a local run does not serve %s %s", ErrAccess, r.Method, r.URL)
	}
	if err == nil {
		return nil
	}
	status, code := http.StatusInternalServerError, "InternalError"
	if errors.Is(err, ErrAccess) {
		status, code = http.StatusForbidden, "AccessDenied"
	} else if errors.Is(err, fs.ErrNotExist) {
		status, code = http.StatusNotFound, "NoSuchKey"
	}
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).Encode(struct {
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
	}{Code: code, Message: err.Error()})
	return err
}

func (s *Store) serveObject(w http.ResponseWriter, role, bucket, key string) error {
	path, err := s.open(role, "s3:GetObject", bucket, key)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, _ = io.Copy(w, file) // the caller may have read enough
	return nil
}

func (s *Store) serveDelete(w http.ResponseWriter, role, bucket, key string) error {
	path, err := s.open(role, "s3:DeleteObject", bucket, key)
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Store) serveList(w http.ResponseWriter, r *http.Request, role, bucket string) error {
	const pageSize = 1000
	objects, err := s.list(role, bucket, r.FormValue("prefix"))
	if err != nil {
		return err
	}
	after := max(r.FormValue("continuation-token"), r.FormValue("start-after"))
	page := struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []object
		IsTruncated           bool
		NextContinuationToken string `xml:",omitempty"`
	}{Contents: slices.DeleteFunc(objects, func(o object) bool { return o.Key <= after })}
	if len(page.Contents) > pageSize {
		page.Contents, page.IsTruncated, page.NextContinuationToken = page.Contents[:pageSize], true, page.Contents[pageSize-1].Key
	}
	return xml.NewEncoder(w).Encode(page)
}
