package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

const http2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

func TestFlagsChooseWhereHTTP2IsSpoken(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		certificate, flags := f.issue("a.test")
		certificate.Client.NextProtos = []string{"http/1.1", "h2"}
		p := f.controlled(append(flags, "--listen=127.0.0.1:0", "--listen-tls=127.0.0.1:0", "--config", f.write("c.toml", ""))...)
		expectALPN := func(want string) {
			t.Helper()
			session := p.overTLS().expectCertificate(certificate).stream.(*tls.Conn)
			defer session.Close()
			if got := session.ConnectionState().NegotiatedProtocol; got != want {
				t.Errorf("ALPN gave %q, want %s", got, want)
			}
		}
		expectParts(t, p.stderr.String(), " http2=tls\n")
		expectALPN("h2")
		p.dial().send(http2Preface).expect(505, "")

		f.write("c.toml", "no-http2 = true")
		expectParts(t, f.ctl("reload"), " http2=off\n")
		expectALPN("http/1.1")

		f.write("c.toml", "h2c = true")
		expectParts(t, f.ctl("reload"), " http2=tls,plain\n")
		expectALPN("h2")
		f.finish(p.dialHTTP2("http").get("/ten"), 200, ten)
		p.get("/ten", 200, ten)
		p.dial().request("/ten", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: ").expect(200, ten)
	})
}

func TestH2CWithNoHTTP2IsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.ringserve("--h2c", "--no-http2").expectError(exitFailure, "--h2c", "--no-http2")
	f.ringserve("check", "--h2c").with("RINGSERVE_NO_HTTP2=1").expectError(exitFailure, "--h2c", "--no-http2")
}

func TestStreamsAreShownAndKicked(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Truncate(f.write("root/kicked", ""), 1<<30))
		f.write("root/big", noise())
		p := f.controlled("--h2c", "--admin=127.0.0.1:0", "--log-format=json")
		p.get("/ten", 200, ten)
		expectNoParts(t, f.ctl("status"), "HTTP/2")
		c := p.dialHTTP2("http")
		f.finish(c.get("/ten"), 200, ten)
		p.stdout.await(t, `"target":"/ten","protocol":"HTTP/2.0"`)
		kicked, spared := c.get("/kicked"), c.get("/big")

		f.awaitStatus("one connection has two streams", func(now status.Status) bool {
			return now.Connections == 1 && now.Streams == 2 && now.Processes[0].Streams == 2
		})
		expectParts(t, f.ctl("status"), "2 streams open, 1 ended; 0 floods")
		expectParts(t, f.ctl("transfers"), "PROTOCOL", "HTTP/2")
		expectParts(t, p.admin("/metrics", 200), "ringserve_streams 2\n", "ringserve_http2_floods_total 0\n",
			`ringserve_requests_total{protocol="HTTP/1.1"} 1`, `ringserve_requests_total{protocol="HTTP/2"} 1`)
		expectParts(t, p.admin("/status.json", 200), `"streams":2`, `"protocol":"HTTP/2"`, `"requests":{"HTTP/1.1":1,"HTTP/2":1}`, `"http2_floods":0`)

		expectParts(t, f.ctl("kick", p.statusJSON("search=kicked").Transfers[0].ID), "Cut 1 transfer.")
		f.expectStreamError(kicked.Body, "CANCEL")
		f.finish(spared, 200, noise())
		last := c.get("/kicked")
		expectParts(t, f.ctl("kick", "127.0.0.1"), "Cut 1 connection.")
		f.expectCut(last) // The kernel reports a reset once, and the client's writer may get it first.
		f.awaitStatus("the connection has gone", func(now status.Status) bool { return now.Connections == 0 })

		const settings, ping = "\x00\x00\x00\x04\x00\x00\x00\x00\x00", "\x00\x00\x08\x06\x00\x00\x00\x00\x0012345678"
		p.dial().send(http2Preface + settings + strings.Repeat(ping, 3000))
		f.awaitStatus("the flood is counted", func(now status.Status) bool { return now.Totals.Floods == 1 })
	})
}

func (f *fixture) expectStreamError(body io.Reader, part string) {
	f.t.Helper()
	_, err := io.Copy(io.Discard, body)
	expectParts(f.t, fmt.Sprint(err), part)
}

func TestCGIOverHTTP2(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("env", plainHead+"env")
		f.script("echo", plainHead+`echo "$CONTENT_LENGTH"; cat`)
		f.script("family", cgiFamily+"sleep 600")
		_, flags := f.issue("a.test")
		p := f.gateway(append(flags, "--listen-tls=127.0.0.1:0")...).serve()
		c := p.dialHTTP2("https")

		variables, err := io.ReadAll(c.get("/cgi/env", "Cookie: a=1; b=2").Body)
		f.must(err)
		expectParts(t, string(variables), "SERVER_PROTOCOL=HTTP/2.0\n", "HTTP_HOST="+p.address+"\n", "HTTP_COOKIE=a=1; b=2\n", "HTTPS=on\n")
		expectNoParts(t, string(variables), "CONTENT_LENGTH")

		upload := noise()[:2<<20] // It is larger than a stream's widest window.
		withLength, withoutLength := strings.NewReader(upload), io.MultiReader(strings.NewReader(upload))
		for _, body := range []io.Reader{withLength, withoutLength} {
			f.finish(c.post("/cgi/echo", body), 200, fmt.Sprint(len(upload), "\n", upload))
		}

		cancelled, pids := c.get("/cgi/family"), make([]int, 2)
		_, err = fmt.Fscanln(cancelled.Body, &pids[0], &pids[1])
		f.must(err)
		cancelled.Body.Close()
		f.awaitExits(pids)
		f.finish(c.get("/ten"), 200, ten)
	})
}

func TestAProgramMayEndWhileItsStreamsWindowIsClosed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const size, part = 256<<10 + 100, 8 << 10 // The size is just over the client's window.
		f.script("zeros", plainHead+fmt.Sprint("head -c ", size, " /dev/zero; exit 3"))
		p := f.gateway("--h2c").serve()
		response := p.dialHTTP2("http").get("/cgi/zeros")
		p.stderr.await(t, "exit status 3")
		_, err := io.ReadFull(response.Body, make([]byte, part)) // This sends one WINDOW_UPDATE, which must be enough.
		f.must(err)
		p.stdout.await(t, "GET /cgi/zeros")
		f.finish(response, 200, strings.Repeat("\x00", size-part))
	})
}

func TestADrainLosesNoStream(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/medium", noise()[:1<<20])
		_, flags := f.issue("a.test")
		p := f.serveTLS(flags...)
		p.dialHTTP2("https") // An idle connection must not delay the exit.
		stalled := p.dialHTTP2("https").get("/medium")

		var clients sync.WaitGroup
		var requests [3]atomic.Int64
		t.Cleanup(clients.Wait)
		for i := range requests {
			c := p.dialHTTP2("https")
			clients.Go(func() { c.requestUntilGoAway(t.Context(), &requests[i]) })
			testenv.Eventually(t, "the connection is busy", func() bool { return requests[i].Load() >= 10 })
		}
		p.signal(syscall.SIGTERM)
		clients.Wait()
		f.finish(stalled, 200, noise()[:1<<20])
		p.expectExit(0)

		answered := 1 + requests[0].Load() + requests[1].Load() + requests[2].Load()
		if logged := strings.Count(p.stdout.String(), "\n"); int64(logged) != answered {
			t.Errorf("%d lines were logged for %d responses", logged, answered)
		}
	})
}

func TestStoppingCountsStreamsAsDownloads(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Truncate(f.write("root/big", ""), 1<<30))
		p := f.ringserve("--h2c", "--drain-timeout=100ms").serve()
		c := p.dialHTTP2("http")
		c.get("/big")
		c.get("/big")
		p.stop()
		expectParts(t, p.stderr.String(), "--drain-timeout: 2 downloads cut off")
	})
}
