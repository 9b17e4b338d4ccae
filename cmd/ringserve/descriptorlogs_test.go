package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// stream returns one end of a socket pair, as systemd gives for the journal, and what is written to it.
func (f *fixture) stream() (*os.File, *output) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	f.must(err)
	theirs, ours, received := os.NewFile(uintptr(ends[0]), "stream"), os.NewFile(uintptr(ends[1]), "stream"), new(output)
	f.t.Cleanup(func() { theirs.Close() })
	go func() {
		defer ours.Close()
		_, _ = io.Copy(received, ours)
	}()
	return theirs, received
}

// serveOnSocket starts a server whose standard error is not the process's own buffer, and finds its address.
func (p *process) serveOnSocket(stderr *os.File, said *output) {
	p.t.Helper()
	p.cmd.Stderr = stderr
	p.start()
	said.await(p.t, "\nengine=")
	p.network, p.address = "tcp", bannerURL.FindStringSubmatch(said.String())[1]
}

func TestLogsGoToInheritedSockets(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Symlink("/dev/stdout", f.path("link")))
		for _, c := range []struct {
			access, errors     string
			accessFD, errorsFD int
		}{
			{"/dev/stdout", "/dev/stderr", 1, 2},
			{"/proc/self/fd/2", "/dev/fd/1", 2, 1},
			{"/dev/fd/3", "/proc/self/fd/5", 3, 5}, // A serving process has its own descriptors 3 and 4.
			{f.path("link"), "/dev/fd/4", 1, 4},
		} {
			var files [6]*os.File
			var received [6]*output
			for fd := 1; fd < len(files); fd++ {
				files[fd], received[fd] = f.stream()
			}
			p := f.ringserve("--access-log", c.access, "--error-log", c.errors)
			p.cmd.Stdout, p.cmd.ExtraFiles = files[1], files[3:]
			p.serveOnSocket(files[2], received[2])
			p.signal(syscall.SIGHUP)
			received[c.errorsFD].await(t, "reload done, in the same")
			p.causeLogLines("out")
			received[c.accessFD].await(t, "GET /out")
			received[c.errorsFD].await(t, "refused a symbolic link")
			p.stop()
			expectNoParts(t, received[c.errorsFD].String(), "level=ERROR", "GET /out")
		}
	})
}

// A container's runtime makes the pipes as root, so another user can write to them but not open them.
func TestLogsGoToAnotherUsersPipe(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--access-log=/dev/stdout", "--error-log=/dev/stderr").unprivileged().serve()
		p.causeLogLines("out")
		p.stdout.await(t, "GET /out")
		p.stderr.await(t, "refused a symbolic link")
	})
}

func TestADaemonThatLogsToStandardErrorDetaches(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Cleanup(func() {
			var pid int
			if _, err := fmt.Sscan(f.read("pid"), &pid); err == nil {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		})
		f.ringserve("--daemon", "--pid-file=../pid", "--error-log=/dev/stderr").start().expectExit(0)
	})
}

func TestTheJournalIsToldPriorities(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		journal, logged := f.stream()
		var stat unix.Stat_t
		f.must(unix.Fstat(int(journal.Fd()), &stat))
		variable := fmt.Sprintf("JOURNAL_STREAM=%d:%d", stat.Dev, stat.Ino)

		p := f.ringserve("--config", f.write("config.toml", "")).with(variable)
		p.cmd.Stdout = journal
		p.serveOnSocket(journal, logged)
		p.causeLogLines("out")
		f.write("config.toml", "mistake")
		p.signal(syscall.SIGHUP)
		for part, prefix := range map[string]string{"GET /out": "127.0.0.1 ", "refused a symbolic link": "<4>", "reload refused": "<3>"} {
			logged.await(t, part)
			for line := range strings.Lines(logged.String()) {
				if strings.Contains(line, part) && !strings.HasPrefix(line, prefix) {
					t.Errorf("%q does not begin with %q", line, prefix)
				}
			}
		}

		failing := f.ringserve("missing").with(variable)
		failing.cmd.Stderr = journal
		failing.start().expectExit(exitFailure)
		logged.await(t, "<3>ringserve: ")

		// A service's children inherit the variable, also when their output goes elsewhere.
		elsewhere := f.ringserve().with(variable).serve()
		elsewhere.causeLogLines("out")
		elsewhere.stderr.await(t, "refused a symbolic link")
		expectNoParts(t, elsewhere.stderr.String(), "<4>")
	})
}
