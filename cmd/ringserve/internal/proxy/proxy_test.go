package proxy

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

func TestARequestBeyondTheLimitIsRefused(t *testing.T) {
	arrived, release := make(chan struct{}, 2), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}))
	defer server.Close()
	address := netip.MustParseAddrPort(server.Listener.Addr().String())

	p := New()
	p.Timeout, p.Log, p.slots = time.Minute, slog.New(slog.DiscardHandler), make(chan struct{}, 1)
	handler := p.Handler(cli.Application{Host: address.Addr().String(), Port: address.Port()})
	get := func() int {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		return w.Code
	}
	first := make(chan int)
	go func() { first <- get() }()
	<-arrived
	second := get()
	close(release)
	if got, want := [...]int{<-first, second, get()}, [...]int{200, 503, 200}; got != want {
		t.Errorf("the statuses are %v, want %v", got, want)
	}
}
