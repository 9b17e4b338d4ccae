package httpx_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

// engines is what every test runs on.
var engines = []conn.Engine{conn.Uring, conn.Epoll}

const (
	ten = "0123456789" // What the file "ten" holds.

	waitTimeout = 30 * time.Second       // It bounds each wait, and is long because emulated machines are slow.
	brief       = 200 * time.Millisecond // A timeout that a test means to reach.
)

// noise is more than a socket buffers, ends off any boundary and never repeats.
var noise = sync.OnceValue(func() string {
	data := make([]byte, 12<<20+4321)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
})

// fixture is a tree that holds "ten", and a server on it.
type fixture struct {
	*httpx.Server // Nil before start.

	t         *testing.T
	engine    conn.Engine
	transport string
	cert      *testenv.Certificate // Nil without TLS.
	root      string               // Its parent is the test's too, and is outside the root.
	address   string
	errorLog  logBuffer
	stopped   bool
}

// These are the ways by which a request reaches the server.
const (
	plain         = ""
	overTLS       = "+tls"
	behindNetHTTP = "+nethttp"
	overH2        = "+h2"
	overH2C       = "+h2c"
	overHTTP2     = "either of the two" // See http2Transport.
)

// eachEngine runs body for each engine and each transport, and leaves it to start the server.
func eachEngine(t *testing.T, body func(*testing.T, *fixture)) {
	transports := []string{plain, overTLS}
	if !listed(t, ownSocketTests) && !testing.Short() {
		transports = append(transports, behindNetHTTP)
	}
	if !listed(t, http1Tests) && !testing.Short() {
		transports = append(transports, overHTTP2)
	}
	eachTransport(t, transports, body)
}

// waitingTests spend their time waiting, so their engines and transports run at once. With t.Parallel
// those would queue behind every other test, and leave the machine idle at the end.
var waitingTests = []string{
	"TestLingeringIsBounded", "TestDateKeepsTime", "TestSlowSteadyReaderIsNeverClosed", "TestKeepAliveTimeout",
	"TestAReadDeadlineAfterTheBodyDoesNotEndTheResponse", "TestADeadlineReplacesTheIdleTimeout",
	"TestOnlyAStalledClientTimesOutOfAnUpload", "TestASilentConnectionThatWouldBeRefusedIsClosed",
	"TestBlockedAccessLogDropsAndCounts", "TestBlockedErrorLogDoesNotStopServing",
	"TestHandlerIsCancelled", "TestSlowClientHoldsBackTheHandler", "TestSlowHandlerHoldsBackTheClient", "TestHandlerLearnsOfAPlainClose",
	"TestFullServerServesTheNextClientFromAnyLoop", "TestStalledReaderIsClosed",
}

func eachTransport(t *testing.T, transports []string, body func(*testing.T, *fixture)) {
	var running sync.WaitGroup
	defer running.Wait()
	run := func(name string, subtest func(*testing.T)) {
		if listed(t, waitingTests) {
			running.Go(func() { t.Run(name, subtest) })
		} else {
			t.Run(name, subtest)
		}
	}
	for _, engine := range engines {
		for _, transport := range transports {
			if transport == overHTTP2 {
				transport = http2Transport(t, engine)
			}
			run(string(engine)+transport, func(t *testing.T) {
				if engine == conn.Uring {
					testenv.Ring(t)
				}
				f := &fixture{t: t, engine: engine, transport: transport, root: filepath.Join(t.TempDir(), "root")}
				if transport == overTLS || transport == overH2 {
					f.cert = testenv.NewCertificate(t, "test")
				}
				if transport == overH2 {
					f.cert.Server.NextProtos, f.cert.Client.NextProtos = []string{"h2", "http/1.1"}, []string{"h2", "http/1.1"}
				}
				f.write("ten", ten)
				body(t, f)
			})
		}
	}
}

func TestMain(m *testing.M) {
	testenv.RunAtOnce(8)
	m.Run()
}

// serve runs body against a started server for each engine, beside other tests.
func serve(t *testing.T, cfg httpx.Config, body func(*testing.T, *fixture)) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.start(cfg)
		body(t, f)
	})
}

// start makes timeouts endless unless cfg sets them, so that none can hide a hang.
// Every test ends with a check that the server holds nothing.
func (f *fixture) start(cfg httpx.Config, more ...*conn.Listener) {
	f.t.Helper()
	cfg.Root = cmp.Or(cfg.Root, f.root)
	cfg.HeadTimeout = cmp.Or(cfg.HeadTimeout, time.Hour)
	cfg.Conn.IdleTimeout = cmp.Or(cfg.Conn.IdleTimeout, time.Hour)
	cfg.H2C = cfg.H2C || f.transport == overH2C
	cfg.Conn.Engine = f.engine
	cfg.Conn.Loops = cmp.Or(cfg.Conn.Loops, 2)
	cfg.Conn.MaxConns = cmp.Or(cfg.Conn.MaxConns, 256)
	cfg.Conn.Log = cmp.Or(cfg.Conn.Log, slog.New(slog.NewTextHandler(&f.errorLog, nil)))
	if f.transport == behindNetHTTP {
		f.startBehindNetHTTP(cfg, more)
	} else {
		f.startListening(cfg, more)
	}
	f.t.Cleanup(func() {
		defer f.stop()
		if f.t.Failed() {
			f.t.Logf("error log:\n%.2000s", f.errorLog.String())
		} else if !f.stopped {
			f.awaitIdle()
		}
	})
}

func (f *fixture) startListening(cfg httpx.Config, more []*conn.Listener) {
	f.t.Helper()
	listen := conn.Listen
	if f.cert != nil {
		listen = func(address string) (*conn.Listener, error) { return conn.ListenTLS(address, f.cert.Server) }
	}
	listener, err := listen("127.0.0.1:0")
	f.must(err)
	f.address = listener.Addr().String()
	f.Server, err = httpx.Start(cfg, append(more, listener)...)
	f.must(err)
}

// shutdown begins a drain, and returns where its result will arrive.
func (f *fixture) shutdown(limit time.Duration) <-chan error {
	f.stopped = true
	result := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		result <- f.Shutdown(ctx)
	}()
	return result
}

// stop ends the server, after which its logs are complete.
func (f *fixture) stop() {
	f.t.Helper()
	if !f.stopped {
		f.must(await(f.t, "Shutdown returns", f.shutdown(waitTimeout/2)))
	}
}

func (f *fixture) awaitIdle() {
	f.t.Helper()
	f.awaitStats("the server holds nothing", func(s conn.Stats) bool { return s == conn.Stats{} })
}

func (f *fixture) awaitConns(n int) {
	f.t.Helper()
	f.awaitStats(fmt.Sprint("connections number ", n), func(s conn.Stats) bool { return s.Conns == n })
}

func (f *fixture) awaitStats(what string, holds func(conn.Stats) bool) {
	f.t.Helper()
	var last conn.Stats
	defer func() {
		if !holds(last) {
			f.t.Logf("stats: %+v", last)
		}
	}()
	testenv.Eventually(f.t, what, func() bool {
		last = f.Stats()
		return holds(last)
	})
}

func await[T any](t *testing.T, what string, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(waitTimeout):
		t.Fatalf("gave up waiting until %s", what)
		panic("unreachable")
	}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// path locates a name under the root, and makes its folder.
func (f *fixture) path(name string) string {
	f.t.Helper()
	path := filepath.Join(f.root, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (f *fixture) write(name, content string) {
	f.t.Helper()
	f.must(testenv.WriteFile(f.path(name), content))
}

func (f *fixture) sparse(name string, size int64) {
	f.t.Helper()
	f.write(name, "")
	f.must(os.Truncate(f.path(name), size))
}

func (f *fixture) writeAt(name string, offset int64, content string) {
	f.t.Helper()
	file, err := os.OpenFile(f.path(name), os.O_WRONLY, 0)
	f.must(err)
	defer file.Close()
	_, err = file.WriteAt([]byte(content), offset)
	f.must(err)
}

func (f *fixture) link(name, target string) {
	f.t.Helper()
	f.must(os.Symlink(target, f.path(name)))
}

// touch avoids os.Chtimes, which cannot reach past the year 2262.
func (f *fixture) touch(name string, mtime time.Time) {
	f.t.Helper()
	at := unix.Timespec{Sec: mtime.Unix(), Nsec: int64(mtime.Nanosecond())}
	f.must(unix.UtimesNano(f.path(name), []unix.Timespec{at, at}))
}

// evict drops a file from the page cache, from an offset to its end.
func (f *fixture) evict(name string, from int64) {
	f.t.Helper()
	file, err := os.Open(f.path(name))
	f.must(err)
	defer file.Close()
	f.must(file.Sync())
	f.must(unix.Fadvise(int(file.Fd()), from, 0, unix.FADV_DONTNEED))
}

// logBuffer is a log that a test can read while the server writes it.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// awaitLine returns the first line that holds part.
func (b *logBuffer) awaitLine(t *testing.T, part string) (found string) {
	t.Helper()
	testenv.Eventually(t, "a log line holds "+part, func() bool {
		for line := range strings.Lines(b.String()) {
			if whole, ok := strings.CutSuffix(line, "\n"); ok && strings.Contains(whole, part) {
				found = whole
				return true
			}
		}
		return false
	})
	return found
}
