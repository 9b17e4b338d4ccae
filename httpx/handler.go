package httpx

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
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

// ServeFile makes a route answer with a file, which the server sends as it does any other: with
// ranges, conditions and limits, and without holding the handler's goroutine. The handler must
// write nothing, and return. Its header fields are sent, such as Content-Disposition and Content-Type.
//
// urlPath is the site's own path of the file, not encoded, and not a path on disk. A [Rule] that
// is Internal must cover it, or the client gets 404. Config.Protect does not apply to it.
//
// ServeFile sets X-Accel-Redirect, so w may be wrapped. If r is not a route's request, it answers 500.
func ServeFile(w http.ResponseWriter, r *http.Request, urlPath string) {
	if !site.IsBound(r) {
		http.Error(w, "500 Internal Server Error: httpx.ServeFile works only in Config.Routes.", http.StatusInternalServerError)
		return
	}
	w.Header().Set(authz.AccelRedirect, string(resolve.AppendEscaped([]byte("/"), []byte(strings.TrimPrefix(urlPath, "/")))))
	w.WriteHeader(http.StatusOK)
}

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
