package project

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/local/assembly"
	"github.com/tailrace-dev/tailrace/internal/project/configfile"
)

// ErrUnknownConfig reports an app whose config cannot be told without running it.
var ErrUnknownConfig = errors.New("cannot tell which config the app reads")

// ConfigFile returns the file that an app's code gives to LoadProps, or "" if it calls none. Unless the
// code's name for it is absolute, it is a path from the working directory.
func ConfigFile(app assembly.App) (string, error) {
	named, err := namedFiles(sourceFolder(app))
	switch {
	case err != nil || len(named) == 0:
		return "", err
	case len(named) > 1:
		return "", fmt.Errorf("%w: its code names %s", ErrUnknownConfig, strings.Join(named, " and "))
	}
	return fromHere(app.Dir, named[0]), configfile.Check(named[0], configfile.Stored(app.Context))
}

// fromHere returns a short path to a file that is named from dir.
func fromHere(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, dir); err == nil {
		dir = relative
	}
	return filepath.Join(dir, file)
}

// sourceFolder is the package that the app's command runs, or else the whole project.
func sourceFolder(app assembly.App) string {
	_, arguments, _ := strings.Cut(app.Command, "go run ")
	for argument := range strings.FieldsSeq(arguments) {
		if strings.HasSuffix(argument, ".go") {
			argument = filepath.Dir(argument)
		}
		if info, err := os.Stat(filepath.Join(app.Dir, argument)); err == nil && info.IsDir() {
			return filepath.Join(app.Dir, argument)
		}
	}
	return app.Dir
}

// namedFiles returns the files in the calls of LoadProps at or below a folder.
func namedFiles(root string) (named []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && holdsNoSource(path):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		files, err := namedIn(path)
		named = append(named, files...)
		return err
	})
	slices.Sort(named)
	return slices.Compact(named), err
}

// holdsNoSource reports whether a folder has none of the app's own code. Another module, such as the
// project's copy of tailrace, has none.
func holdsNoSource(dir string) bool {
	name := filepath.Base(dir)
	return IsGenerated(name) || name == "testdata" || has(dir, "go.mod")
}

// IsGenerated reports whether a folder of that name holds what tools have made or fetched.
func IsGenerated(folder string) bool {
	return strings.HasPrefix(folder, ".") || strings.HasSuffix(folder, ".out") ||
		folder == "vendor" || folder == "node_modules"
}

func namedIn(path string) (named []string, err error) {
	source, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnknownConfig, err)
	}
	for node := range ast.Preorder(source) {
		call, ok := node.(*ast.CallExpr)
		if !ok || !isLoadProps(call) {
			continue
		}
		literal, ok := call.Args[1].(*ast.BasicLit)
		if !ok {
			return nil, fmt.Errorf("%w: %s computes the file's name", ErrUnknownConfig, filepath.Base(path))
		}
		file, err := strconv.Unquote(literal.Value)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnknownConfig, err)
		}
		named = append(named, file)
	}
	return named, nil
}

func isLoadProps(call *ast.CallExpr) bool {
	function, ok := call.Fun.(*ast.SelectorExpr)
	return ok && function.Sel.Name == "LoadProps" && len(call.Args) == 2
}
