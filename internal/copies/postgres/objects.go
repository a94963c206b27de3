package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/lake"
)

// progress is how far an object has got.
type progress struct {
	key, etag string
	// lines is the number of the last one that is stored.
	lines int
	// finished says that there is no more to do. failure says why some lines are not stored.
	finished bool
	failure  string
}

func (s *session) progressOf(ctx context.Context, key, etag string) (p progress, err error) {
	p = progress{key: key, etag: etag}
	query := `SELECT lines, finished, coalesce(error, '') FROM ` + s.schema.Objects + ` WHERE key = $1 AND etag = $2`
	err = s.conn.QueryRow(ctx, query, key, etag).Scan(&p.lines, &p.finished, &p.failure)
	if errors.Is(err, pgx.ErrNoRows) {
		return p, nil
	}
	return p, err
}

// record stores progress. Of two calls at work on one object, the slower may set it back, which costs only time.
func (s *session) record(ctx context.Context, p progress) error {
	_, err := s.conn.Exec(ctx, `INSERT INTO `+s.schema.Objects+` (key, etag, lines, finished, error)
		VALUES ($1, $2, $3, $4, nullif($5, ''))
		ON CONFLICT (key) DO UPDATE
		SET etag = excluded.etag, lines = excluded.lines, finished = excluded.finished, error = excluded.error`,
		p.key, p.etag, p.lines, p.finished, p.failure)
	return err
}

func (s *session) Missing(ctx context.Context, objects []lake.Object) ([]lake.Object, error) {
	keys := make([]string, len(objects))
	for i, object := range objects {
		keys[i] = object.Key
	}
	rows, _ := s.conn.Query(ctx, `SELECT key, etag FROM `+s.schema.Objects+` WHERE finished AND key = ANY ($1)`, keys)
	etags := map[string]string{}
	var key, etag string
	_, err := pgx.ForEachRow(rows, []any{&key, &etag}, func() error {
		etags[key] = etag
		return nil
	})
	return slices.DeleteFunc(slices.Clone(objects), func(object lake.Object) bool {
		etag, recorded := etags[object.Key]
		return recorded && etag == object.ETag
	}), err
}

func (s *session) Swept(ctx context.Context) (key string, err error) {
	if err := s.rewindSweep(ctx, s.retryUntil); err != nil {
		return "", err
	}
	err = s.conn.QueryRow(ctx, `SELECT swept FROM `+s.schema.State).Scan(&key)
	return key, err
}

// SetSwept keeps the records of unreadable objects, for the user to look up.
func (s *session) SetSwept(ctx context.Context, key string) error {
	_, err := s.conn.Exec(ctx, `WITH moved AS (UPDATE `+s.schema.State+` SET swept = $1 WHERE swept < $1)
		DELETE FROM `+s.schema.Objects+` WHERE key <= $1 AND finished AND error IS NULL`, key)
	return err
}
