package main

import (
	"database/sql"
	"os"
	"testing"

	_ "modernc.org/sqlite"
)

func (f *fixture) openDatabase(path string) *sql.DB {
	f.t.Helper()
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(TRUNCATE)")
	f.must(err)
	db.SetMaxOpenConns(1)
	f.t.Cleanup(func() { db.Close() })
	return db
}

// lockDatabase begins a transaction of the given kind in a SQLite file.
func (f *fixture) lockDatabase(path, kind string) (unlock func()) {
	f.t.Helper()
	db := f.openDatabase(path)
	_, err := db.Exec("BEGIN " + kind)
	f.must(err)
	return func() { f.must(db.Close()) }
}

func TestAFailedSignInLeavesReadersAlone(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		dsn := f.withAda("users.db")
		p := f.protecting("--accounts", dsn).serve()
		session := p.signIn("ada", adaPassword)
		_, err := f.openDatabase(dsn).Exec("CREATE TRIGGER full BEFORE INSERT ON ringserve_sessions BEGIN SELECT RAISE(FAIL, 'the disk is full'); END")
		f.must(err)
		p.postForm("login", loginForm("ada", adaPassword), 503)
		p.fetchPrivate(200, session)
	})
}

func TestADatabaseWithoutUsersIsReported(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const hint = "ringserve user add NAME --accounts "
		typo := f.path("usres.db")
		checked := f.program(binary, "root", "check", "--accounts", typo, "--protect=/ten").start().expectExit(0)
		expectParts(t, checked.stderr.String(), "no users", hint+typo)
		for range 2 { // The second start finds the file that the first has made.
			p := f.protecting("--accounts", typo).serve()
			p.stderr.await(t, hint+typo)
			p.stop()
		}
		expectParts(t, f.user(typo, "", "list").start().expectExit(0).stderr.String(), "no users")

		added := f.user(f.path("users.db"), adaPassword, "add", "ada").start().expectExit(0)
		expectParts(t, added.stderr.String(), "made a new database", f.path("users.db"))
		p := f.protecting("--accounts", f.path("users.db")).serve()
		p.stop()
		expectNoParts(t, p.stderr.String(), "no users")
	})
}

func TestARestartWithoutTheSecretOrTheDatabase(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		dsn, link, ada := f.withAda("state/users.db"), f.signed("/private/file"), basic("ada", adaPassword)
		p := f.protecting("--accounts", dsn, "--secret-file", f.path("secret")).serve()
		restart := func() {
			p.killServing()
			p.get("/ten", 200, ten)
		}

		unlock := f.lockDatabase(dsn, "EXCLUSIVE")
		restart()
		p.get(link, 200, guarded)
		p.fetchPrivate(401)
		unlock()
		p.awaitPrivate(200, ada)

		f.must(os.Remove(f.path("secret")))
		restart()
		p.get(link, 503, "")
		p.fetchPrivate(401)
		p.fetchPrivate(200, ada)
		p.stderr.await(t, "--secret-file")

		f.write("secret", linkSecret)
		p.awaitAnswer(link, 200, guarded)

		f.must(os.Rename(f.path("state"), f.path("moved")))
		restart()
		p.get(link, 200, guarded)
		p.fetchPrivate(503, ada)

		f.write("state/users.db", "this is no database")
		restart()
		p.fetchPrivate(503, ada)
		p.postForm("login", loginForm("ada", adaPassword), 503)

		f.must(os.Rename(f.path("moved/users.db"), dsn))
		p.awaitPrivate(200, ada)
	})
}
