package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// freeze stops a process, and waits until each of its threads has stopped. Until then one could still accept a client.
func (f *fixture) freeze(pid int) {
	f.must(syscall.Kill(pid, syscall.SIGSTOP))
	testenv.Eventually(f.t, "the process is stopped", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		return !slices.ContainsFunc(threads, func(path string) bool {
			status, _ := os.ReadFile(path)
			return !strings.Contains(string(status), "State:\tT")
		})
	})
}

func TestHealthFailsWhileTheServingProcessIsFrozen(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		p := f.ringserve("--admin=127.0.0.1:0").serve()
		serving := p.serving()
		f.freeze(serving)
		t.Cleanup(func() { _ = syscall.Kill(serving, syscall.SIGCONT) })
		p.awaitHealth(503, "the serving process does not answer")
		f.must(syscall.Kill(serving, syscall.SIGCONT))
		p.awaitHealth(200, "ok")
		p.get("/ten", 200, ten)
	})
}

func TestTheStatusPageLastsThroughADrainAfterAnUpgrade(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--admin=127.0.0.1:0", "--admin=unix:"+f.path("admin"))
		_, download := p.stall()
		f.ctl("upgrade")
		p.signal(syscall.SIGTERM)
		p.stderr.await(t, "1 download. A second signal quits")
		for range 20 { // The new process has no download, so it would have ended by now.
			f.ctl("status")
		}
		expectParts(t, p.admin("/status.json", 200), "/big")
		local, err := net.Dial("unix", f.path("admin"))
		f.must(err)
		p.adopt(local).request("/healthz").expect(503, "draining\n")
		f.finish(download, 200, noise())
		p.expectExit(0)
	})
}

func TestOrphansAreReapedAsProcess1(t *testing.T) {
	testenv.Root(t, "make a namespace of process ids")
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.replace("programs/orphan", "#!/bin/sh\n(sleep 60 >/dev/null 2>&1 &)\nprintf 'Content-Type: text/plain\\n\\ndone'\n", 0o755)
		p := f.ringserve("--cgi=/cgi=" + f.path("programs"))
		p.cmd.SysProcAttr.Cloneflags, p.cmd.SysProcAttr.Pdeathsig = syscall.CLONE_NEWPID, 0
		p.serve()
		for range 3 {
			p.get("/cgi/orphan", 200, "done") // The server kills what the program leaves running.
		}
		p.killServing() // It waits until the supervisor has no other child, not even a zombie.
		p.stderr.await(t, "signal: killed")
		p.get("/ten", 200, ten)
		p.stop()
	})
}

// freeDualStackPort returns a port that was free for both IPv4 and IPv6 a moment ago.
func (f *fixture) freeDualStackPort() string {
	f.t.Helper()
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		testenv.Missing(f.t, "needs IPv6 on the loopback: %v", err)
	}
	f.must(probe.Close())
	return strconv.Itoa(int(testenv.FreePort(f.t, "::").Port()))
}

func TestBothWildcardsShareAPort(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		port := f.freeDualStackPort()
		listen := func(hosts ...string) string {
			return f.write("c.toml", fmt.Sprintf("listen = ['%s:%s']", strings.Join(hosts, ":"+port+"', '"), port))
		}
		p := f.controlled("--config", listen("0.0.0.0", "[::]"))
		expectBoth := func() {
			t.Helper()
			for _, host := range []string{"127.0.0.1:", "[::1]:"} {
				p.address = host + port
				p.get("/ten", 200, ten)
			}
		}
		expectBoth()
		for _, hosts := range [][]string{{"[::]"}, {"[::]", "0.0.0.0"}, {"0.0.0.0"}, {"0.0.0.0", "[::]"}} {
			listen(hosts...)
			f.ctl("reload")
			expectBoth()
		}
		listen("[::]", "")
		f.ctlCommand("reload").expectError(exitFailure, "it overlaps --listen [::]:"+port)
		expectBoth()
	})
}

func TestEachFamilyCanHaveItsOwnListener(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		port := f.freeDualStackPort()
		certificate, flags := f.issue("a.test")
		p := f.controlled(append(flags, "--listen-tls=0.0.0.0:"+port, "--admin=[::]:"+port)...)
		p.address = "127.0.0.1:" + port
		p.expectCertificate(certificate)
		p.address = "[::1]:" + port
		p.get("/healthz", 200, "ok\n")
		p.stop()

		port = f.freeDualStackPort()
		config := f.write("c.toml", fmt.Sprintf("listen = ['[::]:%s', '127.0.0.1:%[1]s']", port))
		p = f.controlled("--config", config, "--accept=reuseport", "--loops=2")
		f.write("c.toml", fmt.Sprintf("listen = '[::]:%s'", port)) // Its socket cannot begin to take IPv4.
		f.ctlCommand("reload").expectError(exitFailure, "takes a restart")
		for _, host := range []string{"127.0.0.1:", "[::1]:"} {
			p.address = host + port
			p.get("/ten", 200, ten)
		}
	})
}
