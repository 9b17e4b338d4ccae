package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/fusetest"
	"github.com/ringserve/ringserve/internal/testenv"
)

// Each stuck request has a file of its own, or they would share one look-up.
const (
	smallFiles = 200
	largeFiles = 80
	listings   = 80
)

// remote is a fixture with a FUSE file system, which its servers show as /fuse.
type remote struct {
	*fixture
	fs    *fusetest.FS
	flags []string
}

// eachRemote runs body on each engine, with the file system beneath the root and as a --mount.
func eachRemote(t *testing.T, body func(*testing.T, remote)) {
	files := map[string]string{"big": noise()}
	for i := range smallFiles {
		files[fmt.Sprint("small", i)] = ten
	}
	for i := range largeFiles {
		files[fmt.Sprint("large", i)] = noise()[:100_000]
	}
	for _, place := range []string{"root", "mount"} {
		t.Run(place, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, f *fixture) {
				r, dir := remote{fixture: f, flags: []string{"--loops=2"}}, f.path(place+"/fuse")
				f.must(os.Mkdir(dir, 0o755))
				r.fs = fusetest.Mount(t, dir, files)
				if place == "mount" {
					r.flags = append(r.flags, "--mount=/fuse="+dir)
				}
				body(t, r)
			})
		})
	}
}

func (r remote) serve(flags ...string) *process {
	r.t.Helper()
	return r.ringserve(append(flags, r.flags...)...).serve()
}

func eachHang(t *testing.T, body func(t *testing.T, r remote, hang func(flags ...string) *process)) {
	t.Parallel()
	for name, test := range map[string]struct {
		body string
		ops  []fusetest.Op
	}{
		"lookup":    {"auto", []fusetest.Op{fusetest.Lookup}},
		"open":      {"auto", []fusetest.Op{fusetest.Open, fusetest.Opendir}},
		"getattr":   {"auto", []fusetest.Op{fusetest.Getattr}},
		"read":      {"auto", []fusetest.Op{fusetest.Read, fusetest.Readdir}},
		"pool-read": {"copy", []fusetest.Op{fusetest.Read}},
		"splice":    {"splice", []fusetest.Op{fusetest.Read}},
		"flush":     {"auto", []fusetest.Op{fusetest.Flush}},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "flush" {
				testenv.Long(t, "repeats the test for another kind of request")
			}
			t.Parallel()
			eachRemote(t, func(t *testing.T, r remote) {
				body(t, r, func(flags ...string) *process {
					p := r.serve(append(flags, "--body="+test.body)...)
					r.fs.Hang(test.ops...)
					return p
				})
			})
		})
	}
}

// getStuck asks for large files before small ones, whose look-ups would keep them
// from being opened at all. Only the small ones are stuck whatever hangs.
func (r remote) getStuck(p *process) (small, others []*client) {
	r.t.Helper()
	for i := range largeFiles {
		others = append(others, p.dial().request(fmt.Sprint("/fuse/large", i)))
	}
	testenv.Eventually(r.t, "the file system holds a request", func() bool { return r.fs.Held() > 0 })
	for range listings {
		others = append(others, p.dial().request("/fuse/"))
	}
	for i := range smallFiles {
		small = append(small, p.dial().request(fmt.Sprint("/fuse/small", i)))
	}
	return small, others
}

// signalThreads sends each thread of the serving process the signal by which Go's runtime
// preempts goroutines. The runtime can do so at any time, and no stuck request may end by it.
func (p *process) signalThreads() {
	p.t.Helper()
	serving := p.serving()
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", serving))
	p.must(err)
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = syscall.Tgkill(serving, id, syscall.SIGURG) // The thread may have ended.
	}
}

func TestHungFileSystemStallsOnlyItsOwnRequests(t *testing.T) {
	eachHang(t, func(t *testing.T, r remote, hang func(...string) *process) {
		r.write("root/big", noise())
		r.write("root/folder/file", "file")
		r.must(os.Symlink("folder/file", r.path("root/link")))
		p := hang("-t1h", "--drain-timeout=10ms")
		r.getStuck(p)

		for range 4 { // To meet both loops.
			p.signalThreads()
			p.get("/ten", 200, ten)
			p.get("/link", 200, "file")
			p.get("/missing", 404, "")
			p.get("/", 200, "")
			p.get("/folder/", 200, "")
		}
		p.get("/big", 200, noise())
		r.evict("root/big")
		r.evict("root/ten")
		p.get("/big", 200, noise())
		p.get("/ten", 200, ten)

		p.stop()
		expectParts(t, p.stderr.String(), "a file system that does not answer")
		stuck := regexp.MustCompile(`(\d+) downloads cut off|$`).FindStringSubmatch(p.stderr.String())[1]
		if n, _ := strconv.Atoi(stuck); n < smallFiles {
			t.Errorf("only %d requests were stuck", n)
		}
	})
}

func TestStuckClientsAreTimedOut(t *testing.T) {
	eachHang(t, func(t *testing.T, r remote, hang func(...string) *process) {
		p := hang("-t500ms")
		small, others := r.getStuck(p)
		for i, c := range append(small, others...) {
			if got, err := io.ReadAll(c.in); os.IsTimeout(err) || i < len(small) && strings.HasSuffix(string(got), ten) {
				t.Fatalf("client %d: want it cut off, got %.80q, error %v", i, got, err)
			}
			c.stream.Close()
		}

		// What the late answers open must be closed, or the drain would not end.
		r.fs.Recover()
		p.stop()
		expectNoParts(t, p.stderr.String(), "does not answer")
	})
}

func TestFilesAreServedThroughFUSE(t *testing.T) {
	t.Parallel()
	eachRemote(t, func(t *testing.T, r remote) {
		for _, body := range []string{"auto", "splice", "copy", "direct"} {
			p := r.serve("--body=" + body)
			p.get("/fuse/small7", 200, ten)
			p.get("/fuse/missing", 404, "")
			p.get("/fuse/big", 200, noise())
			p.dial().request("/fuse/big", "Range: bytes=4095-1000002").expect(206, noise()[4095:1_000_003])
			_, listing := p.answer("/fuse/")
			expectParts(t, listing, `"big"`, `"small99"`)
		}
	})
}

func TestReadErrorIsAnsweredOrCut(t *testing.T) {
	t.Parallel()
	eachRemote(t, func(t *testing.T, r remote) {
		p := r.serve()
		r.fs.Fail(fusetest.Read, syscall.EIO, math.MaxInt)
		p.get("/fuse/small1", 500, "")
		p.stderr.await(t, `path=/fuse/small1 error="input/output error"`)
		r.expectCut(p.dial().request("/fuse/big").response())
		p.stderr.await(t, `big offset=0 error="input/output error"`)

		r.fs.Fail(fusetest.Read, 0, 0)
		p.get("/fuse/small1", 200, ten)
		p.get("/fuse/big", 200, noise())
	})
}

// Such file systems give EINTR when a signal comes, and Go's runtime sends its own.
func TestInterruptedCallsAreRetried(t *testing.T) {
	t.Parallel()
	eachRemote(t, func(t *testing.T, r remote) {
		p := r.serve()
		for i, op := range []fusetest.Op{fusetest.Lookup, fusetest.Getattr, fusetest.Open, fusetest.Read} {
			for name, content := range map[string]string{"small": ten, "large": noise()[:100_000]} {
				r.fs.Fail(op, syscall.EINTR, 3)
				p.get(fmt.Sprint("/fuse/", name, i), 200, content)
				if r.fs.Failures() == 3 {
					t.Errorf("no request of kind %d was made", op)
				}
			}
		}
	})
}
