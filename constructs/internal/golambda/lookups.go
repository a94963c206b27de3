package golambda

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/chain/lookup"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// stageLookups copies the lookups' files to a function that runs the steps, and returns its chain. Each
// copy is named after its contents, which are thereby in the settings and so in the asset's hash.
func stageLookups(dir string, settings wiring.Settings) (config.Chain, error) {
	var errs []error
	copies := map[string]string{}
	chain := settings.Chain.WithLookupFiles(dir, func(l config.Lookup) string {
		path := l.Path()
		if !settings.RunsSteps() {
			return filepath.Base(path)
		}
		// A file that is missing or too large fails the chain's check, which says why.
		if _, err := lookup.Open(path); err != nil {
			return filepath.Base(path)
		}
		if copies[path] == "" {
			data, err := os.ReadFile(path)
			copies[path] = fmt.Sprintf("%x-%s", sha256.Sum256(data), filepath.Base(path))
			errs = append(errs, err, write(filepath.Join(dir, copies[path]), data, 0o644))
		}
		return copies[path]
	})
	return chain, errors.Join(errs...)
}
