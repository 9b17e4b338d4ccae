package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

// proc locates a file of the serving process.
func (p *process) proc(name string) string {
	return fmt.Sprintf("/proc/%d/%s", p.serving(), name)
}

// statusNumber reads a field of a status file in /proc, or 0 if the thread has gone.
func statusNumber(path, field string) (n int) {
	status, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// activity is the CPU time so far, in hundredths of a second, and how often threads have slept.
func (p *process) activity() (ticks, sleeps int) {
	p.t.Helper()
	stat, err := os.ReadFile(p.proc("stat"))
	p.must(err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(afterName)[11:13] { // utime and stime
		n, _ := strconv.Atoi(field)
		ticks += n
	}
	threads, _ := filepath.Glob(p.proc("task/*/status"))
	supervising, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.cmd.Process.Pid))
	for _, thread := range append(threads, supervising...) {
		sleeps += statusNumber(thread, "voluntary_ctxt_switches")
	}
	return ticks, sleeps
}

// awaitIdle waits for half a second in which the server neither spins nor wakes more often than
// allowed.
func (p *process) awaitIdle(allowedWakes int) {
	p.t.Helper()
	testenv.Eventually(p.t, "the server rests", func() bool {
		ticks, sleeps := p.activity()
		time.Sleep(500 * time.Millisecond)
		laterTicks, laterSleeps := p.activity()
		if !p.running() {
			p.t.Fatal("the server died")
		}
		return laterTicks-ticks <= 1 && laterSleeps-sleeps <= allowedWakes
	})
}

// expectSmallPeak counts the pages of the program once, since the two processes share them.
func (p *process) expectSmallPeak() {
	p.t.Helper()
	serving, supervisor := statusNumber(p.proc("status"), "VmHWM"), statusNumber(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), "RssAnon")
	p.t.Logf("peak resident memory: %.1f MiB serving, and %.1f MiB in the supervisor", float64(serving)/1024, float64(supervisor)/1024)
	if serving == 0 || serving+supervisor >= 64<<10 {
		p.t.Error("want under 64 MiB")
	}
}

func TestIdleServerUsesNoCPU(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("-t1h", "-T1h").serve()
		p.get("/", 200, "")
		p.dial()
		p.dial().send("GET /")
		p.dial().request("/ten").expect(200, ten)
		p.stall()
		p.awaitIdle(0)
	})
}

func TestManyConnectionsFitInLittleMemory(t *testing.T) {
	testenv.Long(t, "opens 10,500 connections")
	const connections, limit = 10_500, 20_000
	eachEngine(t, func(t *testing.T, f *fixture) {
		var own unix.Rlimit
		f.must(unix.Getrlimit(unix.RLIMIT_NOFILE, &own))
		if own.Max < limit {
			testenv.Missing(t, "needs a descriptor limit of %d", limit)
		}
		f.write("root/small", noise()[:1024])
		p := f.ringserve("-l/dev/null", "--loops=2", "-t1h", "-T1h").through("prlimit", fmt.Sprint("--nofile=1024:", limit)).serve()
		if n := p.setting("max-conns"); n < connections {
			t.Fatalf("only %d connections fit in %d descriptors", n, limit)
		}
		clients := make([]*client, connections)
		for i := range clients {
			clients[i] = p.dial()
			f.must(clients[i].stream.(*net.TCPConn).SetLinger(0)) // Leaves no port in TIME_WAIT.
			clients[i].request("/ten").expect(200, ten)
		}
		for range 2 {
			for _, c := range clients {
				c.request("/small")
			}
			for _, c := range clients {
				c.expect(200, noise()[:1024])
			}
		}
		p.expectSmallPeak()
	})
}

func TestHugeFileIsSentInLittleMemory(t *testing.T) {
	size := int64(5 << 30)
	if testing.Short() {
		size = 256 << 20
	}
	eachEngine(t, func(t *testing.T, f *fixture) {
		file, err := os.Create(f.path("root/huge"))
		f.must(err)
		defer file.Close()
		_, err = file.WriteAt([]byte(ten), size-10)
		f.must(err)

		p := f.ringserve("--loops=2").serve()
		c := p.dial().request("/huge")
		response := c.response()
		buffer := make([]byte, 1<<20)
		for range size >> 20 {
			_, err := io.ReadFull(response.Body, buffer)
			f.must(err)
		}
		if end := string(buffer[len(buffer)-10:]); response.ContentLength != size || end != ten {
			t.Errorf("%d bytes that end in %q", response.ContentLength, end)
		}
		p.expectSmallPeak()
		p.stdout.await(t, fmt.Sprint(" 200 ", size))
	})
}
