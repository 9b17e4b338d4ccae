package httpx_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

func eachTLS(t *testing.T, body func(*testing.T, *fixture)) {
	eachTransport(t, []string{overTLS}, body)
}

func (f *fixture) dialPlain(address string) *client {
	f.t.Helper()
	plain := &fixture{t: f.t, address: address}
	return plain.dial()
}

// over speaks TLS on a plain connection, through the wrapper that wrap returns.
func (f *fixture) over(config *tls.Config, wrap func(net.Conn) net.Conn) (*client, *tls.Conn) {
	c := f.dialPlain(f.address)
	session := tls.Client(wrap(c.stream), config)
	c.stream, c.in = session, bufio.NewReader(timeoutReader{session})
	return c, session
}

func unchanged(c net.Conn) net.Conn { return c }

// splitWriter writes in pieces, each of which goes as its own packet.
type splitWriter struct {
	net.Conn
	size func() int
}

func (s splitWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var wrote int
		wrote, err = s.Conn.Write(p[n:min(len(p), n+s.size())])
		n += wrote
		runtime.Gosched()
	}
	return n, err
}

func TestTLSVersionsWithRecordsSplitAnywhere(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(t *testing.T, f *fixture) {
		f.start(httpx.Config{Routes: map[string]http.Handler{"/echo": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, tls.VersionName(r.TLS.Version), string(body))
		})}})
		random := rand.New(rand.NewPCG(1, 1))
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			config := f.cert.Client.Clone()
			config.MaxVersion, config.ClientSessionCache = version, tls.NewLRUClientSessionCache(1)
			for round, most := range []int{1, 7, 3000} {
				c, session := f.over(config, func(c net.Conn) net.Conn {
					return splitWriter{c, func() int { return 1 + random.IntN(most) }}
				})
				body := noise()[:40*most]
				c.send(head("POST", "/echo", fmt.Sprint("Content-Length: ", len(body))) + body)
				c.read("POST").is(200, tls.VersionName(version)+body)
				if resumed := session.ConnectionState().DidResume; resumed != (round > 0) {
					t.Errorf("connection %d of %s: resumed is %t", round, tls.VersionName(version), resumed)
				}
				c.close()
			}
		}
	})
}

// noEOFConn hides the end of the TCP stream, so only close_notify can give io.EOF.
type noEOFConn struct{ net.Conn }

func (c noEOFConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		err = io.ErrClosedPipe
	}
	return n, err
}

func TestOnlyACleanEndHasCloseNotify(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		f.start(httpx.Config{})
		hide := func(c net.Conn) net.Conn { return noEOFConn{c} }
		c, _ := f.over(f.cert.Client, hide)
		c.ask("GET", "/big", "Connection: close").is(200, noise())
		c.expectEnd()

		c, _ = f.over(f.cert.Client, hide)
		c.send(head("GET", "/big"))
		c.readHead("GET")
		f.write("big", "")
		if _, err := io.ReadAll(c.in); err == nil {
			t.Error("a download that was cut ended with close_notify")
		}
		c.close()
	})
}

func TestWhatIsNotTLSIsRefused(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(t *testing.T, f *fixture) {
		f.start(httpx.Config{})
		c := f.dialPlain(f.address)
		if r := c.ask("GET", "/ten").status(400); !strings.Contains(r.body, "https://") {
			t.Errorf("the page is %q", r.body)
		}
		c.expectEnd()

		c, session := f.over(f.cert.Client, unchanged)
		c.expectUsable()
		_, err := session.NetConn().Write([]byte("\x17\x03\x03\x00\x20" + noise()[:32]))
		f.must(err)
		if _, err := io.ReadAll(c.in); err == nil || !strings.Contains(err.Error(), "bad record MAC") {
			t.Errorf("a forged record gave %v, want an alert", err)
		}
		c.close()
	})
}

func TestAHandshakeMustFinishInTime(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(_ *testing.T, f *fixture) {
		f.start(httpx.Config{HeadTimeout: brief})
		silent, partial := f.dialPlain(f.address), f.dialPlain(f.address)
		partial.send("\x16\x03\x01\x02\x00\x01")
		silent.expectEnd()
		partial.expectEnd()
	})
}

// This counts goroutines, so it runs alone.
func TestHandshakesAreBoundedAndLeaveNoGoroutine(t *testing.T) {
	eachTLS(t, func(t *testing.T, f *fixture) {
		const limit, stuck = 2048, 2200
		f.write("big", noise())
		f.start(httpx.Config{Conn: conn.Config{MaxConns: 2 * stuck, HandshakeTimeout: time.Hour}})
		if f.Info().MaxConns < 2*stuck {
			testenv.Missing(t, "needs a higher limit on open files")
		}
		_, download := f.stall("/big")
		before := runtime.NumGoroutine()

		var clients []*client
		for range stuck {
			clients = append(clients, f.dialPlain(f.address))
			clients[len(clients)-1].send("\x16\x03\x01\x02\x00\x01")
		}
		download.finish().is(200, noise())
		f.get("/ten").is(200, ten)
		f.awaitStats("the oldest have made way", func(s conn.Stats) bool { return s.Conns <= limit+1 })
		// A goroutine ends a little after its connection.
		testenv.Eventually(t, "only the others have a goroutine", func() bool { return runtime.NumGoroutine()-before <= limit+20 })
		for _, c := range clients {
			c.reset()
		}

		clients = clients[:0]
		for range 100 {
			clients = append(clients, f.dial())
			clients[len(clients)-1].expectUsable()
		}
		testenv.Eventually(t, "no connection has a goroutine", func() bool { return runtime.NumGoroutine() < before+20 })
	})
}

func TestRedirectToHTTPS(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(_ *testing.T, f *fixture) {
		f.write(".well-known/acme-challenge/token", "proof")
		listener, err := conn.Listen("127.0.0.1:0")
		f.must(err)
		f.start(httpx.Config{RedirectHTTPS: true}, listener)
		_, port, _ := net.SplitHostPort(f.address)

		c := f.dialPlain(listener.Addr().String())
		c.ask("GET", "//a%20b/?q=1").status(301).has("Location", "https://test:"+port+"/a%20b/?q=1")
		c.ask("DELETE", "/ten").status(308).has("Location", "https://test:"+port+"/ten")
		c.exchange("GET /ten HTTP/1.1\r\nHost: [::1]:80\r\n\r\n").has("Location", "https://[::1]:"+port+"/ten")
		c.ask("GET", "/.well-known/acme-challenge/token").is(200, "proof")
		c.ask("GET", "/.well-known/../ten").status(403)
		c.exchange("GET /ten HTTP/1.0\r\n\r\n").status(400)
		f.get("/ten").is(200, ten)
	})
}
