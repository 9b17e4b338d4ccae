package respond

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/siteurl"
)

// This file relates the names of the site to the URLs that a client sees. The base path is cut from
// a request before anything else looks at its name, and the prefix is added to every URL that goes out.

var errOutsideBasePath = errors.New("this address is outside the server's base path")

// appendLocation appends the URL by which the client reaches a name of the site. Every Location and
// link that an exchange writes comes from here. It has no scheme or host, so the client keeps its own.
func (x *Exchange) appendLocation(dst, name []byte, folder bool, query []byte, hasQuery bool) []byte {
	return resolve.AppendLocation(append(dst, x.prefix...), name, folder, query, hasQuery)
}

// href is appendLocation for a link in a page.
func (x *Exchange) href(name []byte, folder bool) string {
	return string(x.appendLocation(nil, name, folder, nil, false))
}

// hrefOf is href for a handler.
func hrefOf(r *http.Request, name []byte, folder bool) string {
	return string(resolve.AppendLocation([]byte(authz.PublicURLOf(r).Prefix), name, folder, nil, false))
}

// choosePrefix takes the prefix from a trusted proxy, or else from the base path.
func (x *Exchange) choosePrefix() {
	x.prefix, x.prefixErr = append(x.prefix[:0], x.service.BasePath...), nil
	forwarded := x.forwarded("x-forwarded-prefix")
	if len(forwarded) == 0 {
		return
	}
	prefix, err := siteurl.Prefix(forwarded)
	if err != nil {
		x.prefixErr = fmt.Errorf("the proxy's X-Forwarded-Prefix is not valid: %w", err)
		return
	}
	x.prefix = append(x.prefix[:0], prefix...)
}

// cutBasePath makes x.name relative to the base path, and reports whether the request goes on.
// If not, it has responded.
func (x *Exchange) cutBasePath() bool {
	rest, inside := site.CutFolder(x.name, x.service.BaseName)
	switch {
	case len(x.name) == 0 && x.isWebDAVOptions(): // Windows asks the server's root before it mounts a folder.
		x.answerWebDAVOptions()
		return false
	case !inside:
		x.name, x.folder = x.name[:0], false
		x.fail(http.StatusNotFound, problem{why: errOutsideBasePath})
		return false
	case len(rest) == 0 && !x.folder && !x.isPropfind() && !x.isWebDAVOptions():
		x.name = x.name[:0]
		x.redirect(http.StatusMovedPermanently, "", true)
		return false
	}
	x.name = append(x.name[:0], rest...)
	return true
}

// forwarded returns the first value of a field if the peer is a trusted proxy. Each proxy adds what
// it has received, so the first is the client's.
func (x *Exchange) forwarded(lowerName string) (first []byte) {
	if !x.proxied {
		return nil
	}
	x.request.EachValue(lowerName, func(list []byte) {
		if len(first) == 0 {
			first, _, _ = bytes.Cut(list, []byte(","))
		}
	})
	return bytes.TrimSpace(first)
}

// forwardedHost is empty unless a trusted proxy has named a valid host.
func (x *Exchange) forwardedHost() string {
	if host := string(x.forwarded("x-forwarded-host")); host != "" && siteurl.IsHost(host) {
		return host
	}
	return ""
}

// forwardedScheme is empty unless a trusted proxy has named HTTP or HTTPS.
func (x *Exchange) forwardedScheme() string {
	switch scheme := x.forwarded("x-forwarded-proto"); {
	case parse.EqualFold(scheme, "https"):
		return "https"
	case parse.EqualFold(scheme, "http"):
		return "http"
	}
	return ""
}

// isHTTPS reports whether the client has used TLS, with this server or with a trusted proxy.
func (x *Exchange) isHTTPS() bool {
	scheme := x.forwardedScheme()
	return scheme == "https" || scheme == "" && x.peer.IsTLS()
}

// withPublicURL tells a handler where the client sees the site.
func (x *Exchange) withPublicURL(handler http.Handler) http.Handler {
	public := authz.PublicURL{Scheme: x.forwardedScheme(), Host: x.forwardedHost(), Prefix: string(x.prefix), Proxied: x.proxied}
	if public == (authz.PublicURL{}) {
		return handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, authz.WithPublicURL(r, public))
	})
}
