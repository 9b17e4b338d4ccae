package proxy

import (
	"cmp"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
)

// loopField lists the proxies that a request has passed (RFC 8586). Via would turn off compression in some servers.
const loopField = "Cdn-Loop"

// rewrite makes the application's request. ReverseProxy has already removed the hop-by-hop fields and Forwarded.
func (rt *route) rewrite(request *httputil.ProxyRequest) {
	in, out := request.In, request.Out
	// The path stays the one that the rules were applied to. ReverseProxy drops the
	// parameters that Go cannot parse, such as those that semicolons separate.
	out.URL.Scheme, out.URL.Host, out.URL.RawQuery = rt.origin.Scheme, rt.origin.Host, in.URL.RawQuery
	out.URL.RawPath = encodedEnd(out.URL.RawPath, len(out.URL.Path))

	public := authz.PublicURLOf(in)
	for name := range out.Header {
		// Many applications read X_Forwarded_For as X-Forwarded-For, and some read X.Forwarded.For so too.
		if plain := withHyphens(name); isProxyField(plain) && (!public.Proxied || plain != name) {
			delete(out.Header, name)
		}
	}
	out.Header.Del("Expect") // This server sends the "100 Continue".
	out.Header.Del("Proxy")  // Many applications would take it for HTTP_PROXY.
	out.Header.Del("Te")     // ReverseProxy passes on "trailers", but this server drops them.
	out.Header.Add(loopField, rt.id)
	rt.dropCredentials(out.Header)
	describeClient(out.Header, in, public)
}

// encodedEnd returns the end of an encoded path that decodes to length bytes, which leaves out any base
// path. It is empty unless it starts with a slash. A URL uses it only if it is an encoding of its path.
func encodedEnd(encoded string, length int) string {
	start := len(encoded)
	for ; length > 0 && start > 0; length-- {
		start--
		if start >= 2 && encoded[start-2] == '%' {
			start -= 2
		}
	}
	if !strings.HasPrefix(encoded[start:], "/") {
		return ""
	}
	return encoded[start:]
}

// withHyphens returns a field's name with a hyphen for each character that is not a letter or a digit.
func withHyphens(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '-'
	}, name)
}

// isProxyField reports whether applications believe a field because they expect a proxy to have set it.
func isProxyField(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "x-forwarded-") || strings.HasPrefix(name, "x-accel-") || name == "x-real-ip" || name == "x-sendfile-type"
}

// dropCredentials removes what would let an application act as the user on this server.
func (p *Proxy) dropCredentials(header http.Header) {
	cookies := authz.ApplicationCookies(header)
	header.Del("Cookie")
	if cookies != "" {
		header.Set("Cookie", cookies)
	}
	if p.OwnsBasic {
		header["Authorization"] = slices.DeleteFunc(header["Authorization"], func(value string) bool {
			return strings.HasPrefix(strings.ToLower(value), "basic")
		})
	}
}

// describeClient sets the fields that say who has asked, and for which origin.
func describeClient(header http.Header, in *http.Request, public authz.PublicURL) {
	if client, err := netip.ParseAddrPort(in.RemoteAddr); err == nil {
		header.Set("X-Forwarded-For", client.Addr().String())
	}
	scheme := "http"
	if public.IsHTTPS(in) {
		scheme = "https"
	}
	header.Set("X-Forwarded-Proto", scheme)
	header.Set("X-Forwarded-Host", cmp.Or(public.Host, in.Host))
	header.Del("X-Forwarded-Prefix")
	if public.Prefix != "" {
		header.Set("X-Forwarded-Prefix", public.Prefix)
	}

	// Only this server names the user, since a proxy in front may pass on a client's own field.
	header.Del("X-Forwarded-User")
	if user := httpx.User(in); user != "" {
		header.Set("X-Forwarded-User", user)
	}
}
