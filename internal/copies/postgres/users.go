package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// Secrets Manager can rotate a secret between two users, whose names differ by _clone. It makes the
// second a member of the first, so both can use what the first owns, and only the second what it owns.
const isOtherUser = `(rolname || '_clone' = session_user OR rolname = session_user || '_clone')`

// actAsFirstUser has the second of two such users hand over what it made earlier, and make no more.
func (s *session) actAsFirstUser(ctx context.Context, tx pgx.Tx) error {
	var first string
	err := tx.QueryRow(ctx, `SELECT rolname FROM pg_roles JOIN pg_auth_members ON roleid = pg_roles.oid
		WHERE pg_get_userbyid(member) = session_user AND `+isOtherUser).Scan(&first)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	views, err := s.ourViews(ctx)
	if err != nil {
		return err
	}
	relations := []string{s.schema.Table, s.schema.Objects, s.schema.State, s.schema.Catalog}
	for _, view := range views {
		relations = append(relations, s.schema.Qualified(view))
	}
	// The schema comes first, because a table's new owner must be able to create in it.
	rows, _ := tx.Query(ctx, `SELECT object FROM (
			SELECT 1, 'SCHEMA ' || $1, nspowner FROM pg_namespace WHERE oid = to_regnamespace($1)
			UNION ALL SELECT 2, 'TABLE ' || name, relowner
				FROM unnest($2::text[]) AS name JOIN pg_class ON oid = to_regclass(name)
			UNION ALL SELECT 2, 'FUNCTION ' || $3, proowner FROM pg_proc WHERE oid = to_regproc($3)
		) AS ours (turn, object, owner) WHERE pg_get_userbyid(owner) = session_user ORDER BY turn`,
		s.schema.Schema, relations, s.schema.Timestamp)
	owned, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	statements := ""
	for _, object := range owned {
		statements += "ALTER " + object + " OWNER TO " + sql.Name(first) + ";"
	}
	_, err = tx.Exec(ctx, statements+"SET ROLE "+sql.Name(first))
	return err
}

// explainRefusal adds the remedy where the first user is kept out of what the second made. It cannot take that itself.
func (s *session) explainRefusal(ctx context.Context, refusal error) error {
	const insufficientPrivilege = "42501"
	if sqlState(refusal) != insufficientPrivilege {
		return refusal
	}
	var second, first string
	err := s.conn.QueryRow(ctx, `SELECT rolname, session_user
		FROM pg_roles JOIN pg_auth_members ON member = pg_roles.oid
		WHERE pg_get_userbyid(roleid) = session_user AND `+isOtherUser).Scan(&second, &first)
	if err != nil {
		return refusal
	}
	return fmt.Errorf("%w; if the secret's other user made it, rotate the secret once, or run: "+
		"REASSIGN OWNED BY %s TO %s", refusal, sql.Name(second), sql.Name(first))
}
