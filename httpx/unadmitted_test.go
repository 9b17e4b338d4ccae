package httpx_test

import (
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

// otherClient is a loopback address that the fixture's own clients do not have.
var otherClient = netip.MustParsePrefix("127.0.0.2/32")

// dialAsOtherClient opens a connection from that address, and sends nothing.
func (f *fixture) dialAsOtherClient() net.Conn {
	f.t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: otherClient.Addr().AsSlice()}, Timeout: waitTimeout}
	stream, err := dialer.Dial("tcp", f.address)
	if err != nil { // The server has already reset it.
		stream, _ = net.Pipe()
		stream.Close()
	}
	f.t.Cleanup(func() { stream.Close() })
	return stream
}

func TestSilentConnectionsCannotTakeEverySlot(t *testing.T) {
	for name, sharing := range map[string]conn.Sharing{
		"client-conns": {ClientConns: 2},
		"deny":         {Deny: []netip.Prefix{otherClient}},
		"allow":        {Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}},
		"ban":          {},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, httpx.Config{Conn: conn.Config{MaxConns: 16, Sharing: sharing}}, func(t *testing.T, f *fixture) {
				if name == "ban" {
					private.Get(f.Server).AddBan(control.Ban{Network: otherClient, Until: time.Now().Add(time.Hour)})
				}
				for range 300 { // Waiting for them to time out would take longer than waitTimeout.
					f.dialAsOtherClient()
				}
				f.expectTen("/ten")
			})
		})
	}
}

func TestASilentConnectionThatWouldBeRefusedIsClosed(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.start(httpx.Config{Conn: conn.Config{Sharing: conn.Sharing{Deny: []netip.Prefix{otherClient}}}})
		allowed, denied := f.dial(), f.dialAsOtherClient()
		f.must(denied.SetReadDeadline(time.Now().Add(waitTimeout)))
		if _, err := denied.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
			t.Errorf("want the connection reset, got %v", err)
		}
		allowed.expectUsable()
	})
}

// A connection that has had its last response no longer counts for ClientConns.
func TestClosingConnectionsCannotTakeEverySlot(t *testing.T) {
	cfg := httpx.Config{Conn: conn.Config{Loops: 1, MaxConns: 8, Sharing: conn.Sharing{ClientConns: 1}}}
	serve(t, cfg, func(t *testing.T, f *fixture) {
		f.write("medium", noise()[:40<<10])
		var clients []*client
		for range 20 {
			c := f.dialWith(4 << 10) // The rest of the file stays in the server's socket.
			c.send(head("GET", "/medium", "Connection: close"))
			if _, err := c.in.Peek(1); err != nil {
				t.Fatalf("connection %d: %v", len(clients), err)
			}
			clients = append(clients, c)
		}
		for _, c := range clients {
			c.read("GET").is(200, noise()[:40<<10])
			_, _ = io.Copy(io.Discard, c.in)
		}
	})
}

func TestAProxyIsKnownByEitherSpellingOfItsAddress(t *testing.T) {
	cfg := httpx.Config{Conn: conn.Config{
		Proxies: conn.Proxies{Trusted: []netip.Prefix{netip.MustParsePrefix("::ffff:127.0.0.1/128")}},
		Sharing: conn.Sharing{Allow: []netip.Prefix{netip.MustParsePrefix("192.0.2.1/32")}},
	}}
	serve(t, cfg, func(t *testing.T, f *fixture) {
		f.get("/ten", "X-Forwarded-For: 192.0.2.1").is(200, ten)
		f.get("/ten", "X-Forwarded-For: 192.0.2.2").status(403)
	})
}
