package main

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// occupy opens n connections that each hold a slot.
func (p *process) occupy(n int) []*client {
	p.t.Helper()
	clients := make([]*client, n)
	for i := range clients {
		clients[i] = p.dial().request("/ten")
		clients[i].expect(200, ten)
	}
	return clients
}

func TestFullServerWaitsWithoutCPU(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("-c3", "--loops=2", "-t1h").serve()
		holders := p.occupy(3)
		waiting := []*client{p.dial().request("/ten"), p.dial().request("/ten"), p.dial().request("/ten")}
		p.awaitIdle(0)
		waiting[0].expectSilence()
		for i, holder := range holders {
			holder.stream.Close()
			waiting[i].expect(200, ten)
		}
	})
}

func TestFullServerRejects(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("-c3", "--when-full=reject", "-t1h").serve()
		holders := p.occupy(3)
		if p.get("/ten", 503, "").Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
		p.awaitIdle(0)
		holders[0].request("/ten").expect(200, ten)
	})
}

func TestRunningOutOfDescriptors(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--loops=2").serve()
		established := p.occupy(1)[0]
		var usual unix.Rlimit
		f.must(unix.Prlimit(p.serving(), unix.RLIMIT_NOFILE, nil, &usual))
		f.must(unix.Prlimit(p.serving(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))

		for _, target := range []string{"/ten", "/"} {
			established.request(target).expect(503, "")
		}
		p.stderr.await(t, "too many open files")

		// Accepts that are already armed keep the old limit, so many clients are needed before one
		// fails.
		var last *client
		for range 100 {
			last = p.dial()
		}
		last.request("/ten")
		p.awaitIdle(500)
		last.expectSilence()

		f.must(unix.Prlimit(p.serving(), unix.RLIMIT_NOFILE, &usual, nil))
		last.expect(200, ten)
		p.get("/ten", 200, ten)
	})
}

func TestLowDescriptorLimit(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--loops=1").through("prlimit", "--nofile=32:200").serve()
		conns, files := p.setting("max-conns"), p.setting("max-files")
		expectParts(t, p.stderr.String(), fmt.Sprintf("lowered from 16384 to %d", conns), "ulimit")
		if conns <= 32 || conns+files > 200 || files >= conns {
			t.Fatalf("%d connections and %d files in 200 descriptors", conns, files)
		}

		// Every slot asks for a file of its own. Those beyond the budget wait, and none fails.
		clients := p.occupy(conns)
		for i, c := range clients {
			name := fmt.Sprint("/file", i)
			f.must(os.Truncate(f.write("root"+name, ""), 1<<30))
			c.request(name)
			if i < files {
				expectOK(c)
			}
		}
		clients[files].expectSilence()
		for i := files; i < conns; i++ {
			clients[i-files].stream.Close()
			expectOK(clients[i])
		}
		expectNoParts(t, p.stderr.String(), "too many open files")
	})
}

func expectOK(c *client) {
	c.t.Helper()
	if response := c.response(); response.StatusCode != http.StatusOK {
		c.t.Fatalf("got %s", response.Status)
	}
}
