package project

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
)

// DefaultConfig is the name of a config that nothing names otherwise.
const DefaultConfig = "pipeline.yaml"

// ConfigFor returns the config nearest above a folder, or else the working directory's, or "".
func ConfigFor(dir string) (string, error) {
	for folder := range upwards(dir) {
		if file, err := configIn(folder); file != "" || err != nil {
			return file, err
		}
	}
	return configIn(".")
}

// LoneConfig returns the working directory's [DefaultConfig] if no app there says which to read, or "".
func LoneConfig() string {
	if has(".", "cdk.json") || !has(".", DefaultConfig) {
		return ""
	}
	return DefaultConfig
}

// configIn prefers the file that the folder's app reads, since that is the one which is deployed.
func configIn(dir string) (file string, err error) {
	app, err := appIn(dir)
	if err == nil && app.Command != "" {
		file, err = ConfigFile(app)
	}
	unknown := errors.Is(err, ErrUnknownConfig)
	switch {
	case err != nil && !unknown:
		return "", err
	case file != "":
		return file, nil
	case has(dir, DefaultConfig):
		return filepath.Join(dir, DefaultConfig), nil
	case unknown:
		return "", fmt.Errorf("%w; name one with --config", err)
	}
	return "", nil
}

// Root returns where the app runs that a folder belongs to, or else the working directory.
func Root(dir string) string {
	for folder := range upwards(dir) {
		if has(folder, "cdk.json") || has(folder, "go.mod") {
			return folder
		}
	}
	return "."
}

// upwards yields a folder and those above it, as far as the root of its app or repository. They are
// as relative as it is.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && !has(dir, "cdk.json") && !has(dir, ".git") {
			if full, err := filepath.Abs(dir); err != nil || full == filepath.Dir(full) {
				return
			}
			dir = filepath.Join(dir, "..")
		}
	}
}

func has(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
