package store

import (
	"database/sql"
	"sync"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestWritersThatWaitLeaveConnectionsForReaders(t *testing.T) {
	d := newSQLite(t)
	s := d.open()
	d.must(s.Add("ada", "hash"))
	other := sql.OpenDB(sqliteFile(d.dsn))
	defer other.Close()
	lock, err := other.Begin()
	d.must(err)

	var writers sync.WaitGroup
	for range 4 * poolSize {
		writers.Go(func() { _ = s.Remove("bob") })
	}
	testenv.Eventually(t, "writers wait for the lock", func() bool { return s.db.Stats().InUse >= 2 })
	for range 20 {
		d.expectNames(s, "ada")
	}
	d.must(lock.Rollback())
	writers.Wait()
}
