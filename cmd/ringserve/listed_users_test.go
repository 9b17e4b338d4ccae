package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// linLine is what htpasswd writes by default, for linPassword.
const (
	linLine     = "lin:$apr1$JTmUz0Yj$iZzETIGdrGMr7/rSTFWZC/\n"
	linPassword = "pässword: 1"
)

func TestAPrivateShareIsOneCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/private/file", guarded)
	args := []string{"--auth", "Ada:se:cr,et", "--htpasswd", f.write("root/users", linLine)}
	p, ada := f.ringserve(args...).serve(), basic("ada", "se:cr,et")
	p.get("/ten", 401, "")
	p.get("/", 401, "")
	p.fetchPrivate(200, ada)
	p.fetchPrivate(200, basic("lin", linPassword))
	p.fetchPrivate(401, basic("lin", "se:cr,et"))
	p.dial().request("/users", ada).expect(403, "")

	cookie := p.signIn("lin", linPassword)
	p.fetchPrivate(200, cookie)
	p.postForm("logout", "", 303, cookie)
	p.fetchPrivate(401, cookie)

	cookie = p.signIn("lin", linPassword)
	f.write("root/users", strings.Replace(linLine, "lin", "bob", 1))
	p.signal(syscall.SIGHUP)
	p.awaitPrivate(401, cookie)
	p.awaitPrivate(200, basic("bob", linPassword))
	for range 10 {
		p.answer("/ten", basic("ada", "a guess"))
	}
	p.fetchPrivate(429, ada)
	p.stop()
	checked := f.check(args...)
	expectParts(t, checked, "ada:xxxxx")
	expectNoParts(t, checked+p.stdout.String()+p.stderr.String(), "cr,et", "JTmUz0Yj", "a guess")
}

func TestListedUsersBesideADatabase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.must(os.MkdirAll(f.path("root/home/former"), 0o755))
	config := f.write("rights.toml", "[groups]\nunused = ['member']\n[[rule]]\nprefix = '/home/{user}'\nread = ['{user}', 'named']\n")
	database := f.withAda("users.db")
	p := f.protecting("--accounts", database, "--auth=lin:secret", "--open-registration", "--config", config).serve()
	p.get("/ten", 200, ten)
	p.fetchPrivate(200, p.signIn("ada", adaPassword))
	p.fetchPrivate(200, p.signIn("lin", "secret"))
	for _, reserved := range []string{"Lin", "member", "named", "former"} {
		p.postForm("register", loginForm(reserved, adaPassword), 409)
	}
	p.postForm("register", loginForm("newcomer", adaPassword), 303)

	for _, command := range []string{"check", "--port=0"} {
		twice := f.ringserve(command, "--accounts", database, "--auth=ada:secret").start().expectExit(1)
		expectParts(t, twice.stderr.String(), "the user ada is in --auth too")
	}
}
