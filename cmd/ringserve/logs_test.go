package main

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// causeLogLines makes the server write a line to each log.
func (p *process) causeLogLines(name string) {
	p.t.Helper()
	_ = os.Symlink("../outside", p.path("root/"+name))
	p.get("/"+name, 403, "")
}

func (f *fixture) awaitInFile(name, part string) {
	f.t.Helper()
	testenv.Eventually(f.t, name+" holds "+part, func() bool { return strings.Contains(f.read(name), part) })
}

func TestLogsGoToTheStandardStreams(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve().serve()
		p.causeLogLines("out")
		p.stop()
		expectParts(t, p.stdout.String(), `"GET /out HTTP/1.1" 403`)
		expectParts(t, p.stderr.String(), "--symlinks")
		expectNoParts(t, p.stderr.String(), "DEBUG")

		f.withFlagsAndVariables([]string{"--quiet", "--verbose", "--access-log=../unused"}, func(p *process) {
			p.causeLogLines("out")
			p.signal(syscall.SIGHUP)
			p.stderr.await(t, "SIGHUP")
			p.stop()
			expectParts(t, p.stderr.String(), "--symlinks", "level=DEBUG")
			if logged := p.stdout.String() + f.read("unused"); logged != "" {
				t.Errorf("logged %q", logged)
			}
		})
	})
}

func TestLogFilesAreAppendedTo(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.withFlagsAndVariables([]string{"--access-log=../access", "--error-log=../errors", "--log-format=json"}, func(p *process) {
			p.causeLogLines("out")
			p.stop()
			expectNoParts(t, p.stdout.String()+p.stderr.String(), "/out", "--symlinks")
		})
		lines := strings.Split(strings.TrimSpace(f.read("access")), "\n")
		if len(lines) != 2 || !json.Valid([]byte(lines[1])) || strings.Count(f.read("errors"), "--symlinks") != 2 {
			t.Errorf("after two runs the logs are %q and %q", lines, f.read("errors"))
		}
	})
}

func TestHangUpReopensLogs(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("-v", "-l", f.path("logs/access"), "--error-log", f.path("logs/errors")).serve()
		p.get("/ten?before", 200, ten)
		f.awaitInFile("logs/access", "before")

		// While the folder is gone, the old files stay in use.
		f.must(os.Rename(f.path("logs"), f.path("old")))
		p.signal(syscall.SIGHUP)
		f.awaitInFile("old/errors", "SIGHUP")
		expectParts(t, f.read("old/errors"), "cannot reopen")
		p.get("/ten?between", 200, ten)
		f.awaitInFile("old/access", "between")

		f.must(os.Mkdir(f.path("logs"), 0o755))
		p.signal(syscall.SIGHUP)
		f.awaitInFile("logs/errors", "SIGHUP")
		p.causeLogLines("after")
		p.stop()
		expectParts(t, f.read("logs/access"), "after")
		expectParts(t, f.read("logs/errors"), "--symlinks")
		expectNoParts(t, f.read("old/access"), "after")
	})
}

func TestBlockedLogDropsLinesAndSaysSo(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		r, w := f.fullPipe()
		p := f.ringserve()
		p.cmd.Stdout = w
		c := p.serve().dial()
		for range 3000 {
			c.request("/ten?"+strings.Repeat("a", 4000)).expect(200, ten)
		}
		go func() { _, _ = io.Copy(io.Discard, r) }()
		p.stderr.await(t, "dropped")
	})
}

func TestFullDiskIsReported(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		if _, err := os.Stat("/dev/full"); err != nil {
			testenv.Missing(t, "needs /dev/full")
		}
		p := f.ringserve("-l", "/dev/full").serve()
		p.get("/ten", 200, ten)
		p.stderr.await(t, "no space left")
		p.get("/ten", 200, ten)
		p.stop()
	})
}

func TestClosedOutputDoesNotKill(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		r, w := f.fullPipe()
		p := f.ringserve()
		p.cmd.Stdout = w
		p.serve()
		r.Close()
		p.get("/ten", 200, ten)
		p.stderr.await(t, "broken pipe")
		p.get("/ten", 200, ten)
		p.stop()
	})
}
