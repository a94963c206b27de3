package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// grant is a right to a table or a view, or to one of its columns, that someone other than its owner has.
type grant struct {
	// Column is empty for the whole. Grantee is quoted, or PUBLIC.
	Privilege, Column, Grantee string
	Grantable                  bool
}

func grantsOn(ctx context.Context, tx pgx.Tx, relation string) ([]grant, error) {
	rows, _ := tx.Query(ctx, `SELECT privilege_type, name,
			CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, is_grantable
		FROM pg_class, LATERAL (
			SELECT '', relacl
			UNION ALL SELECT attname::text, attacl FROM pg_attribute WHERE attrelid = oid AND NOT attisdropped
		) AS lists (name, list), aclexplode(list)
		WHERE oid = to_regclass($1) AND grantee <> relowner`, relation)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[grant])
}

// restoreGrants leaves a table or a view that was made anew with the grants that it had, and no others.
func restoreGrants(ctx context.Context, tx pgx.Tx, relation string, before []grant) error {
	byDefault, err := grantsOn(ctx, tx, relation)
	if err != nil {
		return err
	}
	var columns []string
	const query = `SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass($1))`
	err = tx.QueryRow(ctx, query, relation).Scan(&columns)
	if err != nil {
		return err
	}
	var statements string
	for _, g := range byDefault {
		statements += "REVOKE ALL ON " + relation + " FROM " + g.Grantee + ";"
	}
	for _, g := range before {
		if g.Column == "" || slices.Contains(columns, g.Column) {
			statements += g.statement(relation)
		}
	}
	_, err = tx.Exec(ctx, statements)
	return err
}

func (g grant) statement(relation string) string {
	statement := "GRANT " + g.Privilege
	if g.Column != "" {
		statement += " (" + sql.Name(g.Column) + ")"
	}
	statement += " ON " + relation + " TO " + g.Grantee
	if g.Grantable {
		statement += " WITH GRANT OPTION"
	}
	return statement + ";"
}
