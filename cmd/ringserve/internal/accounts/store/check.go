package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"github.com/go-sql-driver/mysql"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var errNoMySQLTable = &mysql.MySQLError{Number: 1146}

// Check returns what would keep a server from starting on the database, and only reads. A database
// that is missing, busy or down is no error. It also reports one that certainly has no users.
func (s *Store) Check() (noUsers bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	version, err := s.readOnly(ctx)
	switch {
	case version > len(migrations):
		return false, fmt.Errorf("--accounts: cannot use %v: %w to schema version %d, and this one knows %d; upgrade ringserve", s.source, errNewer, version, len(migrations))
	case denied(err):
		return false, fmt.Errorf("--accounts: cannot use %v: %w; %s", s.source, err, deniedRemedy)
	case damaged(err):
		return false, fmt.Errorf("--accounts: cannot use %v: %w; check that the file is whole", s.source, err)
	}
	return errors.Is(err, sql.ErrNoRows) || errors.Is(err, errNoMySQLTable), nil
}

// PeekNames is Names without a migration, so it only reads.
func (s *Store) PeekNames() (names []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	err = s.withReadOnly(ctx, func(conn *sql.Conn) (err error) {
		names, err = scanColumn(conn.QueryContext(ctx, `SELECT name FROM ringserve_users`))
		return err
	})
	return names, err
}

// readOnly reads the schema's version and then one user, without a migration. If there is no
// user, the error is sql.ErrNoRows.
func (s *Store) readOnly(ctx context.Context) (version int, err error) {
	err = s.withReadOnly(ctx, func(conn *sql.Conn) (err error) {
		version, err = schemaVersion(ctx, conn)
		if err != nil {
			return err
		}
		return conn.QueryRowContext(ctx, `SELECT name FROM ringserve_users LIMIT 1`).Scan(new(string))
	})
	return version, err
}

// withReadOnly calls read with a connection that makes no file.
func (s *Store) withReadOnly(ctx context.Context, read func(*sql.Conn) error) (err error) {
	db := s.db
	if s.source.File != "" {
		name := url.URL{Scheme: "file", Path: s.source.File, RawQuery: "mode=ro&_pragma=trusted_schema(off)"}
		db, err = sql.Open("sqlite", name.String())
		if err != nil {
			return err
		}
		defer db.Close()
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return read(conn)
}

func damaged(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	const primaryCode = 0xff
	return ok && (failure.Code()&primaryCode == sqlite3.SQLITE_CORRUPT || failure.Code()&primaryCode == sqlite3.SQLITE_NOTADB)
}
