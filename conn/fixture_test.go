package conn_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

const waitTimeout = 30 * time.Second

// noise is more than a socket buffers, and never repeats.
var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 12<<20+4321)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

// serving is a Handler that holds nothing for a connection.
type serving func(*conn.Conn)

func (s serving) Serve(c *conn.Conn) { s(c) }
func (serving) Closed(*conn.Conn)    {}

func echo(c *conn.Conn) {
	_, _ = c.Write(c.Input())
	c.Consume(len(c.Input()))
	if c.InputEnded() {
		c.Close()
	}
}

type fixture struct {
	t         *testing.T
	network   string
	config    conn.Config
	listeners []*conn.Listener
	clients   []client
	server    *conn.Server
}

// eachServer runs body on each engine, over TCP and a Unix socket. Afterwards the
// clients leave, and the server must hold nothing.
func eachServer(t *testing.T, body func(*testing.T, *fixture)) {
	for _, engine := range []conn.Engine{conn.Uring, conn.Epoll} {
		for _, network := range []string{"tcp", "unix"} {
			t.Run(string(engine)+"/"+network, func(t *testing.T) {
				if engine == conn.Uring {
					testenv.Ring(t)
				}
				f := &fixture{t: t, network: network, config: conn.Config{Engine: engine, Loops: 2, MaxConns: 256}}
				f.listen()
				defer f.stop()
				body(t, f)
				for _, c := range f.clients {
					c.Close()
				}
				testenv.Eventually(t, "the server holds nothing", func() bool { return f.server.Stats() == conn.Stats{} })
			})
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) listen() {
	address := "127.0.0.1:0"
	if f.network == "unix" {
		address = "unix:" + filepath.Join(f.t.TempDir(), "s")
	}
	listener, err := conn.Listen(address)
	must(f.t, err)
	f.listeners = append(f.listeners, listener)
}

func (f *fixture) start(newHandler func() conn.Handler) {
	f.t.Helper()
	var err error
	f.server, err = conn.Start(f.config, newHandler, f.listeners...)
	must(f.t, err)
}

func (f *fixture) serve(handler serving) {
	f.t.Helper()
	f.start(func() conn.Handler { return handler })
}

func (f *fixture) stop() {
	if f.server != nil {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = f.server.Shutdown(now)
	}
}

type client struct {
	net.Conn
	t *testing.T
}

func (f *fixture) dial() client { return f.dialListener(0) }

// dialListener fixes the buffers, or the kernel could buffer all that a test means to stall.
func (f *fixture) dialListener(i int) client {
	f.t.Helper()
	stream, err := net.DialTimeout(f.network, f.listeners[i].Addr().String(), waitTimeout)
	must(f.t, err)
	f.t.Cleanup(func() { stream.Close() })
	must(f.t, stream.(interface{ SetReadBuffer(int) error }).SetReadBuffer(256<<10))
	must(f.t, stream.(interface{ SetWriteBuffer(int) error }).SetWriteBuffer(256<<10))
	f.clients = append(f.clients, client{stream, f.t})
	return client{stream, f.t}
}

func (c client) send(text string) client {
	c.t.Helper()
	must(c.t, c.SetWriteDeadline(time.Now().Add(waitTimeout)))
	_, err := io.WriteString(c, text)
	must(c.t, err)
	return c
}

func (c client) closeWrite() client {
	must(c.t, c.Conn.(interface{ CloseWrite() error }).CloseWrite())
	return c
}

func (c client) receive(n int) string {
	c.t.Helper()
	got := make([]byte, n)
	must(c.t, c.SetReadDeadline(time.Now().Add(waitTimeout)))
	_, err := io.ReadFull(c, got)
	must(c.t, err)
	return string(got)
}

func (c client) expect(want string) client {
	c.t.Helper()
	if got := c.receive(len(want)); got != want {
		c.t.Fatalf("got %.40q, want %.40q", got, want)
	}
	return c
}

func (c client) expectEnd() {
	c.t.Helper()
	must(c.t, c.SetReadDeadline(time.Now().Add(waitTimeout)))
	if rest, err := io.ReadAll(c); len(rest) > 0 || err != nil {
		c.t.Fatalf("want the end, got %.40q, error %v", rest, err)
	}
}

// expectSilence can miss a late answer on a slow machine, but never fails for that.
func (c client) expectSilence() client {
	c.t.Helper()
	must(c.t, c.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if n, err := c.Read(make([]byte, 1)); !os.IsTimeout(err) {
		c.t.Fatalf("want no answer yet, got %d bytes, error %v", n, err)
	}
	return c
}

func TestMain(m *testing.M) {
	testenv.RunAtOnce(8)
	m.Run()
}
