package main

import (
	"os"
	"strings"
	"testing"
)

const homeRules = `root = "root"
auth = ["ada:secret", "lin:secret", "bob:secret"]
secret-file = "secret"
mount = ["/again=root/home"]
cgi = ["/cgi=programs"]
readme = true
digests = true
digest-file = "digests"

[groups]
staff = ["Lin"]

[[rule]]
prefix = "/home/{user}"
read = ["{user}", "@staff"]

[[rule]]
prefix = "/home/{user}/diary"
read = ["{user}"]

[[rule]]
match = "/pub/*.txt"
read = ["*"]

[[site]]
hosts = ["ada.test"]
root = "root/home/ada"

[[site]]
hosts = ["team.test"]
root = "root/team"

[[site.rule]]
prefix = "/"
read = ["@staff"]

[[site.rule]]
prefix = "/cgi/run"
read = ["ada"]
`

// ofAda is in all that only Ada and the staff may have.
const ofAda = "belongs-to-ada"

var asAda, asLin, asBob = basic("ada", "secret"), basic("lin", "secret"), basic("bob", "secret")

func (f *fixture) homes() (config string) {
	for _, name := range []string{"home/ada/file", "home/ada/README", "home/ada/diary/" + ofAda, "home/Bob/file", "team/file", "pub/README.txt", "pub/README.txt.gz"} {
		f.write("root/"+name, ofAda)
	}
	f.write("root/disk/bob/file", "of bob")
	f.write("secret", linkSecret)
	f.must(os.Chmod(f.write("programs/run", "#!/bin/sh\nprintf 'Content-Type: text/plain\\n\\nran'\n"), 0o755))
	f.relink("programs/other", "run")
	for name, target := range map[string]string{
		"pub/file": "../home/ada/file", "pub/folder": "../home/ada", "home/bob": "../disk/bob", "home/former": "ada", "disk/bob/peek": "../../home/ada/file",
	} {
		f.relink("root/"+name, target)
	}
	return f.write("rights.toml", homeRules)
}

// expectStatuses asks as a stranger, and as Ada, Lin and Bob.
func (p *process) expectStatuses(target string, want ...int) {
	p.t.Helper()
	for i, who := range []string{"Accept: */*", asAda, asLin, asBob} {
		got, rest := p.answer(target, who)
		if got != want[i] || got != 200 && strings.Contains(rest, ofAda) || got == 200 && want[0] != 200 && !strings.Contains(rest, "private, no-store") {
			p.t.Errorf("%s gives client %d the status %d, want %d: %.300s", target, i, got, want[i], rest)
		}
	}
}

func (p *process) body(target string, fields ...string) string {
	p.t.Helper()
	status, rest := p.answer(target, fields...)
	if status != 200 {
		p.t.Errorf("%s gives %d", target, status)
	}
	return rest
}

func TestReadRights(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--config", f.homes()).serve()
		for _, target := range []string{
			"/home/ada/file", "/home/ada/", "/home/ada/?tar", "/home/ada/?zip", "/home/ada/?search=file", "/home/ada/file?sha256",
			"/again/ada/file", "/pub/file", "/pub/folder/file", "/pub/folder/?json", "http://ada.test/file",
		} {
			p.expectStatuses(target, 401, 200, 200, 403)
		}
		p.expectStatuses("/ten", 200, 200, 200, 200)
		p.expectStatuses("/home/ada/missing", 401, 404, 404, 403)
		p.expectStatuses("/pub/folder/missing", 401, 404, 404, 403)
		p.expectStatuses("/home/nobody/", 401, 403, 404, 403)
		p.expectStatuses("/pub/folder/diary/", 401, 200, 403, 403)
		p.expectStatuses("/home/Bob/file", 401, 403, 200, 403)
		p.expectStatuses("/home/bob/file", 401, 403, 200, 200)
		p.expectStatuses("/disk/bob/file", 401, 403, 200, 200)
		p.expectStatuses("/home/bob/peek", 401, 403, 200, 403)
		p.expectStatuses("/team/file", 401, 403, 200, 403)
		p.expectStatuses("/pub/README.txt.gz", 401, 200, 200, 200)
		p.expectStatuses("/cgi/run", 401, 200, 403, 403)
		p.expectStatuses("/cgi/other", 403, 403, 403, 403)
		p.get("http://team.test/.ringserve/login", 200, "")

		expectNoParts(t, p.body("/home/?json"), "ada", "bob")
		listing := p.body("/home/?json", asAda)
		expectParts(t, listing, `"ada"`, "Authorization, Cookie", "no-store")
		expectNoParts(t, listing, "bob", "Bob", "former")
		expectParts(t, p.body("/pub/", asBob), ofAda)
		expectNoParts(t, p.body("/pub/"), ofAda)
		for _, query := range []string{"tar", "zip", "search=belongs&json"} {
			expectParts(t, p.body("/home/?"+query, asAda), ofAda)
			expectNoParts(t, p.body("/home/?"+query, asBob)+p.body("/?"+query), ofAda)
		}
		p.expectLinksToPassRules()
	})
}

func (p *process) expectLinksToPassRules() {
	t := p.t
	queryOf := func(args ...string) string {
		_, query, _ := strings.Cut(p.signed(args[0], args[1:]...), "?")
		return query
	}
	p.get(p.signed("/pub/file"), 200, ofAda)
	p.get(p.signed("/cgi/run"), 200, "ran")
	for _, folder := range []string{"/home/ada/", "/pub/folder/", "/again/ada/"} {
		query := queryOf(folder, "--recursive")
		p.expectStatuses(folder+"file?"+query, 200, 200, 200, 200)
		p.get(folder+"diary/?"+query, 403, "")
		expectParts(t, p.body(folder+"?zip&"+query), ofAda)
		expectParts(t, p.body(folder+"?search=read&json&"+query), "README")
	}
	p.get("/home/ada/file?"+queryOf("/home/", "--recursive"), 403, "")
	p.get("/home/bob/peek?"+queryOf("/home/bob/", "--recursive"), 403, "")
	expectParts(t, p.body(p.signed("/pub/folder/?tar")), ofAda)
	expectNoParts(t, p.body(p.signed("/home/?tar"))+p.body(p.signed("/home/bob/?tar")), ofAda)

	versionOne := p.signed("/home/ada/")
	expectParts(t, p.body(versionOne), "README")
	p.get(versionOne+"&zip", 403, "")
	p.get(versionOne+"&search=file", 403, "")
}

func TestExplainShowsRights(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	config := f.homes()
	explain := func(args ...string) string {
		return f.ringserve(append([]string{"explain", "--config", config}, args...)...).start().expectExit(0).stdout.String()
	}
	expectParts(t, explain("/home/ada/file"), "rights.toml:13 lets this client neither read nor write", "read = ['{user}', '@staff']", "401")
	expectParts(t, explain("/pub/file", "--as=Ada"), "rights.toml:13 applies, by way of /home/ada/file", "200 OK")
	expectParts(t, explain("/team/file", "--as=ada"), "by way of /file", "403 Forbidden", "does not name this user")
}

func TestBadRightsAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	const user, rule = "auth = 'ada:hunter22'\n", "[[rule]]\nprefix = '/ten'\n"
	for text, want := range map[string]string{
		rule + "read = ['ada']":                                       ":3: read: nobody could sign in",
		rule + "write = ['ada']":                                      ":3: write: nobody could sign in",
		user + rule + "read = ['{user}']":                             ":4: read: {user} stands for",
		user + rule + "write = ['a/b']":                               `:4: write: "a/b" is not a user`,
		user + rule + "read = ['ada']\nuser-agent = ['x']":            ":4: read: a client chooses",
		user + "[groups]\nstaff = []\n" + rule + "read = ['@staf']":   ":6: read: there is no group staf; did you mean @staff?",
		user + "[groups]\nstaff = ['@other']":                         `:3: groups.staff: "@other" is not`,
		user + "[[rule]]\nprefix = '/home-{user}'\nread = ['{user}']": ":3: prefix: write {user} once",
		"auth = ['hunter22']":                                         ":1: auth: write NAME:PASSWORD",
		"auth = ['ada:hunter22', 'ADA:other']":                        ":1: auth: the user ada is in --auth already",
	} {
		status := 2 // The file's syntax is wrong.
		if strings.Contains(want, "nobody could") || strings.Contains(want, "already") {
			status = 1
		}
		said := f.ringserve("check", "--config", f.write("bad.toml", text)).start().expectExit(status).stderr.String()
		expectParts(t, said, "bad.toml"+want)
		expectNoParts(t, said, "hunter22")
	}
	p := f.ringserve("check", "--config", f.write("odd.toml", user+rule+"read = ['adda']\nwrite = []")).start().expectExit(0)
	expectParts(t, p.stderr.String(), "odd.toml:4: read: there is no user adda", "odd.toml:5: write: it has no effect")
	expectParts(t, p.stdout.String(), "write = []")
}
