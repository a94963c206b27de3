// Package cases tests a config against folders that each hold some input and the lines that it must give.
package cases

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/project"
)

// The files of a case.
const (
	inputName    = "input"
	ExpectedFile = "expected.ndjson"
	// EventsFile has Splunk's events, where ExpectedFile has the lake's lines.
	EventsFile = "expected.splunk.ndjson"
	// TablesFile has the columns and types that the lines give each SQL table.
	TablesFile = "expected.tables.json"
)

// Case is a folder with input, expected lines, or both.
type Case struct {
	Dir string
	// inputs are names in Dir, in order.
	inputs []string
}

// Find returns the cases at or below a folder, in order.
func Find(root string) ([]Case, error) {
	if info, err := os.Stat(root); err != nil {
		return nil, fmt.Errorf("%s: %w", root, errors.Unwrap(err))
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; give a case's folder, or a folder of cases", root)
	}
	return find(filepath.Clean(root), true)
}

func find(dir string, descend bool) ([]Case, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	here := Case{Dir: dir}
	var below []Case
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case isInput(path):
			here.inputs = append(here.inputs, entry.Name())
		case descend && isDir(path) && !project.IsGenerated(entry.Name()):
			found, err := find(path, entry.Type() != fs.ModeSymlink) // links could form a cycle
			if err != nil {
				return nil, err
			}
			below = append(below, found...)
		}
	}
	// An input file in a project's own folder is a sample, and not a case without expected lines.
	if exists(dir, ExpectedFile) || here.inputs != nil && !exists(dir, "cdk.json") {
		return slices.Insert(below, 0, here), nil
	}
	return below, nil
}

func isInput(path string) bool {
	name := filepath.Base(path)
	if stem, _, _ := strings.Cut(name, "."); stem != inputName {
		return false
	}
	if isDir(path) {
		exports, _ := export.Find(path)
		return exports != nil
	}
	codeAndBackups := []string{".go", ".js", ".ts", ".tsx", ".py", ".css", ".bak", ".orig"}
	return !strings.HasSuffix(name, "~") && !slices.Contains(codeAndBackups, filepath.Ext(name))
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
