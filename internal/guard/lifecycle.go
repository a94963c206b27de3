package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// harmfulRules names the bucket's lifecycle rules that expire or archive the lines, the tables or the state.
func (s store) harmfulRules(ctx context.Context) (ids []string, _ error) {
	if os.Getenv(wiring.EnvCheckLifecycle) == "" {
		return nil, nil
	}
	expiries, err := s.client.Expiries(ctx, s.bucket)
	if errors.Is(err, fs.ErrPermission) { // as another account's bucket may answer
		slog.WarnContext(ctx, "the bucket's policy keeps its lifecycle rules from being checked")
		return nil, nil
	}
	for _, expiry := range expiries {
		reaches := func(folder string) bool { return expiry.Reaches(s.prefix + folder) }
		if slices.ContainsFunc([]string{wiring.LakeData, wiring.LakeTables, wiring.LakeState}, reaches) {
			ids = append(ids, expiry.ID)
		}
	}
	return ids, err
}

// refuseHarmfulRules is for a first deployment only. Refusing an update would fail its rollback too.
func (s store) refuseHarmfulRules(ctx context.Context) error {
	ids, err := s.harmfulRules(ctx)
	if len(ids) == 0 {
		return err
	}
	return fmt.Errorf("the lifecycle rule %s of the bucket %s expires or archives the lake, so items that have not "+
		"changed lately would vanish from SQL; limit it to another prefix", strings.Join(ids, ", "), s.bucket)
}
