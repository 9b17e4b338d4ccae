package store

import (
	"context"
	"database/sql/driver"
	"net/url"

	"modernc.org/sqlite"
)

// sqliteSetup keeps SQLite from ever deleting its journal, which a confined server could not
// make again. Setting the journal mode reads the database, and after a crash that rolls the
// journal back and deletes it, except in exclusive mode. The last read lets go of the lock.
const sqliteSetup = `
	PRAGMA busy_timeout = 4000;
	PRAGMA trusted_schema = OFF;
	PRAGMA temp_store = MEMORY;
	PRAGMA locking_mode = EXCLUSIVE;
	PRAGMA journal_mode = TRUNCATE;
	PRAGMA locking_mode = NORMAL;
	PRAGMA secure_delete = ON;
	PRAGMA cache_size = -256;
	SELECT count(*) FROM sqlite_master`

// sqliteFile is a driver.Connector.
type sqliteFile string

func (sqliteFile) Driver() driver.Driver { return &sqlite.Driver{} }

func (f sqliteFile) Connect(ctx context.Context) (driver.Conn, error) {
	// With POSIX locks, a request that made the server open and close the file would unlock it.
	_, _ = sqlite.OFDLocking(true)
	name := url.URL{Scheme: "file", Path: string(f), RawQuery: "mode=rw&_txlock=immediate"}
	conn, err := f.Driver().Open(name.String())
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, sqliteSetup, nil); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
