package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// engineLine is the banner's last line.
func (p *process) engineLine() string {
	_, rest, _ := strings.Cut(p.stderr.String(), "\nengine=")
	line, _, _ := strings.Cut(rest, "\n")
	return "engine=" + line
}

// ringFixture returns a fixture for tests that start with a working ring and then block it.
func ringFixture(t *testing.T) *fixture {
	t.Parallel()
	testenv.Ring(t)
	return newFixture(t, "auto")
}

func (p *process) expectServing() {
	p.t.Helper()
	p.write("root/big", noise())
	p.get("/ten", 200, ten)
	p.get("/big", 200, noise())
	p.evict("root/big")
	p.get("/big", 200, noise())
	p.get("/", 200, "")
	p.stop()
}

func TestFallbackUnderSeccomp(t *testing.T) {
	t.Parallel()
	for name, reason := range map[string][]string{
		"docker":     {"(io_uring is not available: EPERM, from "},
		"podman":     {"(io_uring is not available: ENOSYS, from a seccomp filter"},
		"linux-4.19": {"(io_uring is not available: ENOSYS, from a seccomp filter"},
		"no-enter":   {"(io_uring is not available: EPERM, from ", "enter"},
		"no-probe":   {"(io_uring is not usable: ", "probe"},
	} {
		t.Run(name, func(t *testing.T) {
			f := ringFixture(t)
			p := f.ringserve().filtered(name).serve()
			expectParts(t, p.engineLine(), append(reason, "engine=epoll ")...)
			p.expectServing()

			f.ringserve("--engine=uring").filtered(name).expectError(1, "uring engine", reason[0][1:])
			f.ringserve("--ring-features=+sqpoll").filtered(name).expectError(1, "cannot use sqpoll", reason[0][1:])
			f.ringserve("--body=zerocopy").filtered(name).expectError(1, "cannot use zerocopy", reason[0][1:])
		})
	}
}

func TestRingWithoutItsNewerFeatures(t *testing.T) {
	f := ringFixture(t)
	p := f.ringserve("-v").filtered("older-ring").serve()
	used, reason, _ := strings.Cut(p.engineLine(), " (")
	expectParts(t, used, "engine=uring ")
	expectNoParts(t, used, "multishot", "provided-buffers", "registered-ring")
	expectParts(t, reason, "without multishot, provided-buffers")
	p.expectServing()
	p.report("operations").expect(t, "RECV", "-RECV.provided", "-RECV.multishot")

	for _, name := range []string{"multishot", "provided-buffers", "registered-ring"} {
		f.ringserve("--ring-features=+"+name).filtered("older-ring").expectError(1, "cannot use "+name+":")
	}
}

func TestEpollNeverCallsIOUring(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "epoll")
	p := f.ringserve().filtered("systemd").serve()
	expectNoParts(t, p.engineLine(), "(")
	p.expectServing()

	f.ringserve("--engine=auto").filtered("systemd").expectError(exitFailure, "bad system call", "--engine epoll")
}

func TestNoLockedMemory(t *testing.T) {
	f := ringFixture(t)
	p := f.ringserve("-v", "--body=copy").through("prlimit", "--memlock=0").unprivileged().serve()
	// Kernels that count the rings themselves allow none.
	expectParts(t, p.engineLine(), "locked memory, which ulimit -l raises")
	p.expectServing()
	if strings.HasPrefix(p.engineLine(), "engine=uring") {
		expectParts(t, p.engineLine(), "registered-memory=0", "without registered buffers")
		p.report("operations").expect(t, "READ", "-READ_FIXED")
	}
}

// answer returns the parts of a response that two servers of one tree should agree on.
func (p *process) answer(target string, fields ...string) (status int, rest string) {
	p.t.Helper()
	c := p.dial().request(target, fields...)
	defer c.stream.Close()
	response := c.response()
	body, err := io.ReadAll(response.Body)
	p.must(err)
	response.Header.Del("Date")
	return response.StatusCode, fmt.Sprint(response.Header, string(body))
}

func TestSameAnswersWithoutNewerSystemCalls(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for _, name := range []string{"outside", "root/.env", "root/dir/file", "root/.git/config"} {
		f.write(name, name)
	}
	f.write("root/big", noise()[:3<<20])
	f.must(syscall.Mkfifo(f.path("root/fifo"), 0o644))
	for link, target := range map[string]string{
		"in": "ten", "dir/up": "../big", "folder": "dir", "dangling": "missing", "loop": "loop",
		"out": "../outside", "parent": "..", "return": "../root/ten", "dir/out": "../../outside",
		"absolute": f.path("outside"), "absolute-in": f.path("root/ten"), "hidden": ".env", "git": ".git",
	} {
		f.must(os.Symlink(target, f.path("root/"+link)))
	}
	statuses := map[int][]string{ // With --symlinks=beneath.
		200: {"/", "/dir/", "/ten", "/big", "/in", "/dir/up", "/folder/", "/folder/file"},
		301: {"/dir", "/folder"},
		403: {
			"/out", "/parent/outside", "/parent/", "/return", "/dir/out", "/absolute", "/absolute-in",
			"/.env", "/hidden", "/git/config", "/git/missing", "/loop", "/loop/file", "/fifo",
		},
		404: {"/missing", "/dangling", "/ten/file", "/in/", "/" + strings.Repeat("n", 300)},
	}
	for _, policy := range []string{"beneath", "never", "follow"} {
		modern := f.ringserve("--symlinks=" + policy).serve()
		old := f.ringserve("--symlinks=" + policy).filtered("linux-4.19").serve()
		for want, targets := range statuses {
			for _, target := range targets {
				for _, fields := range [][]string{nil, {"Range: bytes=3-1000003"}} {
					status, rest := modern.answer(target, fields...)
					if oldStatus, oldRest := old.answer(target, fields...); oldStatus != status || oldRest != rest {
						t.Errorf("%s, %s %q: got %d %.300q, want %d %.300q", policy, target, fields, oldStatus, oldRest, status, rest)
					}
					if policy == "beneath" && fields == nil && status != want {
						t.Errorf("%s: got %d, want %d", target, status, want)
					}
				}
			}
		}
	}
}
