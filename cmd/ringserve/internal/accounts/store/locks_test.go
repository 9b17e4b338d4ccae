package store

import (
	"database/sql"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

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

func TestOnlyARealWriteCountsAsRecovery(t *testing.T) {
	d := newSQLite(t)
	var log strings.Builder
	s := d.open()
	s.writes.log = slog.New(slog.NewTextHandler(&log, nil))
	d.must(s.Add("ada", "hash"))
	d.exec("CREATE TRIGGER full BEFORE INSERT ON ringserve_sessions BEGIN SELECT RAISE(FAIL, 'the disk is full'); END")
	signIn := func() error {
		s.writes.retry = time.Time{}
		_, err := s.StartSession("ada", "hash", time.Now().Add(time.Hour))
		return err
	}
	d.expect(signIn(), ErrUnavailable)
	d.expect(signIn(), ErrUnavailable)
	d.exec("DROP TRIGGER full")
	d.must(signIn())
	if strings.Count(log.String(), s.writes.failMessage) != 1 || strings.Count(log.String(), s.writes.recoverMessage) != 1 {
		t.Errorf("the log is\n%s", &log)
	}
}
