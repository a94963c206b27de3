// Package project finds the CDK app that the command is to run, and starts new ones.
package project

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tailrace-dev/tailrace/internal/local/assembly"
	"github.com/tailrace-dev/tailrace/internal/project/configfile"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// Home returns the source that this command was built from, which has the default app.
func Home(ctx context.Context) (string, error) {
	if version := releasedVersion(); version != "" {
		fetched, err := fetch(ctx, version)
		return fetched.Dir, err
	}
	_, file, _, _ := runtime.Caller(0)
	home := filepath.Join(file, "..", "..", "..")
	if !filepath.IsAbs(home) { // go build -trimpath leaves no path, so ask the module that we are in
		home, _ = output(ctx, ".", "go", "list", "-m", "-f", "{{.Dir}}", wiring.Module)
	}
	if home == "" || !has(home, "cdk.json") {
		return "", errors.New("the checkout that this command was built from cannot be found; install it again")
	}
	return home, nil
}

// Here returns the app that the working directory belongs to, which is that of the nearest cdk.json at
// or above it. It has no command unless that folder is a Go module that uses tailrace.
func Here() (assembly.App, error) {
	for folder := range upwards(".") {
		if has(folder, "cdk.json") {
			return In(folder)
		}
	}
	return In(".")
}

// In is [Here] for exactly one folder.
func In(dir string) (assembly.App, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return assembly.App{}, err
	}
	return appIn(dir)
}

func appIn(dir string) (assembly.App, error) {
	app, err := read(dir)
	if module, _ := os.ReadFile(filepath.Join(dir, "go.mod")); !bytes.Contains(module, []byte(wiring.Module)) {
		app.Command = ""
	}
	return app, err
}

// Default returns the app that comes with the command.
func Default(ctx context.Context) (assembly.App, error) {
	home, err := Home(ctx)
	if err != nil {
		return assembly.App{}, err
	}
	return read(home)
}

func read(dir string) (app assembly.App, err error) {
	if err := configfile.ReadJSON(filepath.Join(dir, "cdk.json"), &app); err != nil {
		return app, err
	}
	app.Dir = dir
	app.Context, err = configfile.StoredContext(dir)
	return app, err
}
