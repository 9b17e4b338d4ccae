package respond

import (
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// redirectToHTTPS answers a plain request, and reports whether it did.
func (x *Exchange) redirectToHTTPS() bool {
	if _, wellKnown := site.CutFolder(x.name, ".well-known"); wellKnown || x.isHTTPS() {
		return false
	}
	authority, port := string(x.request.Host), x.service.HTTPSPort
	if forwarded := x.forwardedHost(); forwarded != "" {
		authority, port = forwarded, 443 // The client reaches the proxy, and not this server's port.
	}
	host := (&url.URL{Host: authority}).Hostname()
	origin := strings.TrimSuffix("https://"+net.JoinHostPort(host, strconv.Itoa(port)), ":443")
	switch method := x.request.Method; {
	case host == "":
		x.answer(http.StatusBadRequest)
	case method == parse.Get || method == parse.Head:
		x.redirect(http.StatusMovedPermanently, origin, x.folder)
	default: // Clients turn any other method into GET after a 301.
		x.redirect(http.StatusPermanentRedirect, origin, x.folder)
	}
	return true
}
