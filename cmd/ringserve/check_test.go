package main

import (
	"database/sql"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/mariadbtest"
	"github.com/ringserve/ringserve/internal/testenv"
)

// snapshot describes every file in the fixture, so that any change shows.
func (f *fixture) snapshot() string {
	var text strings.Builder
	_ = filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); err == nil {
			fmt.Fprintln(&text, path, info.Mode(), info.Size(), info.ModTime(), info.Sys().(*syscall.Stat_t).Uid)
		}
		return nil
	})
	return text.String()
}

// expectCheckLikeStart requires that check refuses the flags without changing anything, and that a start fails too.
func (f *fixture) expectCheckLikeStart(flags, want string, prepare func(*process) *process) {
	f.t.Helper()
	before := f.snapshot()
	prepare(f.ringserve(strings.Fields("check "+flags)...)).expectError(exitFailure, want)
	if after := f.snapshot(); after != before {
		f.t.Errorf("check %s changed\n%s\nto\n%s", flags, before, after)
	}
	prepare(f.ringserve(strings.Fields(flags)...)).start().expectExit(exitFailure)
}

func unchanged(p *process) *process { return p }

func TestCheckRefusesWhatWouldNotStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	_, certificate := f.issue("a.test")
	withCertificate := strings.Join(certificate, " ")
	f.relink("root/link", "ten")
	f.relink("root/dangling", "missing/log")
	f.write("root/notes", "precious")
	f.write("programs/hello", "")
	f.write("damaged.db", "SQLite format 3\x00"+strings.Repeat("x", 4096))
	newer, err := sql.Open("sqlite", f.withAda("newer.db"))
	f.must(err)
	_, err = newer.Exec("INSERT INTO ringserve_schema VALUES (99)")
	f.must(err)
	f.must(newer.Close())
	port := fmt.Sprint(testenv.FreePort(t, "127.0.0.1").Port())

	for flags, want := range map[string]string{
		"--access-log=missing/log":               "--access-log: cannot open missing/log: no such file",
		"--access-log=dangling":                  "--access-log: cannot open dangling: no such file",
		"--error-log=.":                          "--error-log: cannot open .: is a directory",
		"--pid-file=missing/pid":                 "--pid-file: cannot use missing/pid: no such file",
		"--pid-file=notes":                       "something other than a process id",
		"--pid-file=link":                        "it is a link",
		"--control=missing/control":              "--control: cannot listen on missing/control: no such file",
		"--control=notes":                        "is not a socket",
		"--control=" + strings.Repeat("a", 108):  "too long",
		"--listen=unix:missing/socket":           "--listen: cannot listen on unix:missing/socket: no such file",
		"--control=s --admin=unix:./s":           "collides with --control s",
		"--listen=192.0.2.1:0":                   "an address of this machine",
		"--port=PORT --admin=localhost:PORT":     "--admin: localhost:PORT collides with --listen 127.0.0.1:PORT",
		"--listen=127.0.0.1:PORT --listen=:PORT": "collides",
		"--listen=0.0.0.0:PORT --listen-tls=127.0.0.1:PORT " + withCertificate:         "collides",
		"--listen=127.0.0.1:0 --listen-tls=unix:s --redirect-https " + withCertificate: "no TLS listener on a TCP port",
		"--digests --digest-file=missing/digests":                                      "--digest-file: cannot open missing/digests: no such file",
		"--digests --digest-file=link":                                                 "not a link",
		"--digests --digest-file=notes":                                                "is not a file of digests",
		"--protect=/ --accounts=../damaged.db":                                         "check that the file is whole",
		"--protect=/ --accounts=../newer.db":                                           "schema version 99",
		"--ring-features=+nonsense":                                                    "nonsense",
		"--engine=epoll --body=zerocopy":                                               "needs io_uring",
	} {
		f.expectCheckLikeStart(strings.ReplaceAll(flags, "PORT", port), strings.ReplaceAll(want, "PORT", port), unchanged)
	}
	f.expectCheckLikeStart("--cgi=/bin=../programs", "temporary folder", func(p *process) *process { return p.with("TMPDIR=" + f.path("missing")) })
}

func TestCheckKnowsWhatTheUserMayDo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.must(os.Mkdir(f.path("fixed"), 0o555))
	for flags, want := range map[string]string{
		"--access-log=../fixed/log":                "permission denied",
		"--pid-file=../fixed/pid":                  "permission denied",
		"--control=../fixed/control":               "permission denied",
		"--digests --digest-file=../fixed/digests": "permission denied",
		"--protect=/ --accounts=../fixed/users.db": "permission denied",
		"--user=0": "start as root",
		"--chroot": "start as root",
	} {
		f.expectCheckLikeStart(flags, want, (*process).unprivileged)
	}
	if start, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start"); string(start) == "1024\n" {
		f.expectCheckLikeStart("--port=81", "CAP_NET_BIND_SERVICE", (*process).unprivileged)
	}
}

func TestCheckTriesTheUserWhoServes(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.Root(t, "change user")
		f.must(os.Mkdir(f.path("closed"), 0o700))
		f.expectCheckLikeStart("--user=nobody --mount=/a=../closed", "--user: nobody cannot serve", unchanged)
		f.expectCheckLikeStart("--user=nobody --protect=/ --accounts=../closed/users.db", "the user who serves cannot reach", unchanged)
		f.checkWarnings("--user=nobody", "--chroot", "--access-log=../closed/log")
		f.checkWarnings("--user=nobody", "--protect=/", "--accounts", f.withAda("users.db")) // A start would change the file's owner.
	})
}

func TestCheckKnowsTheLimitOnDescriptors(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.expectCheckLikeStart("--loops=16", "ulimit", func(p *process) *process { return p.through("prlimit", "--nofile=64") })
	})
}

func TestCheckBesideARunningServer(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		flags := []string{"--pid-file=../pid", "--control=../control", "--admin=unix:../admin", "-l../access", "--error-log=../errors",
			"--digests", "--digest-file=../digests", "--protect=/ten", "--accounts", f.withAda("state/users.db")}
		expectSilence := func(more ...string) {
			before := f.snapshot()
			if said := f.checkWarnings(append(more, flags...)...); said != "" || f.snapshot() != before {
				t.Errorf("check says %q, and changes\n%s\nto\n%s", said, before, f.snapshot())
			}
		}
		expectSilence()
		p := f.ringserve(flags...).serve()
		_, port, _ := net.SplitHostPort(p.address)
		expectSilence("--listen=0.0.0.0:"+port, "--listen=[::]:"+port)
		expectSilence("--listen", p.address, "--listen=127.0.0.1:0", "--listen=127.0.0.1:0")
		p.get("/", 200, "")
		f.ctl("status")
	})
}

func TestCheckAllowsForSocketsFromSystemd(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	_, flags := f.issue("a.test")
	flags = append(flags, "--redirect-https")
	expectParts(t, f.checkWarnings(flags...), "only if systemd passes a socket with FileDescriptorName=tls")
	expectParts(t, f.checkWarnings(append(flags, "--listen-tls=127.0.0.1:0")...), "no --listen, so the server starts only if systemd")
	f.ringserve("check", "--tls-cert=ten").expectError(exitFailure, "--tls-cert")

	passed := func(name string) *process {
		p := f.ringserve(append([]string{"check"}, flags...)...).through("sh", "-c", `LISTEN_PID=$$ exec "$0" "$@"`)
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		f.must(err)
		defer listener.Close()
		file, err := listener.File()
		f.must(err)
		t.Cleanup(func() { file.Close() })
		p.cmd.ExtraFiles = []*os.File{file}
		return p.with("LISTEN_FDS=1", "LISTEN_FDNAMES="+name)
	}
	expectNoParts(t, passed("tls").start().expectExit(0).stderr.String(), "Warning")
	passed("ringserve.socket").expectError(exitFailure, "nothing would use it")
}

func TestCheckWarnsOfADatabaseWithoutUsers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	dsn := f.withAda("users.db")
	f.user(dsn, "", "remove", "ada").succeed()
	expectParts(t, f.checkWarnings("--protect=/", "--accounts", dsn), "has no users")
}

func TestCheckAsksMySQL(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	db := mariadbtest.Start(t)
	dsn := db.Create("files")
	expectParts(t, f.checkWarnings("--protect=/", "--accounts", dsn), "has no users")
	db.Exec("CREATE TABLE files.ringserve_schema (version INTEGER); INSERT INTO files.ringserve_schema VALUES (99)") // So check made none.
	f.expectCheckLikeStart("--protect=/ --accounts="+dsn, "schema version 99", unchanged)
	f.expectCheckLikeStart("--protect=/ --accounts="+db.DSN("127.0.0.1", "other"), "check the password", unchanged)
	db.Kill()
	f.checkWarnings("--protect=/", "--accounts", dsn) // A server starts without it.
}

// checkWarnings returns the standard error of a check that passes.
func (f *fixture) checkWarnings(args ...string) string {
	f.t.Helper()
	return f.ringserve(append([]string{"check"}, args...)...).start().expectExit(0).stderr.String()
}
