package main

import (
	"net"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDefaultBanner(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("-q").with("RINGSERVE_ENGINE=").serve()
		host, port, _ := net.SplitHostPort(p.address)
		if host != "127.0.0.1" {
			t.Fatalf("the default address is %s", p.address)
		}
		expectParts(t, p.stderr.String(), "Serving "+f.path("root")+"\n", "--listen :"+port+"\n",
			"when-full=wait", "idle-timeout=1m0s", "drain-timeout=1m0s", "head-timeout=10s", "max-head=32KiB")
		p.get("/ten", 200, ten)

		expectParts(t, f.ringserve().serve().stderr.String(), "\nengine="+f.engine+" ")
	})
}

func TestEveryAddressIsAnnouncedAndServed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		flags := []string{"--listen=127.0.0.1:0", "--listen=unix:" + f.path("a,b"), "--listen=127.0.0.2:0"}
		if probe, err := net.Listen("tcp", "[::1]:0"); err == nil {
			probe.Close()
			flags = append(flags, "--listen=[::1]:0")
		}
		f.withFlagsAndVariables(flags, func(p *process) {
			banner := p.stderr.String()
			expectNoParts(t, banner, "To share")
			found := bannerURL.FindAllStringSubmatch(banner, -1)
			if len(found) != len(flags) {
				t.Errorf("%d URLs for %d addresses", len(found), len(flags))
			}
			for _, url := range found {
				p.network, p.address = "tcp", url[1]
				if url[2] != "" {
					p.network, p.address = "unix", url[2]
				}
				p.get("/ten", 200, ten)
			}
			p.stop()
			if _, err := os.Lstat(f.path("a,b")); err == nil {
				t.Error("the socket file was left behind")
			}
		})
	})
}

func TestWildcardIsAnnouncedByInterface(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--listen", ":0", "-p", "9").serve()
		_, port, _ := net.SplitHostPort(p.address)
		p.address = "127.0.0.1:" + port
		expectParts(t, p.stderr.String(), "http://"+p.address+"/", "--port is ignored")
		expectNoParts(t, p.stderr.String(), "0.0.0.0", "[::]")
		p.get("/ten", 200, ten)
	})
}

func TestLoopsFollowUsableCPUs(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		if n := f.ringserve().with("GOMAXPROCS=3").serve().setting("loops"); n != 3 {
			t.Errorf("%d loops with GOMAXPROCS=3", n)
		}
		var allowed unix.CPUSet
		f.must(unix.SchedGetaffinity(0, &allowed))
		cpu := 0
		for !allowed.IsSet(cpu) {
			cpu++
		}
		if n := f.ringserve().through("taskset", "-c", strconv.Itoa(cpu)).serve().setting("loops"); n != 1 {
			t.Errorf("%d loops on one of %d CPUs", n, runtime.NumCPU())
		}
	})
}

func TestLoopsNeverWaitForAProcessor(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.ringserve().with("GOMAXPROCS=3", "GODEBUG=schedtrace=10").start().stderr.await(t, "gomaxprocs=10 ")
	})
}

func TestAddressesCanBeBoundAgainAtOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		socket := "unix:" + f.path("socket")
		p := f.ringserve("--listen=127.0.0.1:0", "--listen", socket).serve()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
			c := p.dial().request("/ten", "Connection: close") // Leaves the server's side in TIME_WAIT.
			c.expect(200, ten)
			c.expectEnd()
			p.signal(signal)
			p.expectExit(map[syscall.Signal]int{syscall.SIGKILL: -1}[signal])
			p = f.ringserve("--listen", p.address, "--listen", socket).serve()
		}
	})
}
