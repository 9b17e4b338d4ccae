package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
)

// What each policy does over time is tested in the simulator. These show that the
// flags reach it, on the real engines and with real clients.

// from makes the client's next connection come from another loopback address.
func (p *process) from(address string) *client {
	p.t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}, Timeout: waitTimeout}
	stream, err := dialer.Dial("tcp", p.address)
	p.must(err)
	return p.adopt(stream)
}

func TestSharingFlagsReachTheBanner(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "auto").ringserve("--rate", "20 mib/S", "--client-rate=512KiB", "--client-conns=4", "--client-quota", "1 GiB / d",
		"--slots=3", "--max-segments=2", "--ban-time=2d", "--client-prefix=24,48", "--deny=10.0.0.1").
		with("RINGSERVE_ALLOW=127.0.0.0/8, ::1").serve()
	expectParts(t, p.stderr.String(), "rate=20MiB/s client-rate=512KiB/s client-conns=4 client-quota=1GiB/24h0m0s slots=3 "+
		"max-segments=2 ban-time=48h0m0s client-prefix=24,48 allow=[127.0.0.0/8 ::1/128] deny=[10.0.0.1/32]")
}

func TestBadSharingValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for flag, value := range map[string]string{
		"--rate": "20Mbit/s", "--client-rate": "0", "--client-quota": "1GiB", "--client-prefix": "33,64", "--allow": "10.0.0.0/33", "--deny": "example.org",
	} {
		f.ringserve(flag, value).expectError(2, flag, value)
	}
}

func TestLimitsCountAClientOverItsConnections(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		p := f.ringserve("--client-conns=1", "--client-quota=5MiB/1h", "--client-prefix=24,64", "--deny=127.9.0.0/16").serve()
		p.from("127.9.0.1").request("/ten").expect(403, "")

		first := p.from("127.0.1.1")
		first.request("/ten").expect(200, ten)
		if header := p.from("127.0.1.2").request("/ten").expect(429, ""); header.Get("Retry-After") != "1" {
			t.Errorf("a second connection got %v", header)
		}
		first.request("/big").expect(200, noise())
		if header := first.request("/ten").expect(429, ""); len(header.Get("Retry-After")) != len("3600") {
			t.Errorf("over quota, got %v", header)
		}
		p.from("127.0.2.1").request("/ten").expect(200, ten)
	})
}

func TestPacedDownloadsAreWholeAndZeroCopy(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		p := f.ringserve("-v", "--rate=60MiB/s", "--client-rate=40MiB/s").unprivileged().serve()
		p.get("/big", 200, noise())
		p.stop()
		expectParts(t, p.stderr.String(), " sendfile=")
		expectNoParts(t, p.stderr.String(), " direct=")
	})
}

func TestQueuedClientsKeepWaiting(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--slots=1").serve()
		_, running := p.stall()
		curl := f.tool("curl", "-q", "-fsSN", "-o", "by-curl", p.url("/big")).start()
		wget := f.tool("wget", "--no-config", "-q", "-O", "by-wget", p.url("/big")).start()
		_, queued := p.stall()
		_, err := io.ReadFull(queued.Body, make([]byte, 1024)) // This is two keep-alive writes.
		f.must(err)
		p.get("/ten", 200, ten)
		if got := f.read("out/by-curl"); len(got) > 64<<10 || got != noise()[:len(got)] {
			t.Errorf("while it should wait, curl got %d bytes", len(got))
		}

		f.finish(running, 200, noise())
		f.finish(queued, 200, noise()[1024:])
		curl.expectExit(0)
		wget.expectExit(0)
		f.expectFile("out/by-curl", noise())
		f.expectFile("out/by-wget", noise())
	})
}

func TestABanSaysWhyAndUntilWhen(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		p := f.ringserve("--max-segments=1", "--ban-time=1h").serve()
		first := p.dial().request("/big", "Range: bytes=0-6000000").response()
		second := p.dial().request("/big", "Range: bytes=6000001-").response()
		p.stderr.await(t, "banned")
		f.expectCut(first)
		f.expectCut(second)

		refusal := p.dial().request("/ten").response()
		page, _ := io.ReadAll(refusal.Body)
		expectParts(t, string(page), "403", "too many parts of one file", "until", "GMT")
		p.from("127.0.0.2").request("/ten").expect(200, ten)
	})
}

// The pool holds six reads, so the later clients get theirs only by taking buffers back.
func TestStalledClientsLoseTheirBuffersAndNoBytes(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const size = 3 << 20
		f.write("root/big", noise())
		f.evict("root/big")
		p := f.ringserve("--body=direct", "--buffer-memory=2MiB").unprivileged().serve()
		var stalled []*http.Response
		for i := range 16 {
			response := p.dial().request("/big", fmt.Sprintf("Range: bytes=%d-%d", i*1001, i*1001+size)).response()
			_, err := io.ReadFull(response.Body, make([]byte, 1))
			f.must(err)
			stalled = append(stalled, response)
		}
		p.get("/big", 200, noise())
		for i, response := range stalled {
			f.finish(response, 206, noise()[i*1001+1:][:size])
		}
	})
}
