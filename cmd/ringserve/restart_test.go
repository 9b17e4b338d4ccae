package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/fusetest"
	"github.com/ringserve/ringserve/internal/testenv"
)

// killServing returns once the serving process has gone. The next request waits for its successor.
func (p *process) killServing() {
	p.t.Helper()
	serving := p.serving()
	p.must(syscall.Kill(serving, syscall.SIGKILL))
	testenv.Eventually(p.t, "the serving process has gone", func() bool { return !alive(serving) })
}

// awaitAnswer repeats a request until it gets the status, and a body that holds part.
func (p *process) awaitAnswer(target string, status int, part string) {
	p.t.Helper()
	testenv.Eventually(p.t, fmt.Sprintf("%s gives %d and %q", target, status, part), func() bool {
		got, body := p.answer(target)
		return got == status && strings.Contains(body, part)
	})
}

func (f *fixture) remove(names ...string) {
	f.t.Helper()
	for _, name := range names {
		f.must(os.RemoveAll(f.path(name)))
	}
}

func TestARestartDoesWithoutMissingTrees(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("root/iso/covered", "covered")
		f.write("root/vault/key", "key")
		f.write("disk/image", "image")
		f.write("site/page", "page")
		f.relink("private", "root/vault")
		config := f.write("c.toml", `root = "."
			mount = ["/iso=../disk", "/private=../private"]
			protect = "/private"
			secret-file = "../secret"
			[[site]]
			hosts = ["other.test"]
			root = "../site"`)
		f.must(os.Rename(config, f.path("root/c.toml")))
		f.write("secret", strings.Repeat("s", 40))
		p := f.controlled("--config=c.toml", "--admin=127.0.0.1:0")
		otherSite := func(status int) {
			t.Helper()
			p.dial().send("GET /page HTTP/1.1\r\nHost: other.test\r\n\r\n").expect(status, "")
		}
		otherSite(200)

		f.remove("disk", "site", "private")
		p.killServing()
		p.get("/ten", 200, ten)
		p.get("/", 200, "")
		for _, target := range []string{"/iso", "/iso/", "/iso/image", "/iso/covered", "/?tar"} {
			p.get(target, 503, "")
		}
		otherSite(503)
		p.get("/vault/key", 403, "") // The missing mount led there, so it stays protected.
		expectParts(t, p.admin("/healthz", 503), f.path("disk"), f.path("site"))
		p.stderr.await(t, "requests for it get 503")
		f.ctlCommand("reload").expectError(exitFailure, "cannot serve")

		f.write("disk/image", "back")
		f.write("site/page", "page")
		f.relink("private", "root/vault")
		p.awaitHealth(200, "ok")
		p.get("/iso/image", 200, "back")
		otherSite(200)
	})
}

func TestARestartDoesWithoutMediaTypesCountriesAndPrograms(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("root/a.zzz", "a")
		f.write("root/cgi/covered", "covered")
		for _, name := range []string{"denied", "allowed", "listed"} {
			f.write("root/"+name+"/file", name)
		}
		f.replace("programs/hello", "#!/bin/sh\nprintf 'Content-Type: text/plain\\n\\nhello'\n", 0o755)
		f.write("data/file", "")
		countries := f.countries("country", "DE")
		config := f.write("c.toml", `
			[[rule]]
			prefix = "/denied"
			deny-country = "FR"
			[[rule]]
			prefix = "/allowed"
			allow-country = "DE"
			[[rule]]
			prefix = "/listed"
			allow-country = "DE"
			allow = "127.0.0.1"`)
		p := f.controlled("--config", config, "--mime-types", f.write("types", "text/zzz zzz\n"), "--geoip", countries,
			"--cgi", "/cgi="+f.path("programs"), "--cgi-write", f.path("data"))
		p.get("/denied/file", 200, "denied")
		p.get("/cgi/hello", 200, "hello")

		f.must(os.Rename(f.path("programs"), f.path("moved")))
		f.remove("types", "data")
		f.must(os.Remove(countries))
		p.killServing()
		expectNoParts(t, p.get("/a.zzz", 200, "a").Get("Content-Type"), "zzz")
		p.get("/denied/file", 403, "")
		p.get("/allowed/file", 403, "")
		p.get("/listed/file", 200, "listed")
		p.get("/cgi/hello", 503, "")
		p.get("/cgi/covered", 503, "")
		f.ctlCommand("reload").expectError(exitFailure, "--mime-types")

		f.replace("types", "text/zzz zzz\n", 0o644)
		testenv.Eventually(t, "the types are back", func() bool { return strings.Contains(p.get("/a.zzz", 200, "a").Get("Content-Type"), "zzz") })
		f.must(os.Rename(f.path("moved"), f.path("programs")))
		p.awaitAnswer("/cgi/hello", 200, "hello")
	})
}

func TestARestartDoesWithoutItsLogs(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.must(syscall.Mkfifo(f.path("pipe"), 0o600))
		reader, err := os.OpenFile(f.path("pipe"), os.O_RDWR, 0)
		f.must(err)
		p := f.controlled("--access-log", f.path("pipe"), "--error-log", f.path("logs/errors"))
		f.must(reader.Close())
		f.remove("logs")
		p.killServing()
		p.get("/ten", 200, ten)
		p.stderr.await(t, "errors go to standard error until the file opens")
		p.stderr.await(t, "a pipe that nothing reads")
		f.ctlCommand("reload").expectError(exitFailure, "--error-log")

		reader, err = os.OpenFile(f.path("pipe"), os.O_RDWR, 0)
		f.must(err)
		defer reader.Close()
		var logged output
		go func() { _, _ = bufio.NewReader(reader).WriteTo(&logged) }()
		testenv.Eventually(t, "both logs are in use again", func() bool {
			p.get("/ten", 200, ten)
			return strings.Contains(logged.String(), "GET /ten") && strings.Contains(f.read("logs/errors"), "open again")
		})
	})
}

func TestARestartDoesWithoutItsDigestFile(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		sum := fmt.Sprintf("%x  ten\n", sha256.Sum256([]byte(ten)))
		flags := []string{"--digests", "--digest-file", f.path("cache/digests")}

		// With this limit on the size of files, a line is cut short as on a full disk.
		p := f.ringserve(flags...).through("prlimit", "--fsize=30:unlimited").serve()
		p.get("/ten?sha256", 200, sum)
		p.stderr.await(t, "cannot save digests")
		p.killServing()
		p.get("/ten?sha256", 200, sum)
		f.ringserve(flags...).through("prlimit", "--fsize=30").expectError(exitFailure, "--digest-file", "cannot write")

		f.tool("prlimit", fmt.Sprint("--pid=", p.serving()), "--fsize=unlimited").succeed()
		f.write("root/other", "other")
		p.get("/other?sha256", 200, "")
		expectParts(t, f.read("cache/digests"), sum[:64], fmt.Sprintf("%x\n", sha256.Sum256([]byte("other"))))

		f.write("cache/digests", "damaged")
		p.killServing()
		p.get("/ten?sha256", 200, sum)
		f.expectFile("cache/digests", "damaged")
		f.ringserve(flags...).expectError(exitFailure, "--digest-file", "not a file of digests")

		f.remove("cache")
		p.killServing()
		p.get("/ten", 200, ten)
	})
}

func TestARestartDoesWithoutATreeThatItsUserCannotEnter(t *testing.T) {
	testenv.Root(t, "change user")
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("above/disk/image", "image")
		p := f.ringserve("--user=65534:65534", "--mount=/iso="+f.path("above/disk"), "--admin=127.0.0.1:0").serve()
		for _, closed := range []string{"above/disk", "above"} {
			f.must(os.Chmod(f.path(closed), 0o700))
			p.killServing()
			p.get("/ten", 200, ten)
			p.get("/iso/image", 503, "")
			p.awaitHealth(503, "permission denied")
			f.must(os.Chmod(f.path(closed), 0o755))
			p.awaitHealth(200, "ok")
			p.get("/iso/image", 200, "image")
		}
	})
}

func TestAHungFileSystemHoldsUpNeitherARestartNorARenewal(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.must(os.Mkdir(f.path("fuse"), 0o755))
		remote := fusetest.Mount(t, f.path("fuse"), map[string]string{"file": "file"})
		f.write("disk/image", "old")
		p := f.ringserve("--mount=/fuse="+f.path("fuse"), "--mount=/iso="+f.path("disk"), "--admin=127.0.0.1:0").serve()
		remote.Hang(fusetest.Getattr, fusetest.Lookup)
		f.remove("disk")
		f.write("disk/image", "new")
		p.awaitAnswer("/iso/image", 200, "new")
		p.get("/fuse/file", 503, "")
		p.awaitHealth(503, "does not answer")
		remote.Recover()
		p.awaitAnswer("/fuse/file", 200, "file")
	})
}
