package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

// newRoute returns a route to an application on the loopback, with that many slots.
func newRoute(application net.Addr, usesTLS bool, slots int) http.Handler {
	address := netip.MustParseAddrPort(application.String())
	p := New(1024)
	p.Timeout, p.Log, p.slots = time.Minute, slog.New(slog.DiscardHandler), newSlots(slots)
	return p.Handler(cli.Application{Host: address.Addr().String(), Port: address.Port(), TLS: usesTLS})
}

func get(ctx context.Context, route http.Handler, remote string) (status int) {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	r.RemoteAddr = remote
	route.ServeHTTP(w, r)
	return w.Code
}

func TestRequestsAreLimitedInAllAndForEachClient(t *testing.T) {
	arrived, release := make(chan struct{}, 16), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}))
	defer server.Close()
	route := newRoute(server.Listener.Addr(), false, 6)

	var requests sync.WaitGroup
	for i, step := range []struct {
		remote string
		want   int
	}{
		{"[2001:db8::1]:1", 200}, {"[2001:db8::2]:1", 200}, {"[2001:db8::3]:1", 200},
		{"[2001:db8::4]:1", 503}, // Its network holds half of the slots.
		{"192.0.2.1:1", 200}, {"@", 200}, {"@", 200},
		{"192.0.2.2:1", 503}, {"@", 503}, // No slot is free.
	} {
		answered := make(chan struct{})
		requests.Go(func() {
			defer close(answered)
			if got := get(t.Context(), route, step.remote); got != step.want {
				t.Errorf("request %d, from %s, got %d, want %d", i, step.remote, got, step.want)
			}
		})
		select {
		case <-arrived:
		case <-answered:
		}
	}
	close(release)
	requests.Wait()
	if got := get(t.Context(), route, "[2001:db8::4]:1"); got != 200 {
		t.Errorf("once the slots are free, a request gets %d", got)
	}
}

func TestConnectingStopsWhenTheClientLeaves(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	go get(ctx, newRoute(listener.Addr(), true, 1), "192.0.2.1:1")

	stalled, err := listener.Accept() // It never answers the TLS handshake.
	if err != nil {
		t.Fatal(err)
	}
	defer stalled.Close()
	leave()
	_ = stalled.SetReadDeadline(time.Now().Add(connectTimeout / 2))
	if _, err := io.Copy(io.Discard, stalled); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the connection is still open")
	}
}

func TestAStatusBelow200IsABadHead(t *testing.T) {
	for _, status := range []string{"000", "099", "101"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			stream, _, _ := http.NewResponseController(w).Hijack()
			defer stream.Close()
			fmt.Fprintf(stream, "HTTP/1.1 %s Odd\r\nContent-Length: 0\r\n\r\n", status)
		}))
		if got := get(t.Context(), newRoute(server.Listener.Addr(), false, 1), "192.0.2.1:1"); got != http.StatusBadGateway {
			t.Errorf("for %s, the client gets %d", status, got)
		}
		server.Close()
	}
}

func TestTrailersAreNotOffered(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["Te"]) }))
	defer server.Close()
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("TE", "trailers")
	newRoute(server.Listener.Addr(), false, 1).ServeHTTP(w, r)
	if got := w.Body.String(); got != "[]" {
		t.Errorf("the application got TE: %s", got)
	}
}
