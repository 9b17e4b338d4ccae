package main

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/internal/testenv"
)

const (
	adaPassword = "correct: horsé"
	guarded     = "what strangers must not see" // What "private/file" holds.
)

func (f *fixture) user(dsn, input string, args ...string) *process {
	p := f.program(binary, "out", append([]string{"user", "--accounts", dsn}, args...)...)
	p.cmd.Stdin = strings.NewReader(input)
	return p
}

// withAda makes a SQLite database with one user. The hash has the lowest cost, so that checking it is quick.
func (f *fixture) withAda(name string) (dsn string) {
	f.t.Helper()
	source, err := store.DSN(f.path(name)).Parse()
	f.must(err)
	f.must(source.MakeFiles(-1))
	users, err := store.Open(source, slog.Default())
	f.must(err)
	defer users.Close()
	hash, err := bcrypt.GenerateFromPassword([]byte(adaPassword), bcrypt.MinCost)
	f.must(err)
	f.must(users.Add("ada", string(hash)))
	return f.path(name)
}

func (f *fixture) protecting(args ...string) *process {
	f.write("root/private/file", guarded)
	return f.ringserve(append(args, "--protect=/private")...)
}

func basic(name, password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

func (p *process) fetchPrivate(status int, fields ...string) http.Header {
	p.t.Helper()
	c := p.dial()
	defer c.stream.Close()
	return c.request("/private/file", fields...).expect(status, map[int]string{200: guarded}[status])
}

func (p *process) awaitPrivate(status int, fields ...string) {
	p.t.Helper()
	testenv.Eventually(p.t, fmt.Sprint("the protected file gives ", status), func() bool {
		got, _ := p.answer("/private/file", fields...)
		return got == status
	})
}

func (p *process) postForm(page, form string, status int, fields ...string) http.Header {
	p.t.Helper()
	head := []string{"POST /.ringserve/" + page + " HTTP/1.1", "Host: test", "Content-Type: application/x-www-form-urlencoded", fmt.Sprint("Content-Length: ", len(form))}
	c := p.dial()
	defer c.stream.Close()
	return c.send(strings.Join(append(head, fields...), "\r\n")+"\r\n\r\n"+form).expect(status, "")
}

func loginForm(name, password string) string {
	return url.Values{"name": {name}, "password": {password}}.Encode()
}

// signIn returns a field for later requests.
func (p *process) signIn(name, password string) string {
	p.t.Helper()
	cookie, _, _ := strings.Cut(p.postForm("login", loginForm(name, password), 303).Get("Set-Cookie"), ";")
	return "Cookie: " + cookie
}

func TestDownloadersSignIn(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.protecting("--accounts", f.withAda("root/users.db")).serve()
		p.get("/ten", 200, ten)
		p.get("/users.db", 403, "")
		p.get("/users.db-journal", 403, "")
		p.get("/.ringserve/register", 403, "")
		expectParts(t, p.fetchPrivate(401, "Accept: text/html", "User-Agent: Wget/2").Get("WWW-Authenticate"), "Basic ")
		p.fetchPrivate(401, basic("bob", adaPassword))

		var segments []*client // More than the throttle would allow, if each were a guess.
		for range 40 {
			segments = append(segments, p.dial().request("/private/file", basic("ada", adaPassword), "Range: bytes=5-"))
		}
		for _, c := range segments {
			c.expect(206, guarded[5:])
		}

		file := p.url("/private/file")
		f.tool("curl", "-q", "-fsS", "-u", "ADA:"+adaPassword, "-o", "basic", file).succeed()
		f.tool("wget", "--no-config", "-nv", "--user=ada", "--password="+adaPassword, "-O", "wget", file).succeed()
		f.tool("curl", "-q", "-fsSL", "-c", "jar", "-d", loginForm("ada", adaPassword)+"&next=/private/file", "-o", "form", p.url("/.ringserve/login")).succeed()
		for _, name := range []string{"basic", "wget", "form"} {
			f.expectFile("out/"+name, guarded)
		}
	})
}

func TestRevocationReachesEveryReplica(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		dsn := f.withAda("users.db")
		f.expectRevocation(dsn, f.protecting("--accounts", dsn).serve(), f.protecting("--accounts", dsn).serve())
	})
}

func (f *fixture) expectRevocation(dsn string, one, other *process) {
	left, kept := one.signIn("ada", adaPassword), one.signIn("ada", adaPassword)
	expectNoParts(f.t, f.read("users.db"), strings.TrimPrefix(kept, "Cookie: ringserve_session="), adaPassword)
	for _, field := range []string{left, kept, basic("ada", adaPassword)} {
		other.fetchPrivate(200, field)
	}
	expectParts(f.t, other.postForm("logout", "", 303, left).Get("Set-Cookie"), "Max-Age=0")
	other.fetchPrivate(401, left)
	one.fetchPrivate(401, left)

	f.user(dsn, "another password", "passwd", "ada").succeed()
	changed := time.Now()
	other.awaitPrivate(401, kept)
	if late := time.Since(changed); late > 5*time.Second {
		f.t.Errorf("the session lasted %v longer", late)
	}
	other.awaitPrivate(401, basic("ada", adaPassword))

	kept = one.signIn("ada", "another password")
	one.fetchPrivate(200, basic("ada", "another password"))
	f.user(dsn, "", "remove", "ada").succeed()
	other.fetchPrivate(401, kept)
	one.awaitPrivate(401, basic("ada", "another password"))
}

func TestForms(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.protecting("--accounts", f.withAda("users.db"), "--open-registration", "--protect=/").serve()
		ada := loginForm("ada", adaPassword)
		expectParts(t, p.get("/.ringserve/login", 200, "").Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		header := p.dial().request("/private/a%20b?x=1", "Accept: text/html", "User-Agent: Mozilla/5.0").expect(303, "")
		expectParts(t, header.Get("Location"), "/.ringserve/login?next=%2Fprivate%2Fa%2520b%3Fx%3D1")

		cookie := p.postForm("login", ada, 303, "Origin: http://test").Get("Set-Cookie")
		expectParts(t, cookie, "HttpOnly", "SameSite=Lax")
		expectNoParts(t, cookie, "Secure")
		expectParts(t, p.postForm("login", ada, 303, "X-Forwarded-Proto: https").Get("Set-Cookie"), "Secure")
		for next, want := range map[string]string{"/a%20b/": "/a%20b/", "//127.0.0.2/": "/", "http://127.0.0.2/": "/", `/\127.0.0.2`: "/%5C127.0.0.2"} {
			if got := p.postForm("login", ada+"&next="+url.QueryEscape(next), 303).Get("Location"); got != want {
				t.Errorf("next=%s leads to %s", next, got)
			}
		}

		session := p.signIn("ada", adaPassword)
		for _, page := range []string{"login", "logout", "register"} {
			p.postForm(page, ada, 403, session, "Origin: http://127.0.0.2")
			p.postForm(page, ada, 403, session, "Sec-Fetch-Site: same-site")
		}
		p.dial().request("/.ringserve/logout", session).expect(405, "")
		p.fetchPrivate(200, session)

		p.postForm("login", loginForm("ada", "wrong"), 403)
		p.postForm("login", "name=%", 400)
		p.postForm("login", ada+"&next="+strings.Repeat("a", 17<<10), 413)
		p.postForm("register", loginForm("ADA", "long enough"), 409)
		p.postForm("register", loginForm("b b", "long enough"), 400)
		p.postForm("register", loginForm("bob", "short"), 400)
		p.postForm("register", loginForm("bob", "long enough")+"&again=other", 400)
	})
}

func TestGuessesAreThrottled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.protecting("--accounts", f.withAda("users.db"), "--trusted-proxy=127.0.0.1").serve()
	const guesser, neighbour, owner = "X-Forwarded-For: 2001:db8::1", "X-Forwarded-For: 2001:db8::2", "X-Forwarded-For: 2001:db8:1::1"
	p.fetchPrivate(200, owner, basic("ada", adaPassword))
	var guesses []*client
	for i := range 30 {
		guesses = append(guesses, p.dial().request("/private/file", guesser, basic("ada", fmt.Sprint(i))))
	}
	answers := map[int]int{}
	for _, c := range guesses {
		answers[c.response().StatusCode]++
	}
	if answers[401] < 10 || answers[429] < 15 || len(answers) != 2 {
		t.Errorf("30 guesses at once gave %v", answers)
	}
	testenv.Eventually(t, "the next try is seconds away", func() bool {
		c := p.dial().request("/private/file", guesser, basic("ada", "wrong"))
		defer c.stream.Close()
		wait, _ := strconv.Atoi(c.response().Header.Get("Retry-After"))
		return wait >= 4
	})
	// The right password is remembered, which must not tell a throttled client that it is right.
	if p.fetchPrivate(429, neighbour, basic("ada", adaPassword)).Get("Retry-After") == "" {
		t.Error("429 has no Retry-After")
	}
	p.postForm("login", loginForm("ada", adaPassword), 429, guesser)
	p.dial().request("/ten", guesser).expect(200, ten)
	p.fetchPrivate(200, owner, basic("ada", adaPassword))
}

func TestAccountsAsAnotherUser(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.Root(t, "change user")
		dsn := f.withAda("state/users.db")
		p := f.protecting("--accounts", dsn, "--user=65534").serve()
		f.user(dsn, "bob's password", "add", "bob").succeed()
		p.fetchPrivate(200, p.signIn("bob", "bob's password"))
		for _, path := range []string{dsn, dsn + "-journal"} {
			var stat syscall.Stat_t
			f.must(syscall.Stat(path, &stat))
			if stat.Uid != 65534 || stat.Mode&0o777 != 0o600 {
				t.Errorf("%s has owner %d and mode %o", path, stat.Uid, stat.Mode)
			}
		}

		f.must(os.Remove(dsn + "-journal")) // As the sqlite3 program does.
		p.signal(syscall.SIGHUP)
		testenv.Eventually(t, "the journal is back", func() bool { return syscall.Access(dsn+"-journal", 0) == nil })
		p.serving()
		p.signIn("bob", "bob's password")

		f.must(os.Chmod(f.path("state"), 0o700))
		f.protecting("--accounts", dsn, "--user=65534").expectError(1, "--user", dsn, "enter the folders above it")
	})
}

func TestAccountsWithTheCapabilitiesOfTheUnit(t *testing.T) {
	t.Parallel()
	testenv.Root(t, "change user")
	f := newFixture(t, "auto")
	for _, owner := range []int{0, 65534} {
		dsn := f.withAda(fmt.Sprint(owner, ".db"))
		f.must(os.Chown(dsn, owner, -1))
		f.user(dsn, "", "list").succeed() // This gives the journal the database's owner and mode.
		p := f.protecting("--accounts", dsn, "--user=65534:65534").
			through("setpriv", "--regid=65534", "--clear-groups", "--pdeathsig=keep", "--bounding-set=-all,+setuid,+setgid,+kill,+dac_read_search").serve()
		f.user(dsn, "bob's password", "add", "bob").succeed()
		p.fetchPrivate(200, p.signIn("bob", "bob's password"))
	}
}

func TestUserCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.user(f.path("users.db"), "", "list").expectError(1, "--accounts", "ringserve user add")
	dsn := f.path("users.db")
	f.user(dsn, adaPassword+"\r\n", "add", "Ada").succeed()
	f.protecting("--accounts", dsn).serve().fetchPrivate(200, basic("ada", adaPassword))
	f.user(dsn, adaPassword, "add", "ada").expectError(1, "taken", "passwd")
	f.user(dsn, adaPassword, "add", "a:b").expectError(1, "a name has")
	f.user(dsn, "short\n", "add", "bob").expectError(1, "8 characters")
	f.user(dsn, "", "add", "bob").expectError(1, "standard input")
	f.user(dsn, adaPassword, "passwd", "bob").expectError(1, "no such user")
	f.user(dsn, "", "remove", "bob").expectError(1, "no such user")

	for again, status := range map[string]int{"typed secret": 0, "another secret": 1, "\x03": 1} {
		terminal := f.tool("script", "-qec", fmt.Sprint(binary, " user add bob", status, " --accounts ", dsn), "/dev/null")
		keys, err := terminal.cmd.StdinPipe()
		f.must(err)
		terminal.start().stdout.await(t, "Password for bob")
		fmt.Fprint(keys, "typed secret\r")
		terminal.stdout.await(t, "Again: ")
		fmt.Fprint(keys, again, "\r")
		expectNoParts(t, terminal.expectExit(status).stdout.String(), "secret")
	}
	if names := f.user(dsn, "", "list").start().expectExit(0).stdout.String(); names != "ada\nbob0\n" {
		t.Errorf("the users are %q", names)
	}
}

func TestAccountSettings(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.must(os.Symlink(f.write("empty", ""), f.path("link")))
	for flags, remedy := range map[string]string{
		"--protect=/a":                        "--accounts for passwords, or --secret-file",
		"--open-registration":                 "add --accounts",
		"--accounts=ten":                      "not a SQLite database",
		"--accounts=../link":                  "it is a link",
		"--accounts=missing/users.db":         "no such file",
		"--accounts=users.db --chroot":        "leave out --chroot",
		"--accounts=mysql://u:p@127.0.0.1:1/": "mysql://USER:PASSWORD@",
		"--secret-file=ten":                   "/dev/urandom",
	} {
		f.ringserve(strings.Fields(flags)...).expectError(1, remedy)
	}
	f.ringserve("--protect=private").expectError(2, "such as /private")

	config := f.write("etc/ringserve.toml", "protect = ['/a', '/b, /c']\naccounts = 'users.db'")
	expectParts(t, f.check("--config", config), "['/a', '/b', '/c']", f.path("etc/users.db"))
	if _, err := os.Stat(f.path("etc/users.db")); err == nil {
		t.Error("check has made the database")
	}
	f.write("etc/ringserve.toml", "accounts = 'mysql://files:hunter2@127.0.0.1:1/files'")
	expectParts(t, f.check("--config", config), "'mysql://files:xxxxx@127.0.0.1:1/files'")
}
