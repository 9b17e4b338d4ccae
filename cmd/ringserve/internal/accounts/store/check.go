package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Check returns what would keep a server from starting on the database, and only reads.
// A database that is missing, empty, busy or down is no error.
func (s *Store) Check() error {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	version, err := s.readVersion(ctx)
	switch {
	case version > len(migrations):
		return fmt.Errorf("--accounts: cannot use %v: %w to schema version %d, and this one knows %d; upgrade ringserve", s.source, errNewer, version, len(migrations))
	case denied(err):
		return fmt.Errorf("--accounts: cannot use %v: %w; check the password, that the database exists, and the user's rights in it", s.source, err)
	case damaged(err):
		return fmt.Errorf("--accounts: cannot use %v: %w; check that the file is whole", s.source, err)
	}
	return nil
}

func (s *Store) readVersion(ctx context.Context) (int, error) {
	db := s.db
	if s.source.File != "" {
		name := url.URL{Scheme: "file", Path: s.source.File, RawQuery: "mode=ro&_pragma=trusted_schema(off)"}
		readOnly, err := sql.Open("sqlite", name.String())
		if err != nil {
			return 0, err
		}
		defer readOnly.Close()
		db = readOnly
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return schemaVersion(ctx, conn)
}

func damaged(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	const primaryCode = 0xff
	return ok && (failure.Code()&primaryCode == sqlite3.SQLITE_CORRUPT || failure.Code()&primaryCode == sqlite3.SQLITE_NOTADB)
}
