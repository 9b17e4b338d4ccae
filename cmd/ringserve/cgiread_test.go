package main

import (
	"os"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// serveConfined starts a server, and ends the test if Landlock does not confine it.
func (p *process) serveConfined() *process {
	p.t.Helper()
	if strings.Contains(p.serve().stderr.String(), "Landlock is missing") {
		testenv.Missing(p.t, "Landlock")
	}
	return p
}

func (p *process) awaitProgramOutput(target, want string) {
	p.t.Helper()
	testenv.Eventually(p.t, target+" prints "+want, func() bool {
		c := p.dial()
		defer c.stream.Close()
		return c.request(target).programOutput() == want
	})
}

func TestCGIReadAllowsOnlyReading(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		file := f.write("settings/file", "file\n")
		f.write("settings/other", "other\n")
		f.must(os.Chmod(f.write("folder/inner", "#!/bin/sh\n"), 0o755))
		f.script("try", plainHead+`cd ../..
			cat settings/file; ls folder
			cat settings/other || echo unread
			echo >>settings/file || touch folder/new || echo unwritten
			folder/inner || echo not run`)
		p := f.gateway("--cgi-read", file, "--cgi-read", f.path("folder")).serveConfined()
		expectParts(t, p.stderr.String(), file, f.path("folder"))
		const rest = "inner\nunread\nunwritten\nnot run\n"
		p.get("/cgi/try", 200, "file\n"+rest)

		f.replace("settings/file", "edited\n", 0o644)
		p.awaitProgramOutput("/cgi/try", "edited\n"+rest)
	})
}

func TestBadCGIReadIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.gateway("--cgi-read=missing").expectError(exitFailure, "--cgi-read: ", "missing")
	f.ringserve("--cgi-read=.").expectError(exitFailure, "--cgi-read: ", "add --cgi")
}

func TestCGIReadsSystemFilesThatAreReplaced(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.Root(t, "give the server an /etc of its own")
		f.write("etc/hosts", "hosts ")
		f.write("etc/passwd", "passwd ")
		f.write("etc/shadow", "secret")
		f.script("try", plainHead+`cd /etc; cat hosts resolv.conf passwd shadow; true`)
		p := f.gateway().through("unshare", "--mount", "sh", "-c", `mount --bind ../etc /etc && exec "$0" "$@"`).serveConfined()
		p.get("/cgi/try", 200, "hosts passwd ")

		f.replace("etc/hosts", "new hosts ", 0o644)
		f.replace("etc/resolv.conf", "resolver ", 0o644)
		f.replace("etc/passwd", "new passwd ", 0o644)
		p.awaitProgramOutput("/cgi/try", "new hosts resolver new passwd ")
	})
}
