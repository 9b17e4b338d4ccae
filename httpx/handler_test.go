package httpx_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
)

// ownSocketTests do not run behind net/http, which does its own framing and keeps its own sockets.
var ownSocketTests = []string{
	// Framing.
	"TestUnusualSpellingIsServed", "TestMalformedRequestsAreRefusedAndClosed", "TestMaxHeadIsExact", "TestBadChunksAreRefusedAndClosed",
	"TestLingeringIsBounded", "TestUnreadBodyDoesNotResetTheAnswer", "TestCombinedLog", "TestClientBytesAreEscapedInEveryLog",
	"TestAHalfClosedClientGetsASlowResponse", "TestASmallMaxHeadDoesNotLowerTheDefaultMaxInput",

	// Deep pipelines, which net/http answers one system call at a time.
	"TestPipelineDeeperThanAnyBuffer", "TestBlockedErrorLogDoesNotStopServing", "TestBlockedAccessLogDropsAndCounts",

	// Timeouts.
	"TestHeadTimeout", "TestHeadTimeoutStartsWithEachRequest", "TestKeepAliveTimeout", "TestStalledReaderIsClosed",
	"TestSlowSteadyReaderIsNeverClosed", "TestADeadlineReplacesTheIdleTimeout", "TestUnfinishedBodyIsAnError/stalled",

	// Sockets, and what they cost.
	"TestFullServerServesTheNextClientFromAnyLoop", "TestFullServerCanReject", "TestBacklogIsSomaxconn", "TestShutdownFinishesWhatIsUnderWay",
	"TestShutdownReleasesEverything", "TestSilentConnectionsCannotTakeEverySlot", "TestASilentConnectionThatWouldBeRefusedIsClosed",
	"TestClosingConnectionsCannotTakeEverySlot", "TestCachedFilesAllocateNothing",
}

// startBehindNetHTTP serves through Server.ServeHTTP, with no listener of the server's own.
func (f *fixture) startBehindNetHTTP(cfg httpx.Config, more []*conn.Listener) {
	f.t.Helper()
	var err error
	f.Server, err = httpx.Start(cfg, more...)
	f.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	f.address = listener.Addr().String()
	front := &http.Server{Handler: f.Server, DisableGeneralOptionsHandler: true, ErrorLog: log.New(&f.errorLog, "net/http: ", 0)}
	go front.Serve(listener) //nolint:errcheck // The error only reports that it was closed.
	f.t.Cleanup(func() { front.Close() })
}

// eachHandler runs body for each engine, and leaves it to start a server without listeners.
func eachHandler(t *testing.T, body func(*testing.T, *fixture)) {
	t.Parallel()
	eachTransport(t, []string{behindNetHTTP}, body)
}

func TestManyStreamsOfOneHTTP2ConnectionUseTheDiskScheduler(t *testing.T) {
	eachHandler(t, func(t *testing.T, f *fixture) {
		const streams, size = 20, 600_000
		for i := range streams {
			f.write(fmt.Sprint("file", i), noise()[i:][:size])
			f.evict(fmt.Sprint("file", i), 0)
		}
		f.start(httpx.Config{Conn: conn.Config{Tuning: conn.Tuning{Body: conn.BodyCopy}}})
		front := httptest.NewUnstartedServer(f.Server)
		front.EnableHTTP2 = true
		front.StartTLS()
		defer front.Close()

		var downloads sync.WaitGroup
		for i := range streams {
			downloads.Go(func() {
				response, err := front.Client().Get(fmt.Sprint(front.URL, "/file", i))
				if err != nil {
					t.Error(err)
					return
				}
				defer response.Body.Close()
				if body, err := io.ReadAll(response.Body); err != nil || response.ProtoMajor != 2 || string(body) != noise()[i:][:size] {
					t.Errorf("file %d: %s, %d bytes, error %v", i, response.Proto, len(body), err)
				}
			})
		}
		downloads.Wait()
		if read := f.counter(control.DiskBytes); read < streams*size {
			t.Errorf("the scheduler read %d bytes, want %d", read, streams*size)
		}
	})
}

func TestARouteSeesTheOuterRequest(t *testing.T) {
	type key struct{}
	eachHandler(t, func(t *testing.T, f *fixture) {
		f.start(route("/h", func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, r.Context().Value(key{}), " ", r.RemoteAddr, " ", r.TLS.ServerName, " ", string(body))
		}))
		r := httptest.NewRequestWithContext(context.WithValue(t.Context(), key{}, "value"), http.MethodPost, "/h", strings.NewReader("body"))
		r.RemoteAddr, r.TLS = "[::ffff:192.0.2.1]:7", &tls.ConnectionState{ServerName: "name"}
		w := httptest.NewRecorder()
		w.Header().Set("Outer", "kept")
		f.ServeHTTP(w, r)
		if got, want := w.Body.String(), "value 192.0.2.1:7 name body"; got != want || w.Header().Get("Outer") != "kept" {
			t.Errorf("got %q with %v, want %q", got, w.Header(), want)
		}
	})
}

func TestShutdownFinishesOrCutsWhatCameThroughServeHTTP(t *testing.T) {
	for _, cut := range []bool{false, true} {
		t.Run(fmt.Sprint("cut=", cut), func(t *testing.T) {
			eachHandler(t, func(t *testing.T, f *fixture) {
				f.write("big", noise())
				f.start(httpx.Config{})
				_, download := f.stall("/big")
				if cut {
					if await(t, "Shutdown returns", f.shutdown(0)) == nil {
						t.Error("Shutdown did not say that it cut a download")
					}
					download.expectCut()
					f.get("/ten").status(503)
					return
				}
				stopped := f.shutdown(waitTimeout)
				for f.get("/ten").status(200, 503).StatusCode == http.StatusOK {
				}
				download.finish().is(200, noise())
				f.must(await(t, "Shutdown returns", stopped))
			})
		})
	}
}

func TestEachRequestThroughServeHTTPCountsAsAConnection(t *testing.T) {
	eachHandler(t, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		f.start(httpx.Config{Conn: conn.Config{Sharing: conn.Sharing{ClientConns: 1}}})
		_, download := f.stall("/big")
		f.get("/ten").status(429)
		download.finish().is(200, noise())
		f.expectTen("/ten") // The first connection is still open, and idle.
	})
}
