package project

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tailrace-dev/tailrace/internal/wiring"
)

//go:embed all:template
var template embed.FS

// Init writes a small CDK project in dir. It overwrites nothing.
func Init(ctx context.Context, dir string) error {
	home, err := Home(ctx)
	if err != nil {
		return err
	}
	files, err := projectFiles(home)
	if err != nil {
		return err
	}
	for name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s is there already; give a new or empty folder", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
			return err
		}
	}
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir = dir
	if said, err := tidy.CombinedOutput(); err != nil {
		return fmt.Errorf("go mod tidy in %s: %w\n%s", dir, err, bytes.TrimSpace(said))
	}
	return nil
}

func projectFiles(home string) (map[string][]byte, error) {
	files := map[string][]byte{}
	var errs []error
	add := func(name string, from fs.FS, path string) {
		text, err := fs.ReadFile(from, path)
		files[name], errs = text, append(errs, err)
	}
	entries, _ := template.ReadDir("template")
	for _, entry := range entries {
		add(strings.TrimSuffix(entry.Name(), ".txt"), template, "template/"+entry.Name())
	}
	for _, path := range []string{"go.mod", "go.sum", "stack/pipeline.yaml", "docs/pipeline.schema.json"} {
		add(filepath.Base(path), os.DirFS(home), path)
	}
	files["pipeline.yaml"] = bytes.Replace(files["pipeline.yaml"], []byte("$schema=../docs/"), []byte("$schema="), 1)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	// The project starts from the versions that tailrace is tested with.
	module, err := modfile.Parse("go.mod", files["go.mod"], nil)
	if err != nil {
		return nil, err
	}
	version := releasedVersion()
	if version == "" {
		version, err = "v0.0.0", module.AddReplace(wiring.Module, "", home, "")
	}
	if err := errors.Join(err, module.AddModuleStmt("app"), module.AddRequire(wiring.Module, version)); err != nil {
		return nil, err
	}
	files["go.mod"], err = module.Format()
	return files, err
}
