package main

import (
	"net"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestSignalDrains(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			p := f.ringserve().serve()
			idle := p.dial().request("/ten")
			idle.expect(200, ten)
			p.stdout.await(t, "GET /ten") // So it no longer counts as under way.
			first, firstBody := p.stall()
			second, secondBody := p.stall()

			p.signal(signal)
			p.stderr.await(t, "2 downloads. A second signal quits")
			idle.expectEnd()
			testenv.Eventually(t, "the address is free", func() bool {
				listener, err := net.Listen("tcp", p.address)
				return err == nil && listener.Close() == nil
			})
			f.finish(firstBody, 200, noise())
			first.expectEnd()
			f.finish(secondBody, 200, noise())
			second.expectEnd()
			expectParts(t, p.expectExit(0).stdout.String(), "GET /big")
			expectNoParts(t, p.stderr.String(), "cut off")
		}
	})
}

func TestSecondSignalQuits(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--drain-timeout=1h").serve()
		_, download := p.stall()
		p.signal(syscall.SIGINT)
		p.stderr.await(t, "1 download.")
		p.signal(syscall.SIGINT)
		p.expectExit(0)
		f.expectCut(download)
	})
}

func TestDrainTimeout(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--drain-timeout=100ms").serve()
		_, download := p.stall()
		p.stop()
		f.expectCut(download)
		expectParts(t, p.stderr.String(), "--drain-timeout: 1 download cut off")
		expectParts(t, p.stdout.String(), "GET /big")

		p = f.ringserve("--drain-timeout=0s").serve()
		p.stop()
		expectNoParts(t, p.stderr.String(), "cut off")
	})
}

// serveWithBlockedOutput starts a server whose every write to its output blocks.
func (f *fixture) serveWithBlockedOutput() *process {
	p := f.ringserve("--listen=unix:../socket", "--drain-timeout=1h", "-v")
	_, w := f.fullPipe()
	p.cmd.Stdout, p.cmd.Stderr = w, w
	p.network, p.address = "unix", f.path("socket")
	p.start()
	testenv.Eventually(f.t, "the server listens", func() bool {
		probe, err := net.Dial(p.network, p.address)
		return err == nil && probe.Close() == nil
	})
	p.get("/ten", 200, ten)
	p.signal(syscall.SIGHUP)
	return p
}

func TestSignalWorksWhileOutputIsBlocked(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.serveWithBlockedOutput()
		c, download := p.stall()
		p.signal(syscall.SIGTERM)
		f.finish(download, 200, noise())
		c.expectEnd()
		p.expectExit(0)
	})
}

func TestSecondSignalWorksWhileOutputIsBlocked(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.serveWithBlockedOutput()
		p.stall()
		p.signal(syscall.SIGTERM)
		p.signal(syscall.SIGINT) // The second signal differs, because two of one kind could merge.
		p.expectExit(0)
	})
}
