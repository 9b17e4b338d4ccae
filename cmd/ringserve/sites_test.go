package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

const needsLink = "This needs a signed link.\n"

const sitesConfig = `root = "root"
no-listing = true
quiet = true
secret-file = "secret"

[[site]]
hosts = "a.test"
root = "a"
index = "start.txt"
no-listing = false
no-archive = true
symlinks-into = "disk"
protect = "/private"
access-log = "logs/a"
log-format = "Extended"

[[site]]
hosts = "b.test"
root = "a"
symlinks = "never"
quiet = false
`

func (f *fixture) writeSites() (config string) {
	for _, name := range []string{"a/pages/start.txt", "a/private/file", "disk/file"} {
		f.write(name, ten)
	}
	f.relink("a/iso", f.path("disk/file"))
	f.path("logs/a")
	f.must(os.Chmod(f.write("secret", strings.Repeat("0123456789abcdef", 4)), 0o600))
	return f.write("c.toml", sitesConfig)
}

func TestSitesHaveTheirOwnSettings(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--config", f.writeSites())
		expectNoParts(t, p.stderr.String(), "widens", "everything is public")
		expect := func(host, target string, status int) {
			t.Helper()
			p.dial().requestOf(host, target).expect(status, "")
		}
		expect("a.test", "/", 200)
		expect("a.test", "/?tar", 403)
		p.dial().requestOf("a.test", "/private/file").expect(403, needsLink)
		expect("b.test", "/?from-b", 403)
		expect("b.test", "/iso", 403)
		expect("other.test", "/ten?from-other", 200)
		p.dial().requestOf("a.test", "/pages/").expect(200, ten)
		p.dial().requestOf("a.test", "/iso").expect(200, ten)
		f.awaitInFile("logs/a", `"GET /iso HTTP/1.1" 200 10 "-" "-" "a.test" `)

		f.must(os.Rename(f.path("logs/a"), f.path("logs/a.1")))
		f.ctl("reload")
		expect("a.test", "/?rotated", 200)
		f.awaitInFile("logs/a", "?rotated")

		f.write("c.toml", strings.NewReplacer("no-listing = false", "", "logs/a", "logs/new").Replace(sitesConfig))
		f.ctl("reload")
		expect("a.test", "/?reloaded", 403)
		f.awaitInFile("logs/new", "?reloaded")
		p.stop()
		expectParts(t, p.stdout.String(), "?from-b")
		expectNoParts(t, p.stdout.String(), "?from-other", "?rotated")
		expectNoParts(t, f.read("logs/a.1"), "?from-")
	})
}

func TestCheckKnowsASitesSettings(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	effective := f.check("--config", f.writeSites())
	expectParts(t, effective, "log-format = 'extended'", "no-listing = false", "symlinks = 'never'")
	if again := f.check("--config", f.write("moved/effective.toml", effective)); again != effective {
		t.Errorf("read back, it gives\n%s\nand not\n%s", again, effective)
	}
	const site = "[[site]]\nhosts = 'a.test'\nroot = 'a'\n"
	for text, want := range map[string]string{
		site + "index = 'a/b'":                                     `:4: index: "a/b" is a path`,
		site + "symlinks = 'some'":                                 `:4: symlinks: "some" is not a choice`,
		site + "access-log = 'gone/log'":                           ":4: access-log: cannot open",
		site + "protect = '/private'":                              ":4: protect: nobody could be let in",
		"secret-file = 'secret'\n" + site + "protect = '/Private'": `:5: protect: "/Private" matches nothing`,
		site + "symlinks-into = []":                                ":4: symlinks-into: name a folder",
		site + "symlinks-into = 'gone'":                            ":4: symlinks-into: cannot serve",
		"symlinks = 'never'\n" + site + "symlinks-into = 'disk'":   ":5: symlinks-into: symlinks is never",
		"symlinks = 'follow'\nsymlinks-into = 'disk'":              ":2: symlinks-into: symlinks is follow",
	} {
		p := f.ringserve("check", "--config", f.write("bad.toml", text)).start()
		<-p.exited
		if p.cmd.ProcessState.Success() || !strings.Contains(p.stderr.String(), "bad.toml"+want) {
			t.Errorf("%q gives %q, want %q", text, p.stderr.String(), want)
		}
	}
}

func TestOneSiteThatFollowsLinksWidensTheSandbox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.relink("root/out", f.write("outside", ten))
	p := f.ringserve("--config", f.write("c.toml", "root = 'root'\n[[site]]\nhosts = 'a.test'\nroot = 'root'\nsymlinks = 'follow'")).serve()
	expectParts(t, p.stderr.String(), "--symlinks follow widens it")
	p.dial().requestOf("a.test", "/out").expect(200, ten)
	p.get("/out", 403, "")
}

func TestSymlinksInto(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"disk/file", "disk/private/file", "disk/staging/file", "disk/later/file", "outside/file"} {
			f.write(name, ten)
		}
		f.write("disk/big", noise())
		f.relink("data", "disk")
		f.relink("root/all", f.path("data"))
		f.relink("root/relative", "../disk/file")
		f.relink("root/private", f.path("disk/private"))
		f.relink("disk/out", f.path("outside"))
		f.must(os.Chmod(f.write("disk/secret", strings.Repeat("0123456789abcdef", 4)), 0o600))
		config := f.write("c.toml", "root = 'root'\nsymlinks-into = 'data'\nprotect = '/private'\nsecret-file = 'disk/secret'\n"+
			"[[rule]]\nprefix = '/staging'\nallow = '10.0.0.0/8'")
		try := func(t *testing.T, prepare func(*process) *process, args ...string) {
			f.relink("root/staging", f.path("data/staging"))
			p := prepare(f.ringserve(append(args, "--config", config, "--control", f.path("control"))...)).serve()
			defer p.stop()
			expectNoParts(t, p.stderr.String(), "widens")
			p.get("/all/big", 200, noise())
			p.get("/relative", 200, ten)
			p.get("/all/later/file", 200, ten)
			p.get("/all/private/file", 403, needsLink)
			for _, target := range []string{"/all/out/file", "/all/secret", "/all/staging/file"} {
				p.get(target, 403, "")
			}
			f.relink("root/staging", f.path("data/later"))
			f.ctl("reload")
			p.get("/all/later/file", 403, "")
		}
		try(t, unchanged)
		if f.engine == "epoll" {
			t.Run("without openat2", func(t *testing.T) { try(t, func(p *process) *process { return p.filtered("linux-4.19") }) })
		}
		t.Run("chroot", func(t *testing.T) {
			testenv.Root(t, "change root")
			try(t, unchanged, "--chroot", "--user=nobody")
		})
	})
}

func TestARestartDoesWithoutAFolderOfLinks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.relink("root/iso", f.write("disk/file", ten))
	p := f.ringserve("--symlinks-into", "../disk").serve()
	p.get("/iso", 200, ten)
	f.must(os.Rename(f.path("disk"), f.path("away")))
	f.must(syscall.Kill(p.serving(), syscall.SIGKILL))
	p.stderr.await(t, "requests for it get 503")
	p.get("/iso", 503, "")
	p.get("/ten", 200, ten)
}

func TestGoAccessReadsTheTextFormats(t *testing.T) {
	t.Parallel()
	goaccess := testenv.Program(t, "goaccess")
	f := newFixture(t, "auto")
	for format, layouts := range map[string][]string{
		"combined": {"COMBINED"},
		"extended": {"COMBINED", `%h %^[%d:%t %^] "%r" %s %b "%R" "%u" "%v" %T %^`},
	} {
		p := f.ringserve("--log-format", format, "--access-log", f.path(format)).serve()
		p.dial().requestOf("a.test", "/ten").expect(200, ten)
		p.dial().request("/ten", `User-Agent: a "quoted" name`).expect(200, ten)
		p.stop()
		for _, layout := range layouts {
			out, err := exec.Command(goaccess, f.path(format), "--no-global-config", "--date-format=%d/%b/%Y", "--time-format=%T",
				"--log-format="+layout, "--output=json").Output()
			f.must(err)
			var report struct {
				General struct {
					Valid     int `json:"valid_requests"`
					Bandwidth int `json:"bandwidth"`
				}
			}
			f.must(json.Unmarshal(out, &report))
			if got := report.General; got.Valid != 2 || got.Bandwidth != 2*len(ten) || strings.Contains(string(out), "a.test") != (layout != "COMBINED") {
				t.Errorf("goaccess reads %s as %s, and finds %+v in\n%s", format, layout, got, f.read(format))
			}
		}
	}
}
