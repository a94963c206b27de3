package wiring

import (
	"os"
	"path/filepath"
)

// ConfigParameter is the stack's parameter that holds the [ConfigName] of the file that it is deployed from.
const ConfigParameter = "ConfigFile"

// ConfigName is the same for one config file on every machine and from every working directory. It is the
// file's path from the nearest cdk.json above it or, outside any project, its last element.
func ConfigName(file string) string {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	name := filepath.Base(file)
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cdk.json")); err == nil {
			return name
		}
		name = filepath.Base(dir) + "/" + name
	}
	return filepath.Base(file)
}
