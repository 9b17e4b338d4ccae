package httpx

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

func httpsPort(listeners []*conn.Listener) (int, error) {
	for _, listener := range listeners {
		if address, ok := listener.Addr().(*net.TCPAddr); ok && listener.IsTLS() {
			return address.Port, nil
		}
	}
	return 0, errors.New("there is no TLS listener on a TCP port to redirect to")
}

// redirectToHTTPS answers a plain request, and reports whether it did.
func (x *exchange) redirectToHTTPS() bool {
	if _, wellKnown := site.CutFolder(x.name, ".well-known"); wellKnown || x.conn.Listener().IsTLS() {
		return false
	}
	host := (&url.URL{Host: string(x.request.Host)}).Hostname()
	origin := strings.TrimSuffix("https://"+net.JoinHostPort(host, strconv.Itoa(x.settings.httpsPort)), ":443")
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

func notTLS(now time.Time) []byte {
	const page = "400 Bad Request: this port speaks HTTPS, so the address must begin with https://\n"
	return fmt.Appendf(nil, "HTTP/1.1 400 Bad Request\r\nDate: %s\r\nContent-Type: text/plain; charset=utf-8\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s", now.UTC().Format(http.TimeFormat), len(page), page)
}
