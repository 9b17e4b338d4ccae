package httpx_test

import (
	"net/http"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

// HTTP/2 is left out, since a CONNECT with a path is malformed there.
func TestConnectNeverReachesARoute(t *testing.T) {
	t.Parallel()
	eachTransport(t, []string{plain, behindNetHTTP}, func(_ *testing.T, f *fixture) {
		succeed := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
		f.start(httpx.Config{Routes: map[string]http.Handler{"/": succeed}})
		f.ask("TRACE", "/app").status(200)
		f.ask("CONNECT", "/app").status(400)
		f.ask("CONNECT", "test:443").status(405)
	})
}
