// Package lookup reads the files that a lookup step enriches lines from: CSV, and MaxMind's databases.
package lookup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-dev/tailrace/internal/limits"
)

// Table gives rows by their key. It is safe for concurrent use.
type Table interface {
	// Row returns a row as compact JSON, which must not be changed, or nil if there is none.
	Row(key []byte) ([]byte, error)
	// Columns returns the names in every row, if they are known.
	Columns() []string
	// KeyedByHashes reports whether the keys look like what redaction makes of a value.
	KeyedByHashes() bool
	// Size returns the bytes of the file, and about those that it takes on the heap.
	Size() (file, memory int64)
}

// version tells a file from itself after an edit.
type version struct {
	path     string
	size     int64
	modified time.Time
}

var (
	mutex  sync.Mutex
	opened = map[version]Table{}
)

// Open reads and checks a file, once however many steps, tables and checks name it.
func Open(path string) (Table, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; its name is relative to the config's folder", path)
	}
	if err != nil {
		return nil, err
	}
	mutex.Lock()
	defer mutex.Unlock()
	v := version{path, info.Size(), info.ModTime()}
	if opened[v] != nil {
		return opened[v], nil
	}
	table, err := read(path, info)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	opened[v] = table
	return table, nil
}

// read returns errors that are worded to follow the file's name.
func read(path string, info fs.FileInfo) (Table, error) {
	isDatabase := strings.EqualFold(filepath.Ext(path), ".mmdb")
	limit := int64(limits.LookupCSV)
	if isDatabase {
		limit = limits.LookupFiles
	}
	switch {
	case !info.Mode().IsRegular():
		return nil, errors.New("is not a file")
	case info.Size() > limit:
		return nil, fmt.Errorf("is larger than the limit of %d MiB; %s", limit>>20, joinInstead)
	case isDatabase:
		return openMaxMind(path, info.Size())
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return readCSV(saved)
}

const joinInstead = "keep only the rows and columns that you need, or join it in SQL"

// CheckTogether returns an error if one function cannot hold all the tables.
func CheckTogether(tables []Table) error {
	var files, memory int64
	for _, table := range tables {
		file, heap := table.Size()
		files += file
		memory += heap
	}
	switch {
	case files > limits.LookupFiles:
		return fmt.Errorf("the files together are larger than the limit of %d MiB; %s",
			limits.LookupFiles>>20, joinInstead)
	case memory > limits.LookupMemory:
		return fmt.Errorf("the files' rows together take more than the limit of %d MiB of memory; %s",
			limits.LookupMemory>>20, joinInstead)
	}
	return nil
}
