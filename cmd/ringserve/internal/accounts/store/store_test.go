package store

import (
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/mariadbtest"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
)

var (
	//go:embed testdata/v1.sqlite.sql
	frozenSQLite string
	//go:embed testdata/v1.mysql.sql
	frozenMySQL string
)

// A database starts empty.
type database struct {
	*testing.T
	dsn    DSN
	frozen string
	exec   func(statements string)
}

var cases = map[string]func(database){
	"users": testUsers, "sessions": testSessions, "bounds": testSessionsAreBoundedAndCleaned, "together": testReplicasStartTogether,
	"frozen": testVersionOneOpens, "migration": testMigration,
}

func newSQLite(t *testing.T) database {
	path := filepath.Join(t.TempDir(), "a?b%20#.db")
	d := database{T: t, dsn: DSN(path), frozen: frozenSQLite}
	d.must(Source{File: path}.MakeFiles(-1))
	d.exec = func(statements string) {
		db := sql.OpenDB(sqliteFile(path))
		defer db.Close()
		_, err := db.Exec(statements)
		d.must(err)
	}
	return d
}

func TestSQLite(t *testing.T) {
	for name, body := range cases {
		t.Run(name, func(t *testing.T) { body(newSQLite(t)) })
	}
}

func TestMariaDB(t *testing.T) {
	server := mariadbtest.Start(t)
	for name, body := range cases {
		dsn := DSN(server.Create(name))
		t.Run(name, func(t *testing.T) {
			body(database{t, dsn, frozenMySQL, func(statements string) { server.Exec("USE " + name + ";\n" + statements) }})
		})
	}
}

func (d database) must(err error) {
	d.Helper()
	d.expect(err, nil)
}

func (d database) expect(err, want error) {
	d.Helper()
	if !errors.Is(err, want) {
		d.Fatalf("got error %v, want %v", err, want)
	}
}

func (d database) open() *Store {
	source, err := d.dsn.Parse()
	d.must(err)
	s, err := Open(source, slog.New(slog.DiscardHandler))
	d.must(err)
	d.Cleanup(s.Close)
	return s
}

func (d database) signIn(s *Store, name, hash string, life time.Duration) string {
	d.Helper()
	token, err := s.StartSession(name, hash, time.Now().Add(life))
	d.must(err)
	return token
}

func (d database) expectUser(s *Store, token, want string) {
	d.Helper()
	if got, err := s.SessionUser(token); got != want || err != nil {
		d.Errorf("the session is of %q, error %v; want %q", got, err, want)
	}
}

func (d database) expectNames(s *Store, want ...string) {
	d.Helper()
	if got, err := s.Names(); !slices.Equal(got, want) || err != nil {
		d.Errorf("the names are %q, error %v; want %q", got, err, want)
	}
}

func testUsers(d database) {
	s := d.open()
	for _, name := range []string{"ab", "a_b", "a.b", "1"} {
		d.must(s.Add(name, "first"))
	}
	d.expect(s.Add("ab", "second"), ErrTaken)
	d.expectNames(s, "1", "a.b", "a_b", "ab")
	d.must(s.SetPasswordHash("ab", "first"))
	d.must(s.SetPasswordHash("1", "second"))
	d.must(s.Remove("a.b"))
	d.expect(s.Remove("a.b"), ErrNoUser)
	d.expect(s.SetPasswordHash("a.b", "second"), ErrNoUser)
	for name, want := range map[string]string{"ab": "first", "1": "second", "a.b": ""} {
		if got, err := s.PasswordHash(name); got != want || err != nil {
			d.Errorf("%s has %q, error %v; want %q", name, got, err, want)
		}
	}
}

func testSessions(d database) {
	s := d.open()
	d.must(s.Add("ada", "old"))
	first, second := d.signIn(s, "ada", "old", time.Hour), d.signIn(s, "ada", "old", time.Hour)
	d.expectUser(s, tokenHash(first), "")
	d.must(s.EndSession(first))
	d.expectUser(s, first, "")
	d.expectUser(s, second, "ada")

	d.must(s.SetPasswordHash("ada", "new"))
	d.expectUser(s, second, "")
	_, err := s.StartSession("ada", "old", time.Now().Add(time.Hour))
	d.expect(err, ErrNoUser)

	third := d.signIn(s, "ada", "new", time.Hour)
	d.exec("DELETE FROM ringserve_users")
	d.expectUser(s, third, "")
	d.must(s.Add("ada", "another"))
	d.expectUser(s, third, "")
}

func testSessionsAreBoundedAndCleaned(d database) {
	s := d.open()
	d.must(s.Add("ada", "hash"))
	d.must(s.Add("bob", "hash"))
	d.expectUser(s, d.signIn(s, "bob", "hash", -time.Second), "")
	oldest := d.signIn(s, "ada", "hash", time.Minute)
	for range MaxSessions {
		d.expectUser(s, oldest, "ada")
		d.signIn(s, "ada", "hash", time.Hour)
	}
	d.expectUser(s, oldest, "")
	if n, err := s.value("SELECT count(*) FROM ringserve_sessions"); n != fmt.Sprint(MaxSessions) {
		d.Errorf("%s sessions are kept, error %v", n, err)
	}
}

func testReplicasStartTogether(d database) {
	var replicas sync.WaitGroup
	names := strings.Fields("a b c d e f")
	for _, name := range names {
		s := d.open()
		replicas.Go(func() {
			_, err := s.Connect()
			err = errors.Join(err, s.Add(name, "hash"))
			for i := 0; i < 5 && err == nil; i++ {
				_, err = s.StartSession(name, "hash", time.Now())
			}
			if err != nil {
				d.Error(err)
			}
		})
	}
	replicas.Wait()
	d.expectNames(d.open(), names...)
}

func testVersionOneOpens(d database) {
	d.exec(d.frozen)
	s := d.open()
	if hash, err := s.PasswordHash("ada"); !password.Matches(hash, "correct horse") {
		d.Errorf("the password does not match %q, error %v", hash, err)
	}
	d.expectUser(s, "FROZENTOKEN", "ada")
	d.must(s.Add("bob", "hash"))
	d.expectUser(s, d.signIn(s, "bob", "hash", time.Hour), "bob")
}

func testMigration(d database) {
	d.exec(d.frozen)
	known := migrations
	defer func() { migrations = known }()
	step := []string{"CREATE TABLE later (n INTEGER)"}
	migrations = append(slices.Clone(known), migration{step, step})
	d.expectNames(d.open(), "ada")
	d.exec("INSERT INTO later VALUES (1)")

	migrations = known
	older := d.open()
	if temporary, err := older.Connect(); temporary || !errors.Is(err, errNewer) || !strings.Contains(err.Error(), "upgrade ringserve") {
		d.Errorf("a newer schema gives %v, passing %v", err, temporary)
	}
	d.expect(older.Add("bob", "hash"), ErrUnavailable)
}

func TestRecoveryFromACrashKeepsTheJournal(t *testing.T) {
	live, crashed := newSQLite(t), newSQLite(t)
	s := live.open()
	live.must(s.Add("ada", "hash"))
	tx, err := s.db.Begin()
	live.must(err)
	_, err = tx.Exec("DELETE FROM ringserve_users; INSERT INTO ringserve_users VALUES ('half', zeroblob(2000000), 0)") // More than the cache holds.
	live.must(err)
	for _, suffix := range []string{"", "-journal"} {
		content, err := os.ReadFile(string(live.dsn) + suffix)
		live.must(errors.Join(err, os.WriteFile(string(crashed.dsn)+suffix, content, 0o600)))
	}
	live.must(tx.Rollback())

	crashed.expectNames(crashed.open(), "ada")
	_, err = os.Stat(string(crashed.dsn) + "-journal")
	crashed.must(err)
	crashed.must(crashed.open().Add("bob", "hash")) // The first store has released its lock.
}

func TestNames(t *testing.T) {
	for typed, want := range map[string]string{
		"Ada": "ada", "A.b+c@x-y_z": "a.b+c@x-y_z", strings.Repeat("a", 64): strings.Repeat("a", 64),
		strings.Repeat("a", 65): "", "": "", "ada ": "", "ada\n": "", "a:b": "", "-a": "", "\u212Aim": "", "(link)": "",
	} {
		if got, err := Name(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, error %v; want %q", typed, got, err, want)
		}
	}
}

func TestDSNsNeverShowTheirPassword(t *testing.T) {
	for dsn, valid := range map[DSN]bool{
		"mysql://u:hunter2@db/files": true, "mysql://u:hunter2@[::1]:3307/files?tls=true": true, "mysql://u:hunter2@/files?socket=/run/s": true,
		"mysql://u:hunter2@db": false, "mysql://u:1/hunter2@db/files": false, "mysql://u:a@b/hunter2@db/files": false,
		"mysql://u:hunter2%@db/files": false, "mysql://u:hunter2@db:99999/files": false, "mysql://u@db/files?password=hunter2": false,
		"mysql://u:hunter2@/files": false, "u:hunter2@tcp(db)/files": false, "mysql:/u:hunter2@db/files": false, "postgres://u:hunter2@db/files": false,
	} {
		source, err := dsn.Parse()
		shown := fmt.Sprint(dsn, err)
		if err == nil {
			shown += source.String()
		}
		if (err == nil) != valid || strings.Contains(shown, "hunter2") {
			t.Errorf("%q shows as %s", string(dsn), shown)
		}
	}
}
