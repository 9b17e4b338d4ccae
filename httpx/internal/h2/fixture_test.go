package h2_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
	"github.com/ringserve/ringserve/internal/testenv"
)

const (
	ten = "0123456789" // What the file "ten" holds.

	bigSize  = 1<<20 + 4321 // The file "big" needs a slot, and ends off any boundary.
	hugeSize = 1 << 30      // No test reads all of the file "huge".

	waitTimeout = 30 * time.Second       // It bounds each wait, and is long because emulated machines are slow.
	brief       = 400 * time.Millisecond // A timeout that a test means to reach.
)

// noise never repeats, so a misplaced byte shows.
var noise = sync.OnceValue(func() string {
	data := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
})

func big() string { return noise()[:bigSize] }

func TestMain(m *testing.M) {
	testenv.RunAtOnce(16)
	m.Run()
}

// A fixture is a server on a tree that holds "ten" and "huge".
type fixture struct {
	*httpx.Server

	t       *testing.T
	control control.Server
	cert    *testenv.Certificate // Nil without TLS.
	root    string
	address string
}

// serve runs body against a server on each engine, with and without TLS.
func serve(t *testing.T, config httpx.Config, body func(*testing.T, *fixture)) {
	serveOver(t, []string{"h2c", "tls"}, config, body)
}

// servePlain is serve for a test that is slow, and to which TLS makes no difference.
func servePlain(t *testing.T, config httpx.Config, body func(*testing.T, *fixture)) {
	serveOver(t, []string{"h2c"}, config, body)
}

func serveOver(t *testing.T, transports []string, config httpx.Config, body func(*testing.T, *fixture)) {
	t.Parallel()
	for _, engine := range []conn.Engine{conn.Uring, conn.Epoll} {
		for _, transport := range transports {
			t.Run(string(engine)+"+"+transport, func(t *testing.T) {
				t.Parallel()
				if engine == conn.Uring {
					testenv.Ring(t)
				}
				f := &fixture{t: t, root: t.TempDir()}
				if transport == "tls" {
					f.cert = testenv.NewCertificate(t, "test")
					f.cert.Server.NextProtos, f.cert.Client.NextProtos = []string{"h2"}, []string{"h2"}
				}
				f.write("ten", ten)
				f.write("huge", "")
				f.must(os.Truncate(filepath.Join(f.root, "huge"), hugeSize))
				f.start(engine, config)
				body(t, f)
			})
		}
	}
}

// start makes timeouts endless unless config sets them, so that none can hide a hang.
// Every test ends with a check that the server holds nothing.
func (f *fixture) start(engine conn.Engine, config httpx.Config) {
	config.Root, config.H2C = f.root, true
	config.HeadTimeout = cmp.Or(config.HeadTimeout, time.Hour)
	config.KeepAliveTimeout = cmp.Or(config.KeepAliveTimeout, time.Hour)
	config.Conn.IdleTimeout = cmp.Or(config.Conn.IdleTimeout, time.Hour)
	config.Conn.Loops, config.Conn.MaxConns = cmp.Or(config.Conn.Loops, 1), cmp.Or(config.Conn.MaxConns, 256)
	config.Conn.Engine, config.Conn.BufferMemory, config.Conn.Log = engine, 4<<20, slog.New(slog.DiscardHandler)

	listen := conn.Listen
	if f.cert != nil {
		listen = func(address string) (*conn.Listener, error) { return conn.ListenTLS(address, f.cert.Server) }
	}
	listener, err := listen("127.0.0.1:0")
	f.must(err)
	f.address = listener.Addr().String()
	f.Server, err = httpx.Start(config, listener)
	f.must(err)
	f.control = private.Get(f.Server)
	f.t.Cleanup(func() {
		defer func() {
			ctx, cancel := context.WithCancel(context.Background())
			cancel()
			_ = f.Shutdown(ctx)
		}()
		if !f.t.Failed() {
			f.awaitStreams(0)
			testenv.Eventually(f.t, "the server holds nothing", func() bool { return f.Stats() == conn.Stats{} })
		}
	})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.t.Helper()
	f.must(os.WriteFile(filepath.Join(f.root, name), []byte(content), 0o644))
}

func (f *fixture) counter(name string) uint64 { return f.control.Counters()[name] }

func (f *fixture) awaitStreams(n int) {
	f.t.Helper()
	testenv.Eventually(f.t, fmt.Sprint("streams number ", n), func() bool { return f.control.Snapshot().Streams == n })
}

func route(handler http.HandlerFunc) httpx.Config {
	return httpx.Config{Routes: map[string]http.Handler{"/h": handler}}
}

func limited(sharing conn.Sharing) httpx.Config {
	return httpx.Config{Conn: conn.Config{Sharing: sharing}}
}

// behindProxy makes the test's client a trusted proxy.
func behindProxy(config httpx.Config) httpx.Config {
	config.Conn.Proxies.Trusted = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	return config
}
