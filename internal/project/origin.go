package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// copyFolder is where a project keeps a tailrace that Go cannot fetch.
const copyFolder = "third_party/tailrace"

const schemaFile = "docs/pipeline.schema.json"

// origin is the tailrace that a new project is to use.
type origin struct {
	// Dir has its source.
	Dir string
	// Version is one that Go can fetch. Where there is none, whyCopied says why.
	Version   string
	whyCopied string
}

func findOrigin(ctx context.Context) (origin, error) {
	if version := releasedVersion(); version != "" {
		return fetch(ctx, version)
	}
	home, err := Home(ctx)
	if err != nil {
		return origin{}, err
	}
	commit, whyNot := pushedCommit(ctx, home)
	if commit == "" {
		return origin{Dir: home, whyCopied: whyNot}, nil
	}
	patient, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if fetched, err := fetch(patient, commit); err == nil {
		return fetched, nil
	}
	return origin{Dir: home, whyCopied: "is at a commit that Go cannot fetch as " + wiring.Module}, ctx.Err()
}

// pushedCommit returns the commit that a checkout is exactly, if a remote has it.
func pushedCommit(ctx context.Context, dir string) (commit, whyNot string) {
	commit, err := output(ctx, dir, "git", "rev-parse", "HEAD")
	if err != nil || !has(dir, ".git") {
		return "", "is not a git checkout"
	}
	if changes, err := output(ctx, dir, "git", "status", "--porcelain"); err != nil || changes != "" {
		return "", "has changes that are not committed"
	}
	// A clone of one tag has no remote branch.
	refs, _ := output(ctx, dir, "git", "for-each-ref", "--contains", commit, "refs/remotes", "refs/tags")
	if refs == "" {
		return "", "is at a commit that is not pushed"
	}
	return commit, ""
}

// fetch has Go download tailrace at a version or a commit.
func fetch(ctx context.Context, version string) (origin, error) {
	answer, err := output(ctx, os.TempDir(), "go", "mod", "download", "-json", wiring.Module+"@"+version)
	var fetched struct {
		origin
		Error string
	}
	if json.Unmarshal([]byte(answer), &fetched) == nil && fetched.Error != "" {
		err = fmt.Errorf("fetch tailrace %s: %s", version, fetched.Error)
	}
	return fetched.origin, err
}

// files returns those that a project takes from tailrace.
func (o origin) files() (map[string][]byte, error) {
	source := os.DirFS(o.Dir)
	files := map[string][]byte{}
	for _, name := range []string{"go.mod", "go.sum", schemaFile} {
		text, err := fs.ReadFile(source, name)
		if err != nil {
			return nil, err
		}
		files[path.Base(name)] = text
	}
	if o.Version == "" {
		if err := addCopy(files, source); err != nil {
			return nil, err
		}
	}
	var err error
	files["go.mod"], err = o.moduleFile(files["go.mod"])
	return files, err
}

// moduleFile starts from tailrace's own, so that the project has the versions that tailrace is tested with.
func (o origin) moduleFile(own []byte) ([]byte, error) {
	file, err := modfile.Parse("go.mod", own, nil)
	if err != nil {
		return nil, err
	}
	version := o.Version
	if version == "" {
		version = "v0.0.0"
		err = file.AddReplace(wiring.Module, "", "./"+copyFolder, "")
	}
	err = errors.Join(err, file.AddModuleStmt("app"), file.AddRequire(wiring.Module, version),
		file.AddTool(wiring.Module+"/cmd/tailrace"))
	if err != nil {
		return nil, err
	}
	return file.Format()
}

// addCopy takes what the library and the command need, and so none of the user's data or configs.
func addCopy(files map[string][]byte, source fs.FS) error {
	add := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || IsGenerated(entry.Name())):
			return fs.SkipDir
		case entry.IsDir(), strings.HasSuffix(name, "_test.go"):
			return nil
		}
		files[path.Join(copyFolder, name)], err = fs.ReadFile(source, name)
		return err
	}
	for _, root := range []string{
		"go.mod", "go.sum", "LICENSE", "cdk.json", schemaFile, "stack/main.go",
		"cmd", "constructs", "functions", "internal",
	} {
		if err := fs.WalkDir(source, root, add); err != nil {
			return err
		}
	}
	return nil
}

// sharing says what this machine has for getting tailrace that another may lack.
func (o origin) sharing(ctx context.Context) (string, error) {
	if o.Version == "" {
		return fmt.Sprintf("The source of this command %s, so the project has a copy of it\n"+
			"in %s. Commit that too, and the project builds on any machine.", o.whyCopied, copyFolder), nil
	}
	answer, err := output(ctx, os.TempDir(), "go", "env", "-json", "GOPROXY", "GONOPROXY", "GOSUMDB", "GONOSUMDB")
	if err != nil {
		return "", err
	}
	var env struct{ GoProxy, GoNoProxy, GoSumDB, GoNoSumDB string }
	if err := json.Unmarshal([]byte(answer), &env); err != nil {
		return "", err
	}
	var needs string
	switch {
	case env.GoProxy == "direct" || module.MatchPrefixPatterns(env.GoNoProxy, wiring.Module):
		needs = "access to its git repository, and GOPRIVATE=" + wiring.Module
	case env.GoSumDB == "off" || module.MatchPrefixPatterns(env.GoNoSumDB, wiring.Module):
		needs = "a GOPROXY that has it, as yours does"
	default: // the checksum database has vouched for it, so it is public
		return "", nil
	}
	return fmt.Sprintf("The project uses tailrace %s, which may not be public. To build it, a colleague needs\n"+
		"%s. Or run go mod vendor, and commit the result.", o.Version, needs), nil
}

// output runs a program and returns what it prints, even if it fails.
func output(ctx context.Context, dir, name string, args ...string) (string, error) {
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Stderr = &said
	cmd.WaitDelay = time.Second
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, bytes.TrimSpace(said.Bytes()))
	}
	return string(bytes.TrimSpace(printed)), err
}
