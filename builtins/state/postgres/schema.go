package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/starhost-dev/starhost/builtins/state"
)

// schemaVersion is the version that createSchema creates. Every later version must keep the table starhost_schema.
const schemaVersion = 1

// createSchema is idempotent, and its advisory lock serializes replicas that start together. Names and keys are
// bytea because they may contain NUL and invalid UTF-8, and are indexed by their SHA-256 because they may be long.
const createSchema = `
	BEGIN ISOLATION LEVEL READ COMMITTED;
	SELECT pg_advisory_xact_lock(hashtext('starhost_schema'), 0);
	CREATE TABLE IF NOT EXISTS starhost_schema (version bigint PRIMARY KEY);
	CREATE TABLE IF NOT EXISTS starhost_scopes (
		id bytea PRIMARY KEY, project bytea NOT NULL, extension bytea NOT NULL,
		key_count bigint NOT NULL, last_sequence bigint NOT NULL, size bigint NOT NULL);
	CREATE TABLE IF NOT EXISTS starhost_entries (
		scope_id bytea, key_hash bytea, key bytea NOT NULL, sequence bigint NOT NULL, value bytea NOT NULL,
		PRIMARY KEY (scope_id, key_hash));
	INSERT INTO starhost_schema SELECT 1 WHERE NOT EXISTS (SELECT FROM starhost_schema);
	COMMIT`

// ensureSchema creates the tables if they are missing. A role that only uses existing tables needs no CREATE privilege.
func ensureSchema(ctx context.Context, conn *pgconn.PgConn) error {
	rows, err := runBatch(ctx, conn, newStatement("SELECT 1 WHERE to_regclass('starhost_schema') IS NULL"))
	if err != nil || len(rows) == 0 {
		return err
	}
	if err := conn.Exec(ctx, createSchema).Close(); err != nil {
		return fmt.Errorf("create the starhost_ tables: %w", err)
	}
	return nil
}

func checkSchemaVersion(version uint64) error {
	switch {
	case version > schemaVersion:
		return fmt.Errorf("%w: got schema version %d, expected %d; upgrade to read it", state.ErrNewerFormat, version, schemaVersion)
	case version == 0:
		return fmt.Errorf("%w: the table starhost_schema is empty", state.ErrCorrupt)
	}
	return nil
}
