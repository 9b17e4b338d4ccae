package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/mariadbtest"
	"github.com/ringserve/ringserve/internal/testenv"
)

func TestAccountsInMariaDB(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	certificate := testenv.NewCertificate(t, "localhost")
	authority := f.write("db.crt", certificate.CertPEM)
	// With the first two options a connection would stay in one transaction, and miss revocations.
	db := mariadbtest.Start(t, "--autocommit=0", "--completion-type=CHAIN", "--ssl-cert="+authority, "--ssl-key="+f.write("db.key", certificate.KeyPEM))
	bySocket, byAddress := db.Create("files"), db.DSN("127.0.0.1", "files")
	jailed := []string{"--accounts", byAddress}
	if os.Geteuid() == 0 {
		jailed = append(jailed, "--chroot", "--user=65534")
	}
	one, other := f.protecting("--accounts", bySocket).serve(), newFixture(t, "epoll").protecting(jailed...).serve()
	f.user(byAddress, adaPassword, "add", "ada").succeed()
	session := one.signIn("ADA", adaPassword)
	f.protecting("--accounts", byAddress+"_not").expectError(1, "--accounts", "files:xxxxx@", "the database exists")

	t.Run("socket authentication", func(t *testing.T) {
		testenv.Root(t, "change user")
		db.Exec("CREATE USER nobody@localhost IDENTIFIED VIA unix_socket; GRANT ALL ON files.* TO nobody@localhost")
		for _, engine := range []string{"auto", "epoll"} {
			newFixture(t, engine).protecting("--accounts", "mysql://nobody@/files?socket="+db.Socket, "--user=nobody").serve().fetchPrivate(200, session)
		}
	})

	t.Run("replaced hosts file", func(t *testing.T) {
		testenv.Root(t, "mount a folder on /etc")
		for _, engine := range []string{"auto", "epoll"} {
			f := newFixture(t, engine)
			f.write("etc/nsswitch.conf", "hosts: files\n")
			f.write("etc/hosts", "127.0.0.1 other.test\n")
			p := f.protecting("--accounts", db.DSN("db.test", "files")).
				through("unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc && exec "$@"`, f.path("etc")).serve()
			p.fetchPrivate(503, session)
			f.must(os.Rename(f.write("etc/hosts.new", "127.0.0.1 db.test\n"), f.path("etc/hosts")))
			p.awaitPrivate(200, session)
		}
	})

	db.Signal(syscall.SIGSTOP)
	other.awaitPrivate(503, session) // Its threads do not all stop at once.
	other.dial().request("/", session).expect(200, "")
	db.Kill()
	late := f.protecting("--accounts", db.DSN("localhost", "files")+"?tls=true").with("SSL_CERT_FILE=" + authority).serve()
	replicas := []*process{one, other, late}
	for _, p := range replicas {
		p.awaitPrivate(503, session)
		p.awaitPrivate(503, basic("ada", adaPassword))
		p.postForm("login", loginForm("ada", adaPassword), 503)
		p.get("/ten", 200, ten)
		p.get("/", 200, "")
	}
	db.Restart()
	for _, p := range replicas {
		p.awaitPrivate(200, session)
		expectNoParts(t, p.stderr.String(), mariadbtest.Password, "db%2Fsecret")
	}
	f.expectRevocation(bySocket, other, one)
}

func TestAReloadTakesANewDatabasePassword(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	text := "accounts = 'mysql://files:first@/files?socket=" + f.path("down") + "'"
	p := f.controlled("--config", f.write("ringserve.toml", text))
	first := p.serving()
	f.ctl("reload")
	if p.serving() != first {
		t.Error("the same settings have started a new process")
	}
	f.write("ringserve.toml", strings.Replace(text, "first", "second", 1))
	f.ctl("reload")
	if p.serving() == first {
		t.Error("the old password is still in use")
	}
}
