package httpx

import (
	"fmt"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// ServeHTTP makes the Server an [http.Handler], for a program that has its own net/http
// server. Such a program may call [Start] with no listener.
//
// A request runs on one of the loops, and gets the same answers, rules, limits and disk
// scheduling as one that came to a listener. Each request under way counts as one of its
// client's connections. Bodies are copied, and timeouts are left to the net/http server.
// Redirects and listings use the path that ServeHTTP sees, so do not strip a prefix from it: set
// Config.BasePath instead.
// Once Shutdown has been called, further requests get 503.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// User returns who Config.Authorize said that a request for a protected route is from.
func User(r *http.Request) string { return site.User(r) }

// Error makes a route answer with an error status as the server itself would: with a page for
// a browser, and a line of text for other clients. The handler must write nothing, and return.
// Its header fields are not sent. If w is not the server's own, Error calls [http.Error].
func Error(w http.ResponseWriter, status int) {
	if bridge.CanResume(w) && status >= 400 && status <= 599 {
		respond.FailRoute(w, status)
	} else {
		http.Error(w, fmt.Sprint(status, " ", http.StatusText(status)), status)
	}
}
