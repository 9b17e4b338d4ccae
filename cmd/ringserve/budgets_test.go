package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestMountsCountAgainstTheDescriptorLimit(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		args := []string{"--loops=2", "-q", "-t1h", "-T1h"}
		for i := range 800 {
			f.write(fmt.Sprintf("root/m%d/ten", i), ten) // Mounts of one folder would share a descriptor.
			args = append(args, fmt.Sprintf("--mount=/m%d=m%[1]d", i))
		}
		p := f.ringserve(args...).through("prlimit", "--nofile=1024").serve()
		for range p.setting("max-conns") {
			p.dial().request("/m7/ten").expect(200, ten)
		}
		f.ringserve(args...).through("prlimit", "--nofile=850").expectError(exitFailure, "801 taken by roots and mounts")
	})
}

func TestClientsThatNeverReadHoldLittleInput(t *testing.T) {
	const clients = 900
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		p := f.ringserve("--loops=1", "-q", "-t1h").serve()
		p.get("/ten", 200, ten)
		before := statusNumber(p.proc("status"), "RssAnon")
		if n := p.setting("max-conns"); n <= clients {
			testenv.Missing(t, "needs a higher limit on open files")
		}
		const padded = "GET /ten HTTP/1.1\r\nHost: test\r\nPadding: %0900d\r\n\r\n"
		pipeline := "GET /big HTTP/1.1\r\nHost: test\r\n\r\n" + strings.Repeat(fmt.Sprintf(padded, 0), 90)
		var last *client
		for range clients {
			last = p.dial()
			f.must(last.stream.(*net.TCPConn).SetReadBuffer(64 << 10))
			f.must(last.stream.(*net.TCPConn).SetLinger(0))
			last.send(pipeline)
		}
		last.expect(200, noise())
		for range 90 { // The connections that waited in the listen queue are not lost.
			last.expect(200, ten)
		}
		// Each would otherwise hold 64 KiB or more, which is 56 MiB. The ring's own buffers take 8.
		if grown := statusNumber(p.proc("status"), "RssAnon") - before; grown > 28<<10 {
			t.Errorf("the server grew by %d MiB", grown>>10)
		}
	})
}

// inMemoryGroup makes the child start in a new control group with that much memory.
func (p *process) inMemoryGroup(limit int) *process {
	p.t.Helper()
	testenv.Root(p.t, "make a control group")
	membership, err := os.ReadFile("/proc/self/cgroup")
	p.must(err)
	parent, setting := "/sys/fs/cgroup", "memory.max"
	if _, rest, v1 := strings.Cut(string(membership), ":memory:"); v1 {
		own, _, _ := strings.Cut(rest, "\n")
		parent, setting = filepath.Join("/sys/fs/cgroup/memory", own), "memory.limit_in_bytes"
	}
	group, err := os.MkdirTemp(parent, "ringserve-test-")
	if err == nil {
		p.t.Cleanup(func() {
			testenv.Eventually(p.t, "the group is empty", func() bool { return syscall.Rmdir(group) == nil })
		})
		err = os.WriteFile(filepath.Join(group, setting), []byte(strconv.Itoa(limit)), 0)
	}
	if err != nil {
		testenv.Missing(p.t, "needs a control group with a memory limit: %v", err)
	}
	return p.through("sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, group)
}

func TestManyLoopsFitInLittleMemory(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		p := f.ringserve("-q", "--body=direct").with("GOMAXPROCS=32").inMemoryGroup(128 << 20).serve()
		expectParts(t, p.stderr.String(), "buffer-memory=16MiB")
		var clients []*client
		for range 64 {
			clients = append(clients, p.dial().request("/big", "Range: bytes=0-3999999"))
		}
		for _, c := range clients {
			_, err := io.Copy(io.Discard, c.response().Body)
			f.must(err)
		}
		expectNoParts(t, p.stderr.String(), "crashed")
	})
}
