package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
)

// A migration holds the statements that lead to a schema version. MySQL commits each statement
// separately, so they must be safe to run again.
type migration struct{ sqlite, mysql []string }

// migrations[n] leads from version n to the next. Add to the end, and never change one.
var migrations = []migration{{
	sqlite: []string{
		`CREATE TABLE ringserve_users (name TEXT NOT NULL PRIMARY KEY, password_hash TEXT NOT NULL, created BIGINT NOT NULL)`,
		`CREATE TABLE ringserve_sessions (token_hash TEXT NOT NULL PRIMARY KEY, name TEXT NOT NULL, expires BIGINT NOT NULL)`,
		`CREATE INDEX ringserve_sessions_name ON ringserve_sessions (name)`,
		`CREATE INDEX ringserve_sessions_expires ON ringserve_sessions (expires)`,
	},
	mysql: []string{
		`CREATE TABLE IF NOT EXISTS ringserve_users (
			name VARCHAR(64) NOT NULL PRIMARY KEY, password_hash VARCHAR(255) NOT NULL, created BIGINT NOT NULL
		) ENGINE InnoDB CHARACTER SET ascii COLLATE ascii_bin`,
		`CREATE TABLE IF NOT EXISTS ringserve_sessions (
			token_hash CHAR(64) NOT NULL PRIMARY KEY, name VARCHAR(64) NOT NULL, expires BIGINT NOT NULL, INDEX (name), INDEX (expires)
		) ENGINE InnoDB CHARACTER SET ascii COLLATE ascii_bin`,
	},
}}

var errNewer = errors.New("a newer ringserve has changed it")

func (s *Store) migrate(ctx context.Context) error {
	if s.migrated.Load() {
		return nil
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// If the schema is up to date, neither a lock nor the privilege to create tables is needed.
	if version, err := schemaVersion(ctx, conn); err != nil || version != len(migrations) {
		// Closing the connection releases the lock, and rolls back whatever a failure has left open.
		defer conn.Raw(func(any) error { return driver.ErrBadConn }) //nolint:errcheck // It returns that error.
		if err := s.upgrade(ctx, conn); err != nil {
			return err
		}
	}
	s.migrated.Store(true)
	return nil
}

func schemaVersion(ctx context.Context, conn *sql.Conn) (version int, err error) {
	err = conn.QueryRowContext(ctx, `SELECT COALESCE(MAX(version), 0) FROM ringserve_schema`).Scan(&version)
	return version, err
}

func (s *Store) upgrade(ctx context.Context, conn *sql.Conn) error {
	if err := s.lockSchema(ctx, conn); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS ringserve_schema (version INTEGER NOT NULL PRIMARY KEY)`); err != nil {
		return err
	}
	version, err := schemaVersion(ctx, conn)
	if err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("%w to schema version %d, and this one knows %d", errNewer, version, len(migrations))
	}
	var queries []string
	for version = max(version, 0); version < len(migrations); version++ {
		steps := migrations[version].mysql
		if s.source.File != "" {
			steps = migrations[version].sqlite
		}
		queries = append(append(queries, steps...), fmt.Sprintf(`INSERT INTO ringserve_schema VALUES (%d)`, version+1))
	}
	for _, query := range append(queries, `COMMIT`) {
		if _, err := conn.ExecContext(ctx, query); err != nil {
			return err
		}
	}
	return nil
}

// lockSchema makes replicas that start together take turns.
func (s *Store) lockSchema(ctx context.Context, conn *sql.Conn) error {
	if s.source.File != "" {
		_, err := conn.ExecContext(ctx, `BEGIN IMMEDIATE`)
		return err
	}
	var locked bool
	err := conn.QueryRowContext(ctx, `SELECT GET_LOCK('ringserve_schema', 60)`).Scan(&locked)
	if err == nil && !locked {
		return errors.New("another server is changing the schema")
	}
	return err
}
