package httpx_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
	"github.com/ringserve/ringserve/internal/testenv"
)

// A receivingRoute writes each request's body to one file, with bridge.ReceiveBody.
type receivingRoute struct {
	*fixture
	file    string
	adjust  atomic.Value // It may hold an adjustment.
	results chan received
}

type adjustment = func(context.Context, *bridge.Destination) context.Context

type received struct {
	written int64
	err     error
	sum     [sha256.Size]byte
}

func eachReceivingRoute(t *testing.T, cfg httpx.Config, body func(*testing.T, *receivingRoute)) {
	t.Parallel()
	eachReceivingRouteAlone(t, cfg, body)
}

func eachReceivingRouteAlone(t *testing.T, cfg httpx.Config, body func(*testing.T, *receivingRoute)) {
	eachTransport(t, []string{plain, overTLS, behindNetHTTP, overHTTP2}, func(t *testing.T, f *fixture) {
		route := &receivingRoute{fixture: f, file: filepath.Join(t.TempDir(), "file"), results: make(chan received, 1)}
		cfg := cfg // The transports may run at once.
		cfg.Routes = map[string]http.Handler{"/in": route}
		f.write("up/ten", ten)
		cfg.Upload, cfg.OpenUpload, cfg.MinFree = []string{"/up"}, true, 1
		f.start(cfg)
		body(t, route)
	})
}

func (route *receivingRoute) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file, err := os.Create(route.file)
	if err != nil {
		panic(err)
	}
	hash, ctx := sha256.New(), r.Context()
	d := bridge.Destination{File: file, Limit: 1 << 30, Hash: hash}
	d.Offset, _ = strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	if adjust, ok := route.adjust.Load().(adjustment); ok {
		ctx = adjust(ctx, &d)
	}
	if r.URL.Query().Has("wrapped") {
		r.Body = io.NopCloser(r.Body)
	}
	written, err := bridge.ReceiveBody(ctx, r, d)
	file.Close()
	route.results <- received{written, err, [sha256.Size]byte(hash.Sum(nil))}
	if err != nil {
		w.WriteHeader(http.StatusConflict)
	}
}

// expect waits for ReceiveBody to return, and checks that it has written and hashed content.
func (route *receivingRoute) expect(offset int, content string, wantErr error) {
	t := route.t
	t.Helper()
	got := await(t, "ReceiveBody returns", route.results)
	if got.written != int64(len(content)) || !errors.Is(got.err, wantErr) {
		t.Fatalf("ReceiveBody gave %d, %v, and not %d, %v", got.written, got.err, len(content), wantErr)
	}
	data, err := os.ReadFile(route.file)
	route.must(err)
	if string(data[min(offset, len(data)):]) != content || got.sum != sha256.Sum256([]byte(content)) {
		t.Fatal("the file or the hash is not that of the body")
	}
}

func (route *receivingRoute) awaitReceived(n int) {
	testenv.Eventually(route.t, "the bytes have arrived", func() bool { return route.counter(control.Uploaded) >= uint64(n) })
}

func lengthField(n int) string { return fmt.Sprint("Content-Length: ", n) }

func chunksOf(content string, size int) string {
	var body strings.Builder
	for len(content) > 0 {
		n := min(size, len(content))
		fmt.Fprintf(&body, "%x\r\n%s\r\n", n, content[:n])
		content = content[n:]
	}
	return body.String() + "0\r\n\r\n"
}

func TestABodyIsReceivedIntoAFile(t *testing.T) {
	eachReceivingRoute(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		c := route.dial()
		for _, content := range []string{"", ten, noise()[:3<<20+77]} {
			c.send(head("PUT", "/in", lengthField(len(content))) + content)
			route.expect(0, content, nil)
			c.read("PUT").status(200)
		}
		content := noise()[:1<<20]
		c.send(head("PUT", "/in?offset=4099", "Transfer-Encoding: chunked") + chunksOf(content, 70_001))
		route.expect(4099, content, nil)
		c.read("PUT").status(200)

		c.send(head("PUT", "/in", lengthField(len(ten)), "Expect: 100-continue"))
		c.readHead("PUT").status(100)
		c.send(ten)
		route.expect(0, ten, nil)
		c.read("PUT").status(200)
		c.expectUsable()
		if got, want := route.counter(control.Uploaded), uint64(4<<20+77+2*len(ten)); got != want {
			t.Errorf("the loops received %d bytes of %d", got, want)
		}
	})
}

func TestAWrappedBodyIsNotReceived(t *testing.T) {
	eachReceivingRoute(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		route.dial().send(head("PUT", "/in?wrapped", lengthField(len(ten))) + ten)
		if got := await(t, "ReceiveBody returns", route.results); got.written != 0 || !strings.Contains(fmt.Sprint(got.err), "was replaced") {
			t.Errorf("ReceiveBody gave %d, %v", got.written, got.err)
		}
	})
}

func TestPUTIsWrittenByTheLoops(t *testing.T) {
	content := noise()[:1<<20+5]
	eachReceivingRoute(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		c := route.dial()
		c.exchange(head("PUT", "/up/new", lengthField(len(content))) + content).status(201)
		c.ask("GET", "/up/new").is(200, content)
		if got := route.counter(control.Uploaded); got != uint64(len(content)) {
			t.Errorf("the loops received %d bytes", got)
		}
	})
}

func TestARefusalReachesAClientThatIsStillSending(t *testing.T) {
	const limit = 300_000
	eachReceivingRoute(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		route.adjust.Store(func(ctx context.Context, d *bridge.Destination) context.Context {
			d.Limit = limit
			return ctx
		})
		c := route.dial()
		c.send(head("PUT", "/in", lengthField(limit+1), "Expect: 100-continue"))
		c.readHead("PUT").status(409)
		route.expect(0, "", bridge.ErrTooLarge)
		c.close()

		c = route.dial()
		c.sendInBackground(head("PUT", "/in", "Transfer-Encoding: chunked") + chunksOf(noise()[:2<<20], 50_000))
		c.readHead("PUT").status(409)
		route.expect(0, noise()[:limit], bridge.ErrTooLarge)
		c.close()
	})
}

func TestAFailedWriteEndsTheBody(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	t.Cleanup(func() { full.Close() })
	eachReceivingRoute(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		route.adjust.Store(func(ctx context.Context, d *bridge.Destination) context.Context {
			d.File = full
			return ctx
		})
		c := route.dial()
		c.sendInBackground(head("PUT", "/in", lengthField(1<<20)) + noise()[:100_000])
		c.readHead("PUT").status(409)
		route.expect(0, "", unix.ENOSPC)
		c.close()
	})
}

func TestWhatArrivedOfAnUnfinishedBodyIsWritten(t *testing.T) {
	content := noise()[:400_001]
	eachReceivingRoute(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		cancels := make(chan context.CancelFunc, 2)
		route.adjust.Store(func(ctx context.Context, _ *bridge.Destination) context.Context {
			ctx, cancel := context.WithCancel(ctx)
			cancels <- cancel
			return ctx
		})
		for i, end := range []func(*client){func(*client) { (<-cancels)() }, (*client).reset} {
			c := route.dial()
			c.send(head("PUT", "/in", lengthField(1<<20)) + content)
			route.awaitReceived((i + 1) * len(content))
			end(c)
			route.expect(0, content, bridge.ErrIncomplete)
			c.close()
		}
	})
}

func TestOnlyAStalledClientTimesOutOfAnUpload(t *testing.T) {
	var cfg httpx.Config
	cfg.Conn.IdleTimeout = 2 * brief
	eachReceivingRoute(t, cfg, func(t *testing.T, route *receivingRoute) {
		route.adjust.Store(func(ctx context.Context, d *bridge.Destination) context.Context {
			d.Hash = &lateWriter{Writer: d.Hash, delay: 3 * brief}
			return ctx
		})
		content := noise()[:3<<20] // It is more than the server takes while the hash is late.
		c := route.dial()
		c.send(head("PUT", "/in", lengthField(len(content)+len(ten)+1)) + content)
		route.awaitReceived(len(content))
		for _, digit := range ten { // Together these take longer than the timeout.
			c.send(string(digit))
			time.Sleep(brief / 4)
		}
		route.expect(0, content+ten, bridge.ErrIncomplete)
		c.close()
	})
}

// A lateWriter stands for a slow disk.
type lateWriter struct {
	io.Writer
	delay time.Duration
}

func (w *lateWriter) Write(p []byte) (int, error) {
	time.Sleep(w.delay)
	w.delay = 0
	return w.Writer.Write(p)
}

func TestADrainLetsAnUploadFinish(t *testing.T) {
	content := noise()[:500_000]
	eachReceivingRoute(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		c := route.dial()
		c.send(head("PUT", "/in", lengthField(len(content))) + content[:1000])
		route.awaitReceived(1000)
		drained := route.shutdown(waitTimeout)
		testenv.Eventually(t, "the server drains", func() bool { return private.Get(route.Server).Snapshot().Draining })
		c.send(content[1000:])
		route.expect(0, content, nil)
		c.read("PUT").status(200)
		c.close()
		route.must(await(t, "Shutdown returns", drained))
	})
}

// A server that is cut waits only briefly for its hashes. All servers of a process hash in one lane, which
// a lateWriter holds up, so this test runs alone.
func TestACutUploadKeepsWhatArrived(t *testing.T) {
	content := noise()[:500_000]
	eachReceivingRouteAlone(t, httpx.Config{}, func(t *testing.T, route *receivingRoute) {
		route.dial().send(head("PUT", "/in", lengthField(1<<20)) + content)
		route.awaitReceived(len(content))
		cut := route.shutdown(0)
		route.expect(0, content, bridge.ErrIncomplete)
		if err := await(t, "Shutdown returns", cut); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Shutdown gave %v", err)
		}
	})
}
